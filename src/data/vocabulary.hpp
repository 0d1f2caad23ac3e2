#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "fitlet/schema.hpp"

namespace fitlet::data {

/// How a value is written: as its text, or else as its number.
[[nodiscard]] std::string spelling_of(std::string_view text, double number);

/// A float32 as a file would have it: the shortest decimal that rounds to it.
[[nodiscard]] double as_written(float value);

/// A number's text without the zeros that add nothing to it, as in 007 and 250.10.
[[nodiscard]] std::string without_zeros(std::string_view text);

/// Whether, among these values, letter case makes no difference.
[[nodiscard]] bool ignores_case(std::span<const std::string> spellings, LetterCase letter_case);

/// What the spellings of one number share, and those of two numbers never do, even if both round
/// to the same double.
[[nodiscard]] std::string exact_key(std::string_view text, double number);

/// Numbers the distinct values of a column. A value is a text, a number or both, as in Cells. The
/// Unicode forms of a text are one value, and the first spelling is kept.
class Vocabulary {
 public:
  static constexpr std::size_t absent = static_cast<std::size_t>(-1);

  /// It keeps all spellings apart.
  Vocabulary() = default;
  /// A spelling that is absent is looked for again in any letter case, if ignores_case() says so,
  /// and by its value, if these spellings and those `to_come` are all numbers. A fraction then
  /// matches its float32; but with LetterCase::keep, 250.10 does not match 250.1.
  Vocabulary(std::span<const std::string> spellings, LetterCase letter_case,
             std::span<const std::string> to_come = {});

  [[nodiscard]] std::size_t find(std::string_view text, double number) const;
  /// Adds a value that is absent, and returns its place.
  std::size_t add(std::string_view text, double number);

  [[nodiscard]] bool ignores_case() const { return ignores_case_; }
  [[nodiscard]] bool all_numbers() const { return all_numbers_; }
  [[nodiscard]] std::size_t size() const { return spellings_.size(); }
  [[nodiscard]] const std::vector<std::string>& spellings() const { return spellings_; }
  /// NaN for a value that is no number.
  [[nodiscard]] const std::vector<double>& numbers() const { return numbers_; }
  /// The spellings: numbers first, by size, and then texts, by their bytes.
  [[nodiscard]] std::vector<std::string> sorted() const;

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  [[nodiscard]] std::size_t find_number(double number) const;
  [[nodiscard]] std::string key_of(std::string_view text, double number) const;

  std::vector<std::string> spellings_;
  std::vector<double> numbers_;
  std::unordered_map<std::string, std::size_t, TextHash, std::equal_to<>> by_text_;
  std::unordered_map<double, std::size_t> by_number_;
  bool ignores_case_ = false;
  bool keeps_zeros_ = false;
  bool all_numbers_ = false;
  std::unordered_map<std::string, std::size_t> by_key_;
};

/// Calls visit(text, number) for each label of a LIBSVM list such as "1,5", or for a lone `number`.
void for_each_label(std::string_view list, double number,
                    const std::function<void(std::string_view, double)>& visit);

}  // namespace fitlet::data
