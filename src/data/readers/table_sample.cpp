#include "data/readers/table_sample.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/limits.hpp"
#include "data/marks.hpp"

namespace fitlet::data {
namespace {

using Kind = SampleCell::Kind;

SampleCell read_cell(std::string_view text, bool quoted, const DataOptions& options,
                     const MissingMarks& marks) {
  const double number = options.thousands
                            ? number_in_any_style(bare_number(text, *options.thousands))
                            : number_in_any_style(text);
  const Kind kind = marks.match({text, number}) ? Kind::missing
                    : !std::isnan(number)       ? Kind::number
                    : is_missing(text)          ? Kind::missing
                                                : Kind::text;
  return {text, number, kind, quoted || text.starts_with('\'')};
}

void divide(std::string_view text, const DataOptions& options, TableSample& sample) {
  const MissingMarks marks(options.missing);
  const TableSyntax syntax = sample.syntax;
  std::vector<SampleRecord>& records = sample.records;
  for (std::uint64_t lines = 0; !text.empty();) {
    SampleRecord record{.first_line = lines, .comment = text.starts_with("# ")};
    record.cells.reserve(records.empty() ? 0 : records.back().cells.size());
    CellCursor cursor(text.substr(record.comment ? 2 : 0),
                      {syntax.delimiter, syntax.multiline && !record.comment});
    do {
      std::string_view cell = cursor.take_cell();
      record.broken = record.broken || cursor.was_broken();
      // One past the limit is enough to refuse the table. A file that a spreadsheet has saved again
      // with another delimiter has cells of nothing but the old one.
      const auto is_delimiter = [](char c) { return c == ',' || c == ';'; };
      if (++record.all_cells > max_columns + 1 || std::ranges::all_of(cell, is_delimiter)) continue;
      if (cursor.was_quoted()) cell = sample.unquoted.emplace_back(cell);
      record.kinds[0] += record.all_cells - 1 - record.cells.size();
      record.cells.resize(record.all_cells - 1);
      record.cells.push_back(read_cell(cell, cursor.was_quoted(), options, marks));
      ++record.kinds.at(static_cast<std::size_t>(record.cells.back().kind));
    } while (cursor.next_cell());
    // Between spaces, a sign such as % or "Data:" may lead the names.
    if (syntax.delimiter == ' ' && record.all_cells > 2 &&
        record.count(Kind::text) == record.all_cells &&
        (record.cells[0].text == "%" || record.cells[0].text.ends_with(':'))) {
      record.cells.erase(record.cells.begin());
      record.kinds.at(static_cast<std::size_t>(Kind::text)) = --record.all_cells;
    }
    record.source = {std::to_address(text.begin()), cursor.position()};
    record.broken =
        record.broken || (cursor.lines() > 1 && syntax.joins_rows(record.source, record.all_cells));
    record.end_line = lines += cursor.lines();
    text.remove_prefix(record.source.size());
    if (!record.cells.empty()) records.push_back(std::move(record));
  }
}

/// Whether numbers stand above numbers and texts above texts, but for a mixed column or a slip.
bool have_same_types(const SampleRecord& upper, const SampleRecord& lower) {
  std::size_t differences = 0;
  const std::size_t shared = std::min(upper.cells.size(), lower.cells.size());
  for (std::size_t column = 0; column < shared; ++column) {
    const auto [least, most] = std::minmax(upper.cells[column].kind, lower.cells[column].kind);
    differences += least == Kind::number && most == Kind::text ? 1 : 0;
  }
  return 4 * differences <= shared && (upper.count(Kind::number) > 0 || differences == 0);
}

Body find_body(const std::vector<SampleRecord>& records) {
  Body best;
  Body run;
  std::size_t best_weight = 0;
  std::size_t weight = 0;
  const SampleRecord* previous = nullptr;
  for (std::size_t index = 0; index < records.size(); ++index) {
    const SampleRecord& record = records[index];
    if (record.comment) continue;
    run = {run.first, index + 1 - run.first, std::max(run.width, record.cells.size()),
           std::min(run.all_cells, record.all_cells)};
    if (previous == nullptr || run.width > run.all_cells || !have_same_types(*previous, record)) {
      run = {index, 1, record.cells.size(), record.all_cells};
      weight = 0;
    }
    previous = &record;
    // A line of a preamble seldom has more than one number. Counting more than three would let a
    // few long lines of calibration outweigh a narrow table.
    weight += 1 + 2 * std::min<std::size_t>(3, record.count(Kind::number));
    // The rows go on to the end, so a run that gets there is the likelier, unless it is so short
    // that it could be a footer.
    const std::size_t lead = index + 1 == records.size() && run.size >= 3 ? 3 : 1;
    if (lead * weight >= best_weight) {
      best = run;
      best_weight = weight;
    }
  }
  return best;
}

/// High if the records have the body's width and their cells are numbers.
double regularity(const TableSample& sample) {
  if (sample.body.all_cells == 1) return 0.0;
  double score = 0.0;
  for (const SampleRecord& record : sample.records) {
    if (record.comment || !record.fits(sample.body.width)) continue;
    score += 1.5 -
             static_cast<double>(record.count(Kind::text)) / static_cast<double>(sample.body.width);
  }
  // Spaces also occur in text and as padding, so they need a clear lead. With more trust they split
  // dates from their times; with less, decimal commas between them pass for delimiters.
  const bool all_numbers = sample.records.back().count(Kind::text) == 0;
  const double trust = sample.syntax.delimiter != ' ' ? 1.0 : all_numbers ? 0.95 : 0.7;
  return trust * score / static_cast<double>(sample.records.size());
}

/// Whether the sample is a line of names above rows that all fit it.
bool fits_its_first_line(const TableSample& sample) {
  const SampleRecord& first = sample.records.front();
  return sample.syntax.delimiter != ' ' && first.count(Kind::text) == first.all_cells &&
         std::ranges::all_of(sample.records, [&](const SampleRecord& record) {
           return record.all_cells == first.all_cells;
         });
}

/// Whether the options make `mark` a part of numbers, and each line that has it is one number. A
/// column of 1,5 and 2,25 is then not divided in two.
bool is_only_in_numbers(char mark, std::string_view text, const DataOptions& options) {
  const char thousands = options.thousands.value_or(0);
  const char decimal = options.decimal.value_or(thousands == '.' ? ',' : '.');
  if (mark != decimal && mark != thousands) return false;
  while (!text.empty()) {
    const std::string_view line = trimmed(take_line(text));
    if (line.find(mark) == line.npos || line.starts_with('#')) continue;
    if (std::isnan(to_number(bare_number(line, thousands), decimal))) return false;
  }
  return true;
}

}  // namespace

std::vector<std::string> names_in(const SampleRecord& record) {
  std::vector<std::string> names;
  names.reserve(record.cells.size());
  for (const SampleCell& cell : record.cells) names.emplace_back(without_single_quotes(cell.text));
  return names;
}

bool starts_with_row_names(std::span<const SampleRecord> rows) {
  // So many whole numbers that all differ are names too, as after rows were filtered out. Among
  // fewer, they may be the first halves of numbers with decimal commas.
  constexpr std::size_t enough_rows = 20;
  std::set<std::string_view> names;
  double previous = no_number;
  for (const SampleRecord& row : rows) {
    const SampleCell& cell = row.cells.front();
    const bool counts = std::isnan(previous) ? cell.number <= 1 : cell.number == previous + 1;
    const bool whole =
        cell.number == std::floor(cell.number) && (counts || rows.size() >= enough_rows);
    if (!names.insert(cell.text).second || !(cell.quoted || cell.kind == Kind::text || whole))
      return false;
    previous = cell.number;
  }
  return !rows.empty();
}

TableSample divide_sample(std::string_view text, const DataOptions& options, bool multiline) {
  const auto divide_at = [&](char delimiter) {
    TableSample sample{.syntax = {delimiter, multiline}};
    divide(text, options, sample);
    sample.body = find_body(sample.records);
    return sample;
  };
  if (options.delimiter) return divide_at(*options.delimiter);

  TableSample best;
  double best_score = 0.0;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    const auto occurs = [&](char c) { return text.find(c) != std::string_view::npos; };
    if (!occurs(delimiter) && !(delimiter == ' ' && occurs('\t'))) continue;
    if (is_only_in_numbers(delimiter, text, options)) continue;
    TableSample sample = divide_at(delimiter);
    const double score = regularity(sample);
    if (score == 0.0) continue;
    // Cells that are lists divide regularly too, but the header above them does not.
    const auto explains_more = [](const TableSample& one, const TableSample& other) {
      return other.syntax.delimiter != ' ' && other.records.front().all_cells == 1 &&
             fits_its_first_line(one);
    };
    if (best_score == 0.0 || explains_more(sample, best) ||
        (score > best_score && !explains_more(best, sample))) {
      best = std::move(sample);
      best_score = score;
    }
  }
  if (best_score > 0.0) return best;
  return divide_at(is_only_in_numbers(',', text, options) ? ';' : ',');
}

}  // namespace fitlet::data
