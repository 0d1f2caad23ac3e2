#include "data/readers/table_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "data/columns.hpp"
#include "data/limits.hpp"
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

/// The mark that most numbers show. If none does, 1.278 is a fraction only in a column that has no
/// whole numbers; elsewhere the mark stays unknown, and reading such a cell asks for it.
char find_decimal(Records rows, std::size_t width, char delimiter) {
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
    const std::size_t points =
        count_in(rows, column, [](const SampleCell& cell) { return cell.has_mark(); });
    if (points > 0 && points < count_in(rows, column, is_number)) return NumberStyle::unknown;
    shown = shown || points > 0;
  }
  return shown ? '.' : NumberStyle::unknown;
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
  const Schema* const schema = request.schema;
  const bool lacks_row_names =
      !rows.empty() && names.size() + 1 == body.width && header.all_cells < body.all_cells &&
      (request.live ? schema->has_names() && schema->columns[0].name.empty()
                    : starts_with_row_names(rows));
  if (lacks_row_names) names.emplace(names.begin());
  heading.row_names =
      names.size() > 1 && !names[1].empty() && (names[0].empty() || names[0] == "Unnamed: 0");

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

void note_skipped(Records records, std::string_view what, Heading& heading) {
  if (records.empty()) return;
  std::string_view source = records.front().source;
  heading.notes.push_back(fmt::format("skipped {} {}, from {}", counted(records.size(), "line"),
                                      what, quote(trimmed(take_line(source)))));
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

/// Whether the sample ends before it shows whether its first rows are settings.
/// Under the names, only dates can show it, and a model leaves those out.
bool ends_in_doubt(const TableSample& sample, const TableTop& top, const SourceRequest& request) {
  const Records rows = Records(sample.records).subspan(top.first_row);
  const auto in_doubt = [&](const SampleRecord& row) {
    return may_be_setting(row, sample, request);
  };
  return !rows.empty() && rows.size() < most_lines_from_names &&
         std::ranges::all_of(rows, in_doubt) &&
         (request.schema->columns[0].role == ColumnRole::unused ||
          (!top.names && request.schema->has_names()));
}

/// Whether a pipe that has paused has shown enough for its first row to be answered.
bool shows_a_row(const TableSample& sample, const TableTop& top, const SourceRequest& request) {
  if (top.first_row >= sample.records.size() || ends_in_doubt(sample, top, request)) return false;
  const SampleRecord& last = sample.records.back();
  // Half a preamble can pass for a small table, with names or a first row that are not the model's.
  // It is believed once this many rows have followed. With fewer, the preamble outweighs the true
  // body; with more, a pipe that really has the wrong columns waits long for its error.
  constexpr std::size_t rows_past_doubt = 10;
  const bool foreign_names =
      top.names && request.schema->has_names() &&
      TablePattern(sample, request).count_known_names(sample.records[*top.names]) == 0;
  const Records rows = Records(sample.records).subspan(top.first_row);
  const auto is_row = [&](const SampleRecord& row) { return !is_banner(row.source, request); };
  if (foreign_names || !is_row(rows.front()))
    return rows.size() >= rows_past_doubt &&
           std::ranges::all_of(rows.last(rows_past_doubt), is_row);
  if (!top.names || !request.schema->has_names()) return !is_banner(last.source, request);
  // Under the model's names, a line of texts alone may yet prove to give units.
  SourceRequest at_once = request;
  at_once.live = true;
  const SampleRecord& names = sample.records[*top.names];
  const TableSample rest = divide_sample(
      {&names.source.front(), std::to_address(last.source.end())}, request.options, false);
  const TableTop known = find_table_top(rest, at_once);
  return known.names ? known.first_row < rest.records.size() : !is_banner(last.source, request);
}

/// Takes as few lines as show where the rows begin.
TableSample take_sample(TextInput& text, const SourceRequest& request, TableTop& top) {
  DataOptions options = request.options;
  for (std::size_t lines = request.live ? 1 : sample_lines;;) {
    TableSample sample = divide_sample(text.sample(lines), options, !request.live);
    top = find_table_top(sample, request);
    const Body& body = sample.body;
    const std::size_t size = sample.records.size();
    if (request.live && top.names && size == lines && ends_in_doubt(sample, top, request)) {
      options.delimiter = sample.syntax.delimiter;
      ++lines;
      continue;
    }
    if (request.live && top.first_row < size) {
      const SampleRecord& row = sample.records[top.first_row];
      sample.body = {top.first_row, 1, row.cells.size(), row.all_cells};
      return sample;
    }
    if (request.live) {
      if (!top.names || ++lines > most_lines_from_names) return sample;
      options.delimiter = sample.syntax.delimiter;
    } else if (text.has_paused()) {
      if (shows_a_row(sample, top, request)) return sample;
      text.wait();
    } else {
      const bool mostly_preamble =
          2 * body.first > size || 4 * body.size < size || (body.all_cells == 1 && !request.labels);
      if (!mostly_preamble || lines > sample_lines) return sample;
      lines *= 10;
    }
  }
}

}  // namespace

std::size_t count_banners(TextInput& text, const SourceRequest& request) {
  std::size_t banners = 0;
  bool foreign_names = false;
  for (std::size_t above = 0, seen = 0; above < most_lines_from_names; ++above) {
    const std::string_view line = text.sample(above + 1).substr(seen);
    seen += line.size();
    const TableSample sample = divide_sample(line, request.options, false);
    if (sample.records.empty()) return above == 0 && !line.empty() ? 1 : banners;
    const SampleRecord& record = sample.records[0];
    if (is_banner(line, request)) {
      if (above > 0) continue;
      // Rows under names that are not the model's may be a small table in the preamble.
      foreign_names = request.schema->has_names() && !record.comment &&
                      record.count(Kind::text) == request.schema->columns.size();
      if (!foreign_names) return 1;
      banners = 1;
      continue;
    }
    const TableTop top = find_table_top(sample, request);
    if (top.names) return above;
    if (is_date(record.cells[0].text)) return foreign_names ? banners : above;
    if (!foreign_names && !ends_in_doubt(sample, top, request)) break;
  }
  return banners;
}

TableLayout find_table_layout(TextInput& text, const SourceRequest& request) {
  TableTop top;
  const TableSample sample = take_sample(text, request, top);
  const Records records(sample.records);
  const Records rows = records.subspan(top.first_row);
  Body body = sample.body;
  for (const SampleRecord& row : rows) {
    if (!row.comment && row.cells.size() <= body.all_cells)
      body.width = std::max(body.width, row.cells.size());
  }

  TableLayout table{
      .heading = {.source = text.name()}, .syntax = sample.syntax, .all_cells = body.all_cells};
  Heading& heading = table.heading;
  if (top.doubtful) {
    throw InvalidInput(
        fmt::format("{}: this line has a label that never recurs, so it could be names or a row\n"
                    "  hint: choose with {} or {}",
                    heading.place(text.lines() + rows[0].first_line + 1), spelled("header", "true"),
                    spelled("header", "false")));
  }
  note_skipped(records.first(top.names.value_or(top.first_row)), "above the table", heading);
  if (top.names) {
    const SampleRecord& header = records[*top.names];
    note_skipped(records.first(top.first_row).subspan(*top.names + 1), "under the names", heading);
    name_columns(header, rows, body, request, heading);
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
  table.style.thousands = options.thousands.value_or(0);
  table.style.decimal = options.decimal            ? *options.decimal
                        : options.thousands == '.' ? ','
                        : options.thousands == ','
                            ? '.'
                            : find_decimal(rows, heading.columns(), sample.syntax.delimiter);
  table.spans_lines = std::ranges::any_of(rows, [](const SampleRecord& row) {
    return !row.broken && row.end_line > row.first_line + 1;
  });
  heading.description = describe(table, top.names.has_value());
  for (const SampleRecord& record : records.first(top.first_row)) {
    std::string_view source = record.source;
    if (source.starts_with('#')) table.comments.emplace_back(take_line(source));
  }
  // Empty rows under the names are rows, and those under a title are not.
  if (top.first_row > 0) {
    text.skip_lines(top.names || rows.empty() ? records[top.first_row - 1].end_line
                                              : rows[0].first_line);
  }
  table.lines_above = text.lines();
  return table;
}

std::optional<char> decimal_mark_in(std::string_view cell, char delimiter) {
  const auto place = std::ranges::find_if(cell, [](char c) { return c == '.' || c == ','; });
  if (place == cell.end()) return {};
  const char mark = *place;
  const bool doubtful =
      mark == (delimiter == ';' ? '.' : ',') && is_grouped(without_single_quotes(cell), mark);
  return doubtful ? std::nullopt : std::optional(mark);
}

}  // namespace fitlet::data
