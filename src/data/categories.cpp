#include "data/categories.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

/// Describes the first two values that have the same key; empty if there are none.
std::string find_twins(const ValueCounts& distinct, std::string (*key_of)(std::string_view)) {
  const std::vector<std::string>& spellings = distinct.values.spellings();
  std::map<std::string, std::size_t> seen;
  for (std::size_t place = 0; place < spellings.size(); ++place) {
    const auto [twin, is_new] = seen.emplace(key_of(spellings[place]), place);
    if (is_new) continue;
    return fmt::format("both {} (line {}) and {} (line {})", quote(spellings[twin->second]),
                       distinct.first_lines[twin->second], quote(spellings[place]),
                       distinct.first_lines[place]);
  }
  return {};
}

/// Counts the values that have the same key as one, under the first spelling. Those with an empty
/// key are left out.
template <class Key>
ValueCounts merged_by(const ValueCounts& distinct, const Key& key_of) {
  ValueCounts merged{.limit = distinct.limit, .values = {}};
  std::map<std::string, std::size_t> firsts;
  const std::vector<std::string>& spellings = distinct.values.spellings();
  const std::vector<double>& numbers = distinct.values.numbers();
  for (std::size_t place = 0; place < spellings.size(); ++place) {
    const auto& [key, first] =
        *firsts.emplace(key_of(Cell{spellings[place], numbers[place]}), place).first;
    if (key.empty()) continue;
    merged.add(spellings[first], numbers[first], distinct.first_lines[place],
               distinct.counts[place]);
  }
  return merged;
}

/// Describes two spellings of a number that may be different codes, as 250.1 and 250.10 or 007 and
/// 7 may. Among whole numbers, 1 and 1.0 are the same.
std::string find_code_twins(const Findings& found, std::size_t column) {
  const ColumnProfile& profile = found.profiles[column];
  const auto is_padded = [](const std::string& text) {
    return text.size() > 1 && text[0] == '0' && is_digit(text[1]);
  };
  const bool like_codes =
      profile.has_fraction || std::ranges::any_of(profile.distinct.values.spellings(), is_padded);
  const bool declared = found.heading.sparse || found.heading.type(column) == ColumnType::category;
  return like_codes && !declared && profile.texts == 0 ? find_twins(profile.distinct, without_zeros)
                                                       : std::string();
}

void note_slips(const ValueCounts& distinct, const std::string& title, DataSummary& summary) {
  if (const std::string twins = find_twins(distinct, lookalike_key); !twins.empty()) {
    return summary.warnings.push_back(fmt::format("{} has {}, which are kept apart", title, twins));
  }
  // A lone value is worth a note only if the others occur about this often. With less, every small
  // table would get one; with more, a typing error among a few dozen rows would not.
  constexpr std::size_t usual_count = 5;
  const std::vector<std::string>& spellings = distinct.values.spellings();
  const auto lone =
      static_cast<std::size_t>(std::ranges::find(distinct.counts, 1) - distinct.counts.begin());
  const std::uint64_t cells = std::reduce(distinct.counts.begin(), distinct.counts.end());
  if (lone < spellings.size() && cells >= usual_count * spellings.size()) {
    summary.notes.push_back(fmt::format("{} has {} only on line {}", title, quote(spellings[lone]),
                                        distinct.first_lines[lone]));
  }
}

}  // namespace

ValueCounts values_in(const Findings& found, std::size_t column) {
  const ColumnProfile& profile = found.profiles[column];
  const bool declared = found.heading.type(column) == ColumnType::category;
  if (profile.texts > 0 || declared || profile.distinct.overflowed()) return profile.distinct;
  return merged_by(profile.distinct, [](Cell cell) {
    return std::isnan(cell.number) ? cell.is_quoted_mark() ? "" : std::string(cell.text)
                                   : exact_key(cell.text, cell.number);
  });
}

std::vector<std::string> list_categories(const Findings& found, std::size_t column,
                                         DataSummary& summary) {
  const std::string title = found.heading.title(column);
  const std::string codes = find_code_twins(found, column);
  const bool keeps_codes = !codes.empty() && found.letter_case == LetterCase::keep;
  const auto own_text = [](Cell cell) {
    return std::string(cell.is_quoted_mark() ? "" : cell.text);
  };
  ValueCounts distinct =
      keeps_codes ? merged_by(found.profiles[column].distinct, own_text) : values_in(found, column);
  const std::string twins = codes.empty() ? find_twins(distinct, lowered) : codes;
  const bool ignores = codes.empty() ? ignores_case(distinct.values.spellings(), found.letter_case)
                                     : found.letter_case == LetterCase::ignore;
  if (!twins.empty() && ignores) {
    summary.notes.push_back(fmt::format("{} has {}, read as one ({} parts them)", title, twins,
                                        spelled("letter_case", "keep")));
    distinct = merged_by(distinct, [](Cell cell) { return lowered(cell.text); });
  } else if (!twins.empty() && found.letter_case == LetterCase::by_column) {
    throw InvalidInput(
        fmt::format("{}: {} has {}, which could be one value or two\n  hint: choose with {} or {}",
                    found.heading.source, title, twins, spelled("letter_case", "ignore"),
                    spelled("letter_case", "keep")));
  }
  note_slips(distinct, title, summary);
  return distinct.values.sorted();
}

}  // namespace fitlet::data
