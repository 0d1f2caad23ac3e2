#include "data/readers/table_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "data/columns.hpp"
#include "data/limits.hpp"
#include "data/readers/live_top.hpp"
#include "data/readers/table_pattern.hpp"
#include "data/readers/table_sample.hpp"
#include "data/readers/table_top.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

using Kind = SampleCell::Kind;
using Records = std::span<const SampleRecord>;

std::size_t count_in(Records rows, std::size_t column, bool (*test)(const SampleCell&)) {
  return static_cast<std::size_t>(std::ranges::count_if(rows, [&](const SampleRecord& row) {
    return !row.comment && column < row.cells.size() && test(row.cells[column]);
  }));
}

bool is_number(const SampleCell& cell) { return cell.kind == Kind::number; }

bool has_mark(const SampleCell& cell) { return cell.has_mark(); }

/// Fractions seldom all end in 0, but amounts such as 150.000 and 89.500 do. Fewer than this many
/// may by chance; with more, a short list of amounts would pass for fractions.
constexpr std::size_t least_round_amounts = 3;

bool needs_last_digit(const SampleCell& cell) {
  return cell.has_mark() && !without_single_quotes(cell.text).ends_with('0');
}

/// The mark that most numbers show. If none does, 1.278 is a fraction only in a column that has no
/// whole numbers and not only round ones. Elsewhere the mark stays unknown, and reading such a cell
/// asks for it. The first rows of a `live` feed may be round by chance, as a set point is.
char find_decimal(Records rows, std::size_t width, char delimiter, bool live) {
  std::ptrdiff_t lead_of_points = 0;
  bool shown = false;
  for (const SampleRecord& row : rows) {
    for (const SampleCell& cell : row.cells) {
      if (row.comment || cell.kind != Kind::number) continue;
      const std::optional<char> mark = decimal_mark_in(cell.text, delimiter);
      lead_of_points += mark == '.' ? 1 : mark == ',' ? -1 : 0;
      shown = shown || mark;
    }
  }
  if (shown || delimiter == ',') return lead_of_points < 0 ? ',' : '.';
  for (std::size_t column = 0; column < width && delimiter == ';'; ++column) {
    const std::size_t points = count_in(rows, column, has_mark);
    if (points > 0 && points < count_in(rows, column, is_number)) return NumberStyle::unknown;
    if (!live && points >= least_round_amounts && count_in(rows, column, needs_last_digit) == 0)
      return NumberStyle::unknown;
    shown = shown || points > 0;
  }
  return shown ? '.' : NumberStyle::unknown;
}

NumberStyle find_style(Records rows, std::size_t width, char delimiter,
                       const SourceRequest& request) {
  NumberStyle style;
  const std::optional<Separators> trained = request.trained_separators();
  style.thousands = trained && (trained->delimiter == delimiter || width == 1)
                        ? trained->thousands
                        : request.options.thousands.value_or(0);
  style.decimal = request.options.decimal  ? *request.options.decimal
                  : style.thousands == '.' ? ','
                  : style.thousands == ',' ? '.'
                                           : find_decimal(rows, width, delimiter, request.live);
  return style;
}

/// A model that knows 150.000 as a whole number must not take it for 150 between tabs, as a sheet's
/// cells are pasted. A file of commas comes from elsewhere, and has decimal points.
void require_clear_points(Records rows, char delimiter, const SourceRequest& request,
                          const TextInput& text) {
  const std::optional<Separators> trained = request.trained_separators();
  if (!trained || trained->thousands != '.' || delimiter == trained->delimiter || delimiter == ',')
    return;
  std::string doubt;
  for (const SampleRecord& row : rows) {
    for (const SampleCell& cell : row.cells) {
      if (row.comment || !cell.has_mark()) continue;
      if (!is_grouped(without_single_quotes(cell.text), '.')) return;
      if (!doubt.empty()) continue;
      doubt = fmt::format("{}:{}: a cell {}", text.name(), text.lines() + row.end_line,
                          not_a_number(cell.text));
    }
  }
  if (!doubt.empty()) throw InvalidInput(doubt);
}

/// A column is of text if it has some, or has quoted marks such as "NA" and no numbers.
std::vector<ColumnType> find_types(Records rows, std::size_t width) {
  std::vector<ColumnType> types(width);
  for (const SampleRecord& row : rows) {
    if (row.comment || row.count(Kind::number) == row.filled()) continue;
    for (std::size_t column = 0; column < std::min(width, row.cells.size()); ++column) {
      const SampleCell& cell = row.cells[column];
      if (cell.kind == Kind::text ||
          (cell.kind == Kind::missing && cell.quoted && types[column] != ColumnType::text &&
           count_in(rows, column, is_number) == 0)) {
        types[column] = ColumnType::text;
      }
    }
  }
  return types;
}

/// Without a header, empty cells at the end of the rows may be columns that the model has.
std::size_t width_for_model(Records rows, std::size_t width, const SourceRequest& request) {
  const std::vector<std::size_t> widths = positional_widths(*request.schema);
  const DataOptions& options = request.options;
  if (!options.ignore.empty() || !options.labels.empty() || request.labels) return width;
  if (request.live) return width == widths[2] && width < widths[1] ? width : widths[0];
  // A few rows say little about whether a delimiter at their end belongs to the file's style.
  const bool ends_with_target =
      request.schema->targets.empty() || request.schema->columns.back().role == ColumnRole::target;
  if (rows.size() >= 5 && !ends_with_target && std::ranges::count(widths, width) > 0) return width;
  for (const std::size_t wanted : widths) {
    if (std::ranges::all_of(rows, [&](const SampleRecord& row) { return row.fits(wanted); }))
      return wanted;
  }
  return width;
}

/// Fits the header to the rows: R leaves the row names out of it, a last column may have no name,
/// and instruments write settings after the last name.
void name_columns(const SampleRecord& header, Records rows, const Body& body,
                  const SourceRequest& request, Heading& heading) {
  std::vector<std::string>& names = heading.names = names_in(header);
  // The mark of a comment is part of the first name if that would otherwise be another column's.
  if (header.comment && !names[0].empty() && std::ranges::count(names, names[0]) == 2)
    names[0].insert(0, "# ");
  const Schema* const schema = request.schema;
  const bool lacks_row_names =
      !rows.empty() && names.size() + 1 == body.width && header.all_cells < body.all_cells &&
      (request.live ? schema->has_names() && schema->columns[0].name.empty()
                    : starts_with_row_names(rows));
  if (lacks_row_names) names.emplace(names.begin());
  heading.row_names = marks_row_names(names);

  // A column without a name is one if most of these rows fill it, and otherwise the margin. With
  // fewer, one remark makes it the target; with more, so do remarks that start further down.
  const Records first_rows = rows.first(std::min<std::size_t>(rows.size(), 10));
  const auto is_filled = [](const SampleCell& cell) { return cell.kind != Kind::empty; };
  for (std::size_t column = names.size(); column < std::min(header.all_cells, body.width);
       ++column) {
    if (2 * count_in(first_rows, column, is_filled) > first_rows.size()) names.resize(column + 1);
  }

  const auto reaches = [&](const SampleRecord& row) { return row.all_cells >= names.size(); };
  if (rows.empty() || body.width >= names.size() || std::ranges::any_of(rows, reaches)) return;
  if (schema != nullptr) {
    // Rows that lack the target, or any other column of the model, are just short.
    const auto is_past = [&](std::size_t place) { return place != nowhere && place >= body.width; };
    if (std::ranges::any_of(places_by_name(*schema, names), is_past)) return;
  }
  heading.notes.push_back(fmt::format("left out the names {}, which have no cells under them",
                                      quote_some(std::span(names).subspan(body.width))));
  names.resize(body.width);
}

std::string_view first_line_of(const SampleRecord& record) {
  std::string_view source = record.source;
  return take_line(source);
}

/// One gap among the rows of a bare matrix may be a stray blank line. It parts two matrices if each
/// has a heading, or if the numbers on one side stand apart from those on the other.
void require_one_matrix(Records rows, bool has_heading, const TextInput& text) {
  // Fewer rows may be outliers; with more, a small second matrix is stacked.
  constexpr std::size_t least_rows = 3;
  const auto gap = std::ranges::adjacent_find(rows, [](const auto& row, const auto& next) {
    return row.end_line < next.first_line || next.comment;
  });
  if (gap == rows.end()) return;
  const Records upper(rows.begin(), gap + 1);
  const Records lower(std::ranges::find(gap + 1, rows.end(), false, &SampleRecord::comment),
                      rows.end());
  if (std::min(upper.size(), lower.size()) < least_rows) return;
  const auto are_apart = [](Records some, Records others) {
    return std::ranges::all_of(some, [&](const auto& row) { return stands_apart(row, others); });
  };
  const bool headed = has_heading && gap[1].comment && gap[0].end_line < gap[1].first_line;
  if (headed || are_apart(lower.first(least_rows), upper) ||
      are_apart(upper.last(least_rows), lower)) {
    throw InvalidInput(fmt::format("{}:{}: {}", text.name(), text.lines() + lower[0].end_line,
                                   explain_another_table("this row, under a gap,")));
  }
}

void note_skipped(Records records, std::string_view what, Heading& heading) {
  if (records.empty()) return;
  heading.notes.push_back(fmt::format("skipped {} {}, from {}", counted(records.size(), "line"),
                                      what, quote(trimmed(first_line_of(records[0])))));
}

std::string describe(const TableLayout& table, bool header) {
  const char delimiter = table.syntax.delimiter;
  const std::string name = delimiter == ','    ? "comma"
                           : delimiter == ';'  ? "semicolon"
                           : delimiter == '\t' ? "tab"
                           : delimiter == ' '  ? "space"
                                               : std::string(1, delimiter);
  return fmt::format("{}-separated table {} a header{}", name, header ? "with" : "without",
                     table.style.decimal == ',' ? ", with decimal commas" : "");
}

/// The place of the first record that starts on this line or later.
std::size_t record_at(const TableSample& sample, std::uint64_t line) {
  const Records records = sample.records;
  const auto found = std::ranges::lower_bound(records, line, {}, &SampleRecord::first_line);
  return static_cast<std::size_t>(found - records.begin());
}

/// The banners must have been consumed. The first row stands for the body.
TableSample take_live_sample(TextInput& text, const SourceRequest& request, TableTop& top) {
  std::string_view lines;
  const LiveTop live = await_live_top(text, request, lines);
  DataOptions options = request.dividing_options();
  if (live.delimiter) options.delimiter = live.delimiter;
  TableSample sample = divide_sample(lines, options, false);
  top = {.first_row = record_at(sample, live.first_row)};
  if (live.names && top.first_row > 0) top.names = 0;
  if (top.first_row < sample.records.size()) {
    const SampleRecord& row = sample.records[top.first_row];
    sample.body = {top.first_row, 1, row.cells.size(), row.all_cells};
  }
  return sample;
}

/// Lines such as 1,5 and 2,25 may be one column or two. They are one under a lone name that is
/// known or heads the labels, and in the labels of data with decimal commas. Labels that are pairs
/// of zeros and ones are two columns even so.
TableSample divide_top(std::string_view lines, const SourceRequest& request,
                       const std::string& source) {
  DataOptions options = request.dividing_options();
  TableSample sample = divide_sample(lines, options, true);
  if (sample.syntax.delimiter != ',' || sample.body.all_cells != 2 || options.decimal)
    return sample;
  const SampleRecord& first = sample.records[0];
  const bool lone = first.all_cells == 1;
  const bool may_be_one = request.labels ? (lone || request.beside_decimal_commas != false) &&
                                               lines.find_first_of("23456789") != lines.npos
                                         : lone && KnownTexts(request).count_names(first) > 0;
  if (!may_be_one) return sample;
  options.decimal = ',';
  TableSample whole = divide_sample(lines, options, true);
  if (whole.syntax.delimiter == ',' || lone || request.beside_decimal_commas.has_value())
    return whole;
  throw InvalidInput(fmt::format(
      "{}: {} could be two targets, or one with a decimal comma\n  hint: choose with {} or {}",
      source, quote(trimmed(first_line_of(first))), spelled("decimal", "point"),
      spelled("decimal", "comma")));
}

/// Takes as few lines as show where the rows begin.
TableSample take_sample(TextInput& text, const SourceRequest& request, TableTop& top) {
  for (std::size_t count = sample_lines;;) {
    const std::string_view lines = text.sample(count);
    TableSample sample = divide_top(lines, request, text.name());
    top = find_table_top(sample, request);
    const Body& body = sample.body;
    const std::size_t size = sample.records.size();
    if (text.has_paused()) {
      // Half a preamble can pass for a small table, so the model must see the same top.
      const LiveTop live = judge_live_top(lines, request);
      if (live.settled && !top.rival && record_at(sample, live.first_row) == top.first_row &&
          (!live.names || record_at(sample, *live.names) == top.names)) {
        return sample;
      }
      text.wait();
    } else {
      const bool mostly_preamble =
          2 * body.first > size || 4 * body.size < size || (body.all_cells == 1 && !request.labels);
      if (!mostly_preamble || count > sample_lines) return sample;
      count *= 10;
    }
  }
}

[[noreturn]] void ask_about(const SampleRecord& rival, const TableTop& top, const TextInput& text) {
  const std::uint64_t line = text.lines() + rival.end_line;
  const std::string skip = spelled("skip_rows", std::to_string(line));
  const std::string_view doubt =
      top.names ? "could be the names, or part of a preamble"
      : top.may_be_settings
          ? "has numbers far from those under it, so it could be settings or a row"
          : "has a label that never recurs, so it could be names or a row";
  throw InvalidInput(fmt::format("{}:{}: this line {}\n  hint: choose with {} or {}", text.name(),
                                 line, doubt,
                                 top.may_be_settings ? skip : spelled("header", "true"),
                                 top.names ? skip : spelled("header", "false")));
}

}  // namespace

TableLayout find_table_layout(TextInput& text, const SourceRequest& request) {
  TableTop top;
  TableSample sample =
      request.live ? take_live_sample(text, request, top) : take_sample(text, request, top);
  const Records records(sample.records);
  if (top.rival) ask_about(records[*top.rival], top, text);
  const Records rows = records.subspan(top.first_row);
  for (SampleRecord& row : std::span(sample.records).subspan(top.first_row)) {
    // A copy of the names says nothing about the rows.
    row.comment = row.comment || (top.names && row.source == records[*top.names].source);
  }
  Body body = sample.body;
  for (const SampleRecord& row : rows) {
    if (!row.comment && row.cells.size() <= body.all_cells)
      body.width = std::max(body.width, row.cells.size());
  }

  TableLayout table{
      .heading = {.source = text.name()}, .syntax = sample.syntax, .all_cells = body.all_cells};
  Heading& heading = table.heading;
  note_skipped(records.first(top.names.value_or(top.first_row)), "above the table", heading);
  if (top.names) {
    const SampleRecord& header = records[*top.names];
    note_skipped(records.first(top.first_row).subspan(*top.names + 1), "under the names", heading);
    name_columns(header, rows, body, request, heading);
    if (header.cells.size() > 1 && header.count(Kind::number) < header.cells.size())
      table.names_line = first_line_of(header);
    // Only delimiters at the end of the header or the first row make a margin. Without them, a
    // row that is wider than the names has too many cells.
    const bool row_fits = !rows.empty() && rows[0].cells.size() <= heading.columns();
    table.all_cells = std::max(header.fits(heading.columns()) ? header.all_cells : 0,
                               row_fits ? rows[0].all_cells : 0);
  } else {
    heading.names.resize(request.schema != nullptr ? width_for_model(rows, body.width, request)
                                                   : body.width);
  }
  if (heading.columns() > max_columns) {
    throw InvalidInput(
        fmt::format("{}: the table has more than the limit of {} columns\n"
                    "  hint: write one sample a line; for sparse data use the LIBSVM format",
                    text.name(), max_columns));
  }
  heading.types = find_types(rows, heading.columns());

  const DataOptions& options = request.options;
  if (heading.columns() > 1) require_clear_points(rows, sample.syntax.delimiter, request, text);
  table.style = find_style(rows, heading.columns(), sample.syntax.delimiter, request);
  if (table.style.thousands != 0)
    heading.separators = {sample.syntax.delimiter, table.style.thousands};
  table.spans_lines = std::ranges::any_of(rows, [](const SampleRecord& row) {
    return !row.broken && row.end_line > row.first_line + 1;
  });
  heading.decimal_commas = table.style.decimal == ',';
  heading.description = describe(table, top.names.has_value());
  if (!options.all_rows && !request.live && request.first_lines == 0) {
    for (const SampleRecord& record : records.first(top.first_row)) {
      if (record.source.starts_with('#')) table.comments.emplace_back(first_line_of(record));
    }
    table.bare_matrix = !top.names && request.schema == nullptr && options.labels.empty() &&
                        !request.labels && rows.size() > 1 &&
                        rows[0].end_line == rows[1].first_line &&
                        std::ranges::count(heading.types, ColumnType::text) == 0;
    if (table.bare_matrix) require_one_matrix(rows, !table.comments.empty(), text);
  }
  // Empty rows under the names are rows, and those under a title are not.
  if (top.first_row > 0 || table.bare_matrix) {
    text.skip_lines(top.names || rows.empty() ? records[top.first_row - 1].end_line
                                              : rows[0].first_line);
  }
  table.lines_above = text.lines();
  return table;
}

std::string explain_another_table(std::string_view what) {
  return fmt::format(
      "{} seems to start a second table\n"
      "  hint: keep one table in a file; if the rows belong together, use {}",
      what, spelled("all_rows", "true"));
}

std::optional<char> decimal_mark_in(std::string_view cell, char delimiter) {
  const auto place = std::ranges::find_if(cell, is_decimal_mark);
  if (place == cell.end()) return {};
  const char mark = *place;
  const bool doubtful =
      mark == (delimiter == ';' ? '.' : ',') && is_grouped(without_single_quotes(cell), mark);
  return doubtful ? std::nullopt : std::optional(mark);
}

}  // namespace fitlet::data
