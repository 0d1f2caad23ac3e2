#pragma once

#include <cmath>
#include <cstddef>
#include <string>

#include "data/findings.hpp"

// What a column's values show of its kind, be it a feature or the target.
namespace fitlet::data {

/// Texts that mostly occur once are identifiers if there are more than this many. With fewer, the
/// categories of a small table would be left out; with more, its identifiers would be features.
inline constexpr std::size_t many_values = 20;

/// The share of the distinct texts that pass `test`.
template <class Test>
double share_of_texts(const Vocabulary& values, const Test& test) {
  double texts = 0;
  double passed = 0;
  for (std::size_t place = 0; place < values.size(); ++place) {
    if (!std::isnan(values.numbers()[place])) continue;
    ++texts;
    if (test(values.spellings()[place])) ++passed;
  }
  return texts > 0 ? passed / texts : 0.0;
}

[[nodiscard]] std::size_t count_texts(const Vocabulary& values);
/// As identifiers and free text do.
[[nodiscard]] bool rarely_repeats(const ValueCounts& distinct, double cells);
/// Whether it is meant to hold numbers, even if it has texts.
[[nodiscard]] bool is_numeric(const Findings& found, std::size_t column);
/// Throws InvalidInput for its first text. `remedy` is the option for a column that is not numeric.
[[noreturn]] void refuse_text(const Findings& found, std::size_t column, const std::string& remedy);

}  // namespace fitlet::data
