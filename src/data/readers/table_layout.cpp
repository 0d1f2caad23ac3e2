#include "data/readers/table_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <span>

#include "data/columns.hpp"
#include "data/limits.hpp"
#include "data/readers/table_header.hpp"
#include "data/readers/table_sample.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::data {
namespace {

using Kind = SampleCell::Kind;
using Records = std::span<const SampleRecord>;

/// Such as 1,234, which may be above a thousand or below two.
bool may_group_thousands(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t comma = number.find(',');
  return comma >= 1 && comma <= 3 && number.size() == comma + 4 && number[0] != '0';
}

/// Nothing if no number has a mark, or each could be a thousands separator.
std::optional<char> find_decimal(Records rows, char delimiter) {
  std::size_t points = 0;
  std::size_t commas = 0;
  bool sure = delimiter == ';';
  for (const SampleRecord& row : rows) {
    for (const SampleCell& cell : row.cells) {
      if (row.comment || cell.kind != Kind::number) continue;
      if (cell.text.find('.') != std::string::npos) ++points;
      if (cell.text.find(',') == std::string::npos) continue;
      sure = sure || !may_group_thousands(cell.text);
      ++commas;
    }
  }
  if (commas > points && sure) return ',';
  return points > 0 ? std::optional('.') : std::nullopt;
}

void refuse_commas(Records rows, const Heading& heading, std::uint64_t lines_before) {
  for (const SampleRecord& row : rows) {
    for (const SampleCell& cell : row.cells) {
      if (row.comment || cell.kind != Kind::number || cell.text.find(',') == std::string::npos)
        continue;
      throw InvalidInput(fmt::format(
          "{}: {} may have a decimal comma or a thousands separator\n"
          "  hint: use --decimal ',' for the first, and remove the separators for the second",
          heading.place(lines_before + row.first_line + 1), quote(cell.text)));
    }
  }
}

/// R leaves the column of row names out of the header. They are distinct, which tells them from the
/// first cells of rows that are one too long.
bool starts_with_row_names(Records rows) {
  std::set<std::string_view> names;
  bool like_names = true;
  double previous = 0.0;
  for (const SampleRecord& row : rows) {
    const SampleCell& cell = row.cells.front();
    if (!names.insert(cell.text).second) return false;
    const double number = to_number(cell.text);
    like_names = like_names && (cell.quoted || cell.kind == Kind::text || number == previous + 1);
    previous = number;
  }
  return like_names || rows.size() >= 20;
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

std::string describe(const TableLayout& table, bool header) {
  const char delimiter = table.syntax.delimiter;
  const std::string name = delimiter == ','    ? "comma"
                           : delimiter == ';'  ? "semicolon"
                           : delimiter == '\t' ? "tab"
                           : delimiter == ' '  ? "space"
                                               : std::string(1, delimiter);
  return fmt::format("{}-separated table {} a header{}", name, header ? "with" : "without",
                     table.decimal == ',' ? ", with decimal commas" : "");
}

}  // namespace

TableLayout find_table_layout(std::string_view text, const std::string& name,
                              std::uint64_t lines_before, const SourceRequest& request) {
  const DataOptions& options = request.options;
  const TableSample sample = divide_sample(text, options.delimiter, !request.live);
  if (sample.width > max_columns) {
    throw InvalidInput(
        fmt::format("{}: the table has more than the limit of {} columns\n"
                    "  hint: write one sample a line; for sparse data use the LIBSVM format",
                    name, max_columns));
  }
  const TableTop top = find_table_top(sample, request);
  const Records rows =
      Records(sample.records)
          .subspan(top.first_record +
                   (top.header && top.first_record < sample.records.size() ? 1 : 0));

  TableLayout table{.layout = {}, .syntax = sample.syntax};
  Heading& heading = table.layout.heading;
  heading.source = name;
  if (const std::size_t above = sample.records.size() - rows.size(); above > 0) {
    table.top_bytes = sample.records[above - 1].end_byte;
    table.top_lines = sample.records[above - 1].end_line;
  }
  if (top.first_record > 0) {
    table.layout.notes.push_back(fmt::format("skipped {} above the table, from {}",
                                             counted(top.first_record, "line"),
                                             quote(sample.records.front().cells.back().text)));
  }

  const bool header = top.header && top.first_record < sample.records.size();
  if (header) {
    const SampleRecord& names = sample.records[top.first_record];
    if (!rows.empty() && names.cells.size() + 1 == sample.width &&
        names.all_cells < rows.front().all_cells && starts_with_row_names(rows)) {
      heading.names.emplace_back();
    }
    for (const SampleCell& cell : names.cells) heading.names.push_back(cell.text);
    if (names.fits(sample.width)) heading.names.resize(sample.width);
    heading.row_names = heading.columns() > 1 && !heading.names[1].empty() &&
                        (heading.names[0].empty() || heading.names[0] == "Unnamed: 0");
  } else {
    heading.names.resize(request.schema != nullptr ? width_for_model(rows, sample.width, request)
                                                   : sample.width);
  }

  for (std::size_t column = 0; column < heading.columns(); ++column) {
    const auto has_text = [&](const SampleRecord& row) {
      return !row.comment && column < row.cells.size() && row.cells[column].kind == Kind::text;
    };
    if (std::ranges::any_of(rows, has_text)) heading.text_columns.push_back(column);
  }
  const std::optional<char> decimal =
      options.decimal ? options.decimal : find_decimal(rows, sample.syntax.delimiter);
  if (!decimal && !request.live) refuse_commas(rows, heading, lines_before);
  table.decimal = decimal.value_or('.');
  table.decimal_open = !decimal && sample.syntax.delimiter != ',';
  table.spans_lines = std::ranges::any_of(rows, [](const SampleRecord& row) {
    return !row.broken && !row.comment && row.end_line > row.first_line + 1;
  });
  table.layout.description = describe(table, header);
  return table;
}

void settle_decimal(TableLayout& table, std::string_view rows) {
  if (rows.find('.') == std::string_view::npos && rows.find(',') == std::string_view::npos) return;
  const auto [delimiter, multiline] = table.syntax;
  const auto decimal = find_decimal(divide_sample(rows, delimiter, multiline).records, delimiter);
  table.decimal = decimal.value_or('.');
  table.decimal_open = !decimal;
}

bool may_lack_row_names(const TableLayout& table, const Schema& schema) {
  return table.top_lines > 0 && table.layout.heading.columns() + 1 == schema.columns.size() &&
         schema.has_names() && schema.columns.front().name.empty();
}

void settle_row_names(TableLayout& table, std::string_view first_row) {
  Heading& heading = table.layout.heading;
  if (divide_sample(first_row, table.syntax.delimiter, false).width != heading.columns() + 1)
    return;
  heading.names.emplace(heading.names.begin());
  heading.row_names = true;
}

}  // namespace fitlet::data
