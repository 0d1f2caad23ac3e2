#include "data/marks.hpp"

#include <algorithm>
#include <cmath>

#include "fitlet/options.hpp"

namespace fitlet::data {

MissingMarks::MissingMarks(std::span<const std::string> marks) {
  for (const std::string& mark : marks) {
    const double number = number_in_any_style(trimmed(mark));
    std::isnan(number) ? texts_.push_back(name_key(trimmed(mark))) : numbers_.push_back(number);
  }
}

bool MissingMarks::match(Cell cell) const {
  if (!std::isnan(cell.number)) return std::ranges::count(numbers_, cell.number) > 0;
  return !texts_.empty() && std::ranges::count(texts_, name_key(cell.text)) > 0;
}

void MissingMarks::apply(Cells& cells) const {
  if (texts_.empty() && numbers_.empty()) return;
  std::vector<bool> is_mark;
  is_mark.reserve(cells.words.size());
  for (const Cells::Word& word : cells.words) is_mark.push_back(match(cells.cell(word)));
  for (double& value : std::span(cells.values).first(cells.rows() * cells.columns)) {
    const std::uint64_t word = Cells::word_of(value);
    if (word < is_mark.size() ? is_mark[word] : std::ranges::count(numbers_, value) > 0) {
      value = no_number;
    }
  }
}

void add_marks(std::vector<std::string>& marks, std::span<const std::string> more) {
  for (const std::string& mark : more) {
    if (std::ranges::count(marks, mark) == 0) marks.push_back(mark);
  }
}

std::string missing_option(const std::string& text) {
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '.'; };
  const bool plain = std::ranges::all_of(text, is_plain) && text != "true" && text != "false";
  return spelled("missing", plain ? text : quote(text));
}

}  // namespace fitlet::data
