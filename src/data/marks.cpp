#include "data/marks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

/// The first cells are all looked at, and then every so many rows; a prime, so that no period in
/// the data hides a mark. With fewer, a sensor that seldom fails shows none; more slow the reading.
constexpr std::uint64_t cells_all_looked_at = 16'384;
constexpr std::uint64_t rows_between_looks = 251;
/// So few cells come from a live feed, which waits for more anyway. With fewer, a burst of its rows
/// would go unseen; with more, a file's pieces would not be sampled.
constexpr std::size_t cells_in_a_trickle = 1024;

/// Nines, and the ends of 16 bits, of either sign.
bool is_usual_mark(double number) {
  constexpr std::array<double, 13> marks = {99,     99.9,   99.99,   999,    999.9,  999.99, 9999,
                                            9999.9, 99'999, 999'999, 32'767, 32'768, 65'535};
  return std::fabs(number) >= marks[0] && std::ranges::count(marks, std::fabs(number)) > 0;
}

}  // namespace

MissingMarks::MissingMarks(std::span<const std::string> marks) {
  for (const std::string& mark : marks) {
    const double number = number_in_any_style(trimmed(mark));
    std::isnan(number) ? texts_.push_back(name_key(trimmed(mark))) : numbers_.push_back(number);
    if (!(std::fabs(number) <= std::numeric_limits<float>::max())) continue;
    // What float32 makes of it is the mark too, also in a file that was written from such numbers.
    // But a plain count, as 1e8 for 99999999, may well be a value there.
    const double single = static_cast<float>(number);
    const bool is_count = single == std::floor(single) && std::fabs(single) <= exact_integer_limit;
    if (single != number) (is_count ? rounded_counts_ : numbers_).push_back(single);
  }
}

bool MissingMarks::match(Cell cell) const {
  if (!std::isnan(cell.number)) return std::ranges::count(numbers_, cell.number) > 0;
  return !texts_.empty() && std::ranges::count(texts_, name_key(cell.text)) > 0;
}

void MissingMarks::apply(Cells& cells, const Heading& heading) const {
  if (texts_.empty() && numbers_.empty()) return;
  for (const double mark : rounded_counts_) {
    for (std::size_t row = 0; row < cells.rows(); ++row) {
      for (const std::size_t column : heading.float32_columns) {
        double& value = cells.values[row * cells.columns + column];
        if (value == mark) value = no_number;
      }
    }
  }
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

void MarkWatch::End::add(double number) {
  if (!(number < next)) return;
  if (number < least) {
    next = std::exchange(least, number);
    copies = 0;
  }
  if (number == least) ++copies;
  if (number > least) next = number;
}

void MarkWatch::observe(const Cells& cells) {
  low_.resize(cells.columns);
  high_.resize(cells.columns);
  const std::uint64_t first = std::exchange(rows_, rows_ + cells.rows());
  const bool few = cells.rows() * cells.columns <= cells_in_a_trickle;
  if (few) next_row_ = first;
  while (next_row_ < rows_) {
    const double* const values = cells.values_of(next_row_ - first);
    for (std::size_t column = 0; column < cells.columns; ++column) {
      const double value = values[column];
      const double number = std::isnan(value) ? cells.cell(value).number : value;
      low_[column].add(number);
      high_[column].add(-number);
    }
    const bool looks_at_all = few || next_row_ * cells.columns < cells_all_looked_at;
    next_row_ += looks_at_all ? 1 : rows_between_looks;
  }
}

bool MarkWatch::is_mark(const End& end, const End& opposite, bool low, double mean) const {
  // With fewer copies a number may be one outlier; with more, a sensor that seldom fails shows
  // none.
  constexpr std::uint64_t least_copies = 3;
  // Fewer rows say little about the range of a column; with more, a small table shows no mark.
  constexpr std::uint64_t least_rows = 20;
  // A high mark is this many ranges away, and a lone one this many times the size of the others.
  // With less, a cap such as 99999 on an amount would be one; with more, 999 among temperatures
  // not.
  constexpr double lead = 5;

  const bool usual = is_usual_mark(end.least);
  // A low number above -99 is as likely real, as -40 degrees is.
  if (!usual && !(low && end.least <= -99 && end.least == std::floor(end.least))) return false;
  const double farthest = -(is_usual_mark(opposite.least) ? opposite.next : opposite.least);
  if (end.copies >= least_copies && farthest > end.next && (usual || rows_ >= least_rows) &&
      end.next - end.least > (low ? 1 : lead) * (farthest - end.next)) {
    return true;
  }
  if (!usual || std::fabs(end.least) < 999 || (std::isnan(mean) && rows_ < least_rows))
    return false;
  const double others =
      farthest >= end.next ? std::max(std::fabs(end.next), std::fabs(farthest)) : no_number;
  return -end.least > lead * std::fmax(others, std::fabs(mean));
}

std::string MarkWatch::warning(const Heading& heading,
                               std::span<const NumberColumn> columns) const {
  for (const auto [column, mean] : rows_ > 0 ? columns : columns.first(0)) {
    const bool low = is_mark(low_[column], high_[column], true, mean);
    if (!low && !is_mark(high_[column], low_[column], false, mean)) continue;
    const double mark = low ? low_[column].least : -high_[column].least;
    return fmt::format("{} has {}, far {} its other values; if that marks a missing cell, give {}",
                       heading.title(column), mark, low ? "below" : "above",
                       missing_option(fmt::to_string(mark)));
  }
  return {};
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
