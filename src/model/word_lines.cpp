#include "model/word_lines.hpp"

#include <fmt/format.h>

#include <cmath>

#include "data/readers/text_source.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::model {

WordLines::WordLines(data::Input& input)
    : name_(input.name()), text_(data::without_byte_order_mark(input.peek_all())) {
  if (text_.empty()) throw InvalidInput(name_ + ": the file is empty");
  if (!data::is_line_end(text_.back())) {
    throw InvalidInput(name_ +
                       ": the last line has no end, so the file seems to be cut off\n"
                       "  hint: if the file is whole, add a line break at its end");
  }
}

bool WordLines::next_line() {
  for (line_ = {}; line_.empty() && !text_.empty(); ++line_number_) {
    line_ = data::trimmed(data::take_line(text_));
  }
  return !line_.empty();
}

std::string_view WordLines::word() {
  const std::string_view first = line_.substr(0, line_.find_first_of(" \t"));
  line_.remove_prefix(first.size());
  while (!line_.empty() && data::is_blank(line_.front())) line_.remove_prefix(1);
  return first;
}

double WordLines::number(std::string_view what) {
  const std::string_view text = word();
  if (text.empty()) refuse(fmt::format("{} is missing", what));
  const double value = data::to_number(text);
  if (std::isnan(value)) {
    refuse(fmt::format("{} is {}, expected a finite number", what, data::quote(text)));
  }
  return value;
}

std::int64_t WordLines::integer(std::string_view what, std::int64_t least, std::int64_t most) {
  const double value = number(what);
  if (value != std::floor(value) || value < static_cast<double>(least) ||
      value > static_cast<double>(most)) {
    refuse(
        fmt::format("{} is {}, expected a whole number from {} to {}", what, value, least, most));
  }
  return static_cast<std::int64_t>(value);
}

void WordLines::require_line_end() const {
  if (!line_.empty()) refuse(fmt::format("found {}, expected no more", data::quote(line_)));
}

void WordLines::refuse(std::string_view problem) const {
  throw InvalidInput(fmt::format("{}:{}: {}", name_, line_number_, problem));
}

}  // namespace fitlet::model
