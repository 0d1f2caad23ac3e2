#include "data/categories.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "data/text.hpp"
#include "fitlet/error.hpp"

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

std::string without_full_stop(std::string_view text) {
  return std::string(text.substr(0, text.size() - (text.ends_with('.') ? 1 : 0)));
}

ValueCounts without_case(const ValueCounts& distinct) {
  ValueCounts merged{distinct.limit, Vocabulary({}, LetterCase::ignore)};
  for (std::size_t place = 0; place < distinct.values.size(); ++place) {
    merged.add(distinct.values.spellings()[place], distinct.values.numbers()[place],
               distinct.first_lines[place], distinct.counts[place]);
  }
  return merged;
}

void note_slips(const ValueCounts& distinct, const std::string& title,
                std::vector<std::string>& notes) {
  const std::vector<std::string>& spellings = distinct.values.spellings();
  if (const std::string twins = find_twins(distinct, without_full_stop); !twins.empty()) {
    return notes.push_back(fmt::format("{} has {}, which are kept apart", title, twins));
  }
  const auto lone =
      static_cast<std::size_t>(std::ranges::find(distinct.counts, 1) - distinct.counts.begin());
  const std::uint64_t cells = std::reduce(distinct.counts.begin(), distinct.counts.end());
  if (lone < spellings.size() && cells >= 5 * spellings.size()) {
    notes.push_back(fmt::format("{} has {} only on line {}", title, quote(spellings[lone]),
                                distinct.first_lines[lone]));
  }
}

}  // namespace

std::vector<std::string> list_categories(const Findings& found, std::size_t column,
                                         std::vector<std::string>& notes) {
  ValueCounts distinct = found.profiles[column].distinct;
  const std::string title = found.heading.title(column);
  const std::string twins = find_twins(distinct, lowered);
  if (!twins.empty() && ignores_case(distinct.values.spellings(), found.letter_case)) {
    notes.push_back(fmt::format("{} has {}, read as one (--case keep parts them)", title, twins));
    distinct = without_case(distinct);
  } else if (!twins.empty() && found.letter_case == LetterCase::by_column) {
    throw InvalidInput(
        fmt::format("{}: {} has {}, which could be one value or two\n"
                    "  hint: choose with --case ignore or --case keep",
                    found.heading.source, title, twins));
  }
  note_slips(distinct, title, notes);
  return distinct.values.sorted();
}

}  // namespace fitlet::data
