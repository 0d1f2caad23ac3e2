#include "data/column_kinds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/marks.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

/// As many_values, if no text occurs twice.
constexpr std::size_t many_lone_values = 8;

}  // namespace

std::size_t count_texts(const Vocabulary& values) {
  return static_cast<std::size_t>(
      std::ranges::count_if(values.numbers(), [](double value) { return std::isnan(value); }));
}

bool rarely_repeats(const ValueCounts& distinct, double cells) {
  const auto values = static_cast<double>(distinct.values.size());
  return distinct.overflowed() || (values > many_values && values > cells / 2) ||
         (values >= many_lone_values && values == cells);
}

bool is_numeric(const Findings& found, std::size_t column) {
  const ColumnProfile& profile = found.profiles[column];
  const ColumnType type = found.heading.type(column);
  if (type == ColumnType::category || type == ColumnType::amount) return type == ColumnType::amount;
  if (profile.texts == 0 || (!profile.listed && found.numbers[column] > 0)) return true;
  const auto texts = static_cast<double>(profile.texts);
  const double formatted = texts * share_of_texts(profile.distinct.values, is_formatted_number);
  return found.numbers[column] + formatted >= texts - formatted;
}

void refuse_text(const Findings& found, std::size_t column, const std::string& remedy) {
  const ColumnProfile& profile = found.profiles[column];
  const std::uint64_t line = profile.first_text_line;
  std::string message = fmt::format("{}: {} {}", found.heading.place(line),
                                    found.heading.title(column), not_a_number(profile.first_text));
  const std::string otherwise =
      remedy.empty() ? "" : "; if the column is not numeric, use " + remedy;
  if (message.find('\n') != std::string::npos) {
    // A text with separators is surely a number, while "3+" may be a category.
    const bool separated = profile.first_text.find_first_of(".,' ") != std::string::npos;
    throw InvalidInput(separated ? message : message + otherwise);
  }
  message += "\n  hint: correct the value";
  if (!found.heading.sparse && profile.first_text.find(',') == std::string::npos) {
    message += "; if it marks a missing cell, use " + missing_option(profile.first_text);
  }
  if (line == found.first_line && profile.texts == 1 && !found.heading.sparse &&
      found.heading.names[column].empty() && std::ranges::none_of(profile.first_text, is_digit)) {
    message += "; if this line is no row, use " + spelled("skip_rows", std::to_string(line));
  }
  throw InvalidInput(message + otherwise);
}

}  // namespace fitlet::data
