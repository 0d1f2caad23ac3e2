#include "data/readers/libsvm_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "data/readers/recent_cells.hpp"
#include "data/text.hpp"

namespace fitlet::data {
namespace {

using data::is_blank;
using data::is_digit;
using data::quote;

constexpr std::int64_t max_index = std::numeric_limits<std::int32_t>::max() - 1;

constexpr bool ends_word(char c) { return is_blank(c) || is_line_end(c) || c == '#'; }

/// The text must go on to a line end.
std::string_view word_at(const char* first) {
  const char* last = first;
  while (!ends_word(*last)) ++last;
  return {first, last};
}

std::string_view first_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if(text, ends_word)};
}

bool is_pair(std::string_view word) {
  const std::size_t colon = word.find(':');
  return colon != std::string_view::npos && colon > 0 &&
         (word.starts_with("qid:") || std::ranges::all_of(word.substr(0, colon), is_digit)) &&
         word.find_first_of(":,;", colon + 1) == std::string_view::npos;
}

/// Not the start of a table's row that ends in a time of day.
bool is_label(std::string_view word) {
  if (word.find_first_of(",;") == std::string_view::npos) return !is_date(word);
  return word.find_first_not_of("0123456789,") == std::string_view::npos;
}

std::string explain_bad_pair(std::string_view word) {
  const std::size_t colon = word.find(':');
  const std::string_view index = word.substr(0, colon);
  if (colon == std::string_view::npos || index.empty() || !std::ranges::all_of(index, is_digit)) {
    return fmt::format("found {}, expected index:value, such as 3:0.5", quote(word));
  }
  if (!(to_number(index) <= max_index)) {
    return fmt::format("index {} is past the limit of {}\n  hint: number the features from 1",
                       quote(index), max_index);
  }
  const std::string why = not_a_number(word.substr(colon + 1));
  return fmt::format("the value of index {} {}", index, why.substr(0, why.find('\n')));
}

/// Sorts the entries from `first` on. Returns an index that occurs twice, or -1.
std::int32_t sort_entries(SparseMatrix& entries, std::size_t first) {
  std::vector<std::pair<std::int32_t, double>> pairs;
  for (std::size_t at = first; at < entries.indices.size(); ++at) {
    pairs.emplace_back(entries.indices[at], entries.values[at]);
  }
  std::ranges::sort(pairs);
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    if (at > 0 && pairs[at].first == pairs[at - 1].first) return pairs[at].first;
    std::tie(entries.indices[first + at], entries.values[first + at]) = pairs[at];
  }
  return -1;
}

}  // namespace

std::string read_pairs(const char*& position, const char* last, SparseMatrix& entries) {
  const std::size_t first = entries.indices.size();
  const char* next = position;
  std::int64_t previous = -1;
  bool sorted = true;
  while (true) {
    while (is_blank(*next)) ++next;
    const char* const word = next;
    std::int64_t index = 0;
    for (; is_digit(*next) && index <= max_index; ++next) index = index * 10 + (*next - '0');
    if (next == word) {
      if (ends_word(*next)) break;
      next += word_at(word).size();
      if (word_at(word).starts_with("qid:")) continue;
      return explain_bad_pair(word_at(word));
    }
    double value = 0.0;
    next = *next == ':' && index <= max_index ? scan_number(next + 1, last, '.', value) : nullptr;
    if (next == nullptr || !ends_word(*next)) return explain_bad_pair(word_at(word));
    sorted = sorted && index > previous;
    previous = index;
    entries.indices.push_back(static_cast<std::int32_t>(index));
    entries.values.push_back(value);
  }
  position = next;
  const std::int32_t repeated = sorted ? -1 : sort_entries(entries, first);
  return repeated < 0 ? "" : fmt::format("index {} occurs twice", repeated);
}

namespace {

class LibsvmSource final : public TextSource {
 public:
  explicit LibsvmSource(TextInput text) : TextSource(std::move(text)) {
    layout_.heading.source = text_.name();
    layout_.heading.names.resize(1);
    layout_.heading.label_columns = 1;
    layout_.heading.sparse = true;
    layout_.description = "LIBSVM file";
  }

  void select(std::vector<CellUse> /*uses*/,
              const std::vector<std::size_t>& /*optional*/) override {}

 private:
  [[nodiscard]] std::size_t whole_records(std::string_view text) const override {
    return whole_lines(text);
  }

  void parse(Piece& piece) const override {
    const char* const last = piece.bytes.data() + piece.bytes.size();
    RecentCells labels;
    piece.lines = 0;
    for (const char* next = piece.bytes.data(); next != last; next = past_line_end(next, last)) {
      ++piece.lines;
      while (is_blank(*next)) ++next;
      if (!ends_word(*next)) parse_row(next, last, piece.lines, labels, piece.cells);
      while (!is_line_end(*next)) ++next;
    }
  }

  static void parse_row(const char*& next, const char* last, std::uint64_t line,
                        RecentCells& labels, Cells& cells) {
    std::string_view label = word_at(next);
    if (label.find(':') != std::string_view::npos) label = label.substr(0, 0);
    next += label.size();
    *cells.begin_row() = labels.store(label, 0, CellUse::text, '.', cells);
    std::string fault = read_pairs(next, last, cells.entries);
    if (!fault.empty()) return cells.reject_row(line, std::move(fault));
    cells.entries.row_starts.push_back(static_cast<std::int64_t>(cells.entries.indices.size()));
    cells.end_row(line);
  }
};

}  // namespace

bool looks_like_libsvm(std::string_view sample, const Schema* schema) {
  std::size_t with_pairs = 0;
  std::size_t others = 0;
  while (!sample.empty()) {
    std::string_view line = take_line(sample);
    line = trimmed(line.substr(0, line.find('#')));
    if (line.empty()) continue;
    const std::string_view first = first_word(line);
    const std::string_view rest = trimmed(line.substr(first.size()));
    if (is_pair(first) && (rest.empty() || is_pair(first_word(rest)))) {
      ++with_pairs;
    } else if (rest.empty()) {
      others += std::isnan(to_number(first)) ? 1 : 0;
    } else {
      const bool pairs = is_label(first) && is_pair(first_word(rest)) &&
                         is_pair(line.substr(line.find_last_of(" \t") + 1));
      ++(pairs ? with_pairs : others);
    }
  }
  // Lone numbers are labels without features, or else a table of one column.
  if (with_pairs + others == 0)
    return schema != nullptr && schema->first_index &&
           (schema->features > 1 || schema->columns.size() > 1);
  return with_pairs >= others;
}

std::unique_ptr<Source> open_libsvm(TextInput text) {
  return std::make_unique<LibsvmSource>(std::move(text));
}

}  // namespace fitlet::data
