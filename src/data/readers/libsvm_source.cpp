#include "data/readers/libsvm_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "data/readers/bytes.hpp"
#include "data/readers/recent_cells.hpp"
#include "data/text.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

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

/// `ends` holds the characters that no value has, so that a time of day in a table is no pair.
bool is_pair(std::string_view word, std::string_view ends) {
  const std::size_t colon = word.find(':');
  return colon != std::string_view::npos && colon > 0 &&
         (word.starts_with("qid:") || std::ranges::all_of(word.substr(0, colon), is_digit)) &&
         word.find_first_of(ends, colon + 1) == std::string_view::npos;
}

/// Not the start of a table's row that ends in a time of day.
bool is_label(std::string_view word) {
  if (word.find_first_of(",;") == std::string_view::npos) return !is_date(word);
  return word.find_first_not_of("0123456789,-") == std::string_view::npos;
}

[[gnu::noinline]] std::string explain_bad_pair(std::string_view word) {
  const std::size_t colon = word.find(':');
  const std::string_view index = word.substr(0, colon);
  if (colon == std::string_view::npos || index.empty() || !std::ranges::all_of(index, is_digit)) {
    return fmt::format("found {}, expected index:value, such as 3:0.5", quote(word));
  }
  if (!(to_number(index) <= max_index)) {
    return fmt::format("index {} is past the limit of {}\n  hint: number the features from 1",
                       quote(index), max_index);
  }
  const std::string_view value = word.substr(colon + 1);
  if (value.find(',') != std::string_view::npos && !std::isnan(to_number(value, ','))) {
    return fmt::format(
        "the value of index {} is {}, but LIBSVM's format has no decimal commas\n"
        "  hint: write points, or use {}",
        index, quote(value), spelled("decimal", "comma"));
  }
  const std::string why = not_a_number(value);
  return fmt::format("the value of index {} {}", index, why.substr(0, why.find('\n')));
}

/// Sorts the entries from `first` on. Returns an index that occurs twice, or -1.
[[gnu::noinline]] std::int32_t sort_entries(SparseMatrix& entries, std::size_t first) {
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

/// The fast way through a row whose pairs rise and have one space before each. `next` is at the end
/// of the label. Returns false, and adds nothing, for any other row.
bool read_plain_pairs(const char*& next, std::string_view piece, CellEnds& words, char decimal,
                      SparseMatrix& entries) {
  words.skip_to(static_cast<std::size_t>(next - piece.data()));
  const char* const bytes = piece.data();
  const std::uint32_t* const ends = words.all.get();
  const double* const numbers = words.numbers.get();
  if (bytes + ends[words.next] != next) return false;
  std::size_t word = words.next;
  for (std::int64_t previous = -1; bytes[ends[word]] == ' ' && bytes[ends[word + 1]] == ':';
       word += 2) {
    const char* digit = bytes + ends[word] + 1;
    std::int64_t index = is_digit(*digit) ? 0 : -1;
    for (; is_digit(*digit) && index <= max_index; ++digit) index = index * 10 + (*digit - '0');
    double value = numbers[word + 2];
    if (std::isnan(value)) [[unlikely]]
      value = to_number({bytes + ends[word + 1] + 1, bytes + ends[word + 2]}, decimal);
    if (*digit != ':' || index <= previous || index > max_index || std::isnan(value)) break;
    previous = index;
    entries.indices.push_back(static_cast<std::int32_t>(index));
    entries.values.push_back(value);
  }
  const char* const end = bytes + ends[word] + (bytes[ends[word]] == ' ' ? 1 : 0);
  if (is_line_end(*end)) {
    words.next = word;
    next = end;
    return true;
  }
  entries.indices.resize(static_cast<std::size_t>(entries.row_starts.back()));
  entries.values.resize(entries.indices.size());
  return false;
}

}  // namespace

std::string read_pairs(const char*& position, const char* last, SparseMatrix& entries,
                       char decimal) {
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
    if (*next != ':' || index > max_index) return explain_bad_pair(word_at(word));
    // LIBSVM reads the value with strtod, which skips blanks.
    do ++next;
    while (is_blank(*next));
    // Many sparse files hold nothing but ones.
    double value = 1.0;
    next = next[0] == '1' && next[1] == ' ' ? next + 1 : scan_number(next, last, decimal, value);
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
  LibsvmSource(TextInput text, char decimal) : TextSource(std::move(text)), decimal_(decimal) {
    heading_.source = text_.name();
    heading_.names.resize(1);
    heading_.label_columns = 1;
    heading_.sparse = true;
    heading_.description = "LIBSVM file";
  }

 private:
  void parse(Piece& piece) const override {
    const char* const last = piece.bytes.data() + piece.bytes.size();
    RecentCells labels;
    std::optional<CellEnds> words;
    piece.lines = 0;
    for (const char* next = piece.bytes.data(); next != last; next = past_line_end(next, last)) {
      ++piece.lines;
      while (is_blank(*next)) ++next;
      if (!ends_word(*next)) parse_row(next, piece, words, labels);
      while (!is_line_end(*next)) ++next;
    }
  }

  void parse_row(const char*& next, Piece& piece, std::optional<CellEnds>& words,
                 RecentCells& labels) const {
    Cells& cells = piece.cells;
    std::string_view label = word_at(next);
    if (label.find(':') != std::string_view::npos) label = label.substr(0, 0);
    next += label.size();
    *cells.begin_row() = labels.store(label, 0, CellUse::text, {decimal_}, false, cells);
    // While the values are ones, they are read sooner without a pass over the piece.
    if (!words && !cells.entries.values.empty() && cells.entries.values.back() != 1)
      words.emplace(piece.bytes, std::array{' ', ':', '\n', '\r'}, decimal_);
    if (!words || !read_plain_pairs(next, piece.bytes, *words, decimal_, cells.entries)) {
      std::string fault =
          read_pairs(next, std::to_address(piece.bytes.end()), cells.entries, decimal_);
      if (!fault.empty()) return cells.reject_row(piece.lines, std::move(fault));
    }
    cells.entries.row_starts.push_back(static_cast<std::int64_t>(cells.entries.indices.size()));
    cells.end_row(piece.lines);
  }

  char decimal_;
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
    if (rest.empty()) {
      with_pairs += is_pair(first, ":,;") ? 1 : 0;
      others += !is_pair(first, ":,;") && std::isnan(to_number(first)) ? 1 : 0;
      continue;
    }
    // The last value may stand apart from its colon. Values with commas are no reason to take the
    // line for a table's row, unless it starts with a word.
    const std::string_view head = line.substr(0, line.rfind(':') + 1);
    const std::string last = std::string(head.substr(head.find_last_of(" \t") + 1)) +
                             std::string(trimmed(line.substr(head.size())));
    const std::string_view ends = is_letter(first[0]) ? ":,; \t" : ":; \t";
    const bool pairs =
        (is_pair(first, ends) && (is_pair(first_word(rest), ends) || first.ends_with(':'))) ||
        (is_label(first) && is_pair(first_word(rest), ends) && is_pair(last, ends));
    ++(pairs ? with_pairs : others);
  }
  // Lone numbers are labels without features, or else a table of one column.
  if (with_pairs + others == 0)
    return schema != nullptr && schema->first_index &&
           (schema->features > 1 || schema->columns.size() > 1);
  return with_pairs >= others;
}

std::unique_ptr<CellSource> open_libsvm(TextInput text, char decimal) {
  return std::make_unique<LibsvmSource>(std::move(text), decimal);
}

}  // namespace fitlet::data
