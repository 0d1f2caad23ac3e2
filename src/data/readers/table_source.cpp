#include "data/readers/table_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/columns.hpp"
#include "data/readers/plain_rows.hpp"
#include "data/readers/second_header.hpp"
#include "data/readers/table_layout.hpp"
#include "data/readers/table_syntax.hpp"
#include "data/text.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

/// What a comment says before its value: "# name" of "# name: X".
std::string_view key_of(std::string_view comment) {
  return trimmed(comment.substr(0, comment.find_first_of(":=0123456789\r\n")));
}

/// Rows without names have the training table's columns.
std::vector<std::string> names_of_columns(const Heading& heading, const Schema* schema) {
  const bool by_place = schema != nullptr && heading.columns() == schema->columns.size() &&
                        std::ranges::all_of(heading.names, &std::string::empty);
  return by_place ? heading_of(*schema).names : heading.names;
}

class TableSource final : public TextSource {
 public:
  TableSource(TextInput text, const SourceRequest& request)
      : TextSource(std::move(text)),
        table_(request.surveyed != nullptr ? *request.surveyed->table()
                                           : find_table_layout(text_, request)),
        // Where each row has its line of output or its label, an empty one must keep its place.
        keeps_empty_rows_(request.schema != nullptr || request.labels ||
                          !request.options.labels.empty()),
        keeps_blank_lines_(request.schema != nullptr && !request.live &&
                           table_.heading.columns() == 1),
        all_rows_(request.options.all_rows),
        live_(request.live),
        second_header_(names_of_columns(table_.heading, request.schema), table_.syntax.delimiter) {
    if (request.surveyed != nullptr) {
      // Otherwise a stray quote would hold back the rows after it.
      table_.syntax.multiline = table_.spans_lines;
      text_.skip_lines(table_.lines_above - text_.lines());
    }
    heading_ = table_.heading;
  }

  [[nodiscard]] const TableLayout* table() const override { return &table_; }

  /// Empty rows wait for the row that follows them, since those at the end are none.
  void cut(Piece& piece) override {
    const bool empty_rows_matter = keeps_empty_rows_ || table_.bare_matrix;
    text_.cut(piece, [&](std::string_view text) {
      if (empty_rows_matter && !text_.input().ended()) text = without_empty_end(text);
      return settle_decimal(text.substr(0, table_.syntax.whole_records(text)));
    });
    if (piece.last && without_empty_end(piece.bytes).size() < piece.bytes.size()) {
      piece.bytes = without_empty_end(piece.bytes);
      piece.cells.cut_off = false;
    }
    piece.style = table_.style;
  }

  void select(std::vector<CellUse> uses, const std::vector<std::size_t>& optional) override {
    uses_ = std::move(uses);
    all_columns_.resize(uses_.size());
    std::iota(all_columns_.begin(), all_columns_.end(), 0);
    required_columns_ = all_columns_;
    for (const std::size_t column : optional) std::erase(required_columns_, column);
  }

 private:
  struct Record {
    std::size_t cells = 0;
    /// The cells up to the last that is not empty, and those before the first.
    std::size_t filled = 0;
    std::size_t first_filled = SIZE_MAX;
    bool quoted = false;
    bool broken = false;
  };

  /// The whole lines of `text`, up to the last that has more than delimiters and empty cells.
  [[nodiscard]] std::string_view without_empty_end(std::string_view text) const {
    text = text.substr(0, whole_lines(text));
    std::string_view filled = text;
    const auto is_gap = [&](char c) {
      return table_.syntax.ends_cell(c) || is_blank(c) || c == ',' || c == ';';
    };
    while (!filled.empty() && is_gap(filled.back())) {
      filled.remove_suffix(1);
      if (filled.ends_with("\"\"")) filled.remove_suffix(2);
    }
    std::string_view rest = text.substr(filled.size());
    if (!filled.empty()) take_line(rest);
    return text.substr(0, text.size() - rest.size());
  }

  /// While the decimal mark is unknown, takes it from the first number that shows it. Returns how
  /// many bytes of `records` may go into one piece: that number starts a new one, so that the rows
  /// above it are read alike however the text arrives.
  std::size_t settle_decimal(std::string_view records) {
    const TableSyntax& syntax = table_.syntax;
    const auto ends_cell = [&](char c) { return syntax.ends_cell(c) || c == '"'; };
    if (table_.style.decimal != NumberStyle::unknown ||
        std::min(records.find('.'), records.find(',')) == records.npos) {
      return records.size();
    }
    for (auto mark = records.begin();
         (mark = std::find_if(mark, records.end(), is_decimal_mark)) != records.end();) {
      const auto first =
          std::find_if(std::reverse_iterator(mark), records.rend(), ends_cell).base();
      mark = std::find_if(mark + 1, records.end(), ends_cell);
      const std::string_view cell = trimmed({first, mark});
      const std::optional<char> shown = decimal_mark_in(cell, syntax.delimiter);
      if (!shown || std::isnan(number_in_any_style(cell))) continue;
      const std::string_view before(records.begin(), first);
      if (records[whole_lines(before)] == '#') {
        mark = std::find_if(mark, records.end(), is_line_end);
        continue;
      }
      if (const std::size_t above = syntax.whole_records(before); above > 0) return above;
      table_.style.decimal = *shown;
      break;
    }
    return records.size();
  }

  void parse(Piece& piece) const override {
    const std::size_t width = uses_.size();
    Cells& cells = piece.cells;
    // Elsewhere such a line fails as a row, but a live feed would go on past a bad row.
    const std::string_view bytes = live_ ? second_header_.rows_above(piece.bytes) : piece.bytes;
    CellCursor cursor(bytes, table_.syntax);
    PlainRows plain(bytes, table_.syntax, piece.style, uses_, table_.names_line);
    // The latest run of blank lines.
    std::uint64_t blank_lines = 0;
    std::uint64_t last_blank_line = 0;
    for (plain.read(cursor, cells); !cursor.at_end(); plain.read(cursor, cells)) {
      const char* const start = cursor.position();
      const std::uint64_t line = cursor.lines() + 1;
      double* const numbers = cells.begin_row();
      Record record = read_record(cursor, all_columns_, piece.style, numbers, cells);
      const std::string_view text(start, cursor.position());
      const bool shortened = record.cells < width && record.cells == required_columns_.size();
      if (shortened) {
        std::fill_n(numbers, width, no_number);
        CellCursor again(text, table_.syntax);
        record = read_record(again, required_columns_, piece.style, numbers, cells);
      }
      const bool joined = cursor.lines() > line && table_.syntax.joins_rows(text, record.cells);
      const bool has_margin = record.filled > width && record.cells == table_.all_cells;
      const bool fits = !record.broken && !joined && (record.filled <= width || has_margin) &&
                        (record.cells >= width || shortened);
      if (record.filled == 0 || (has_margin && record.first_filled >= width)) {
        // Two carriage returns in a row are one line end that was converted twice.
        const bool blank_counts =
            keeps_blank_lines_ && (start == piece.bytes.data() || start[-1] != '\r');
        if (keeps_empty_rows_ && (record.cells > 1 || record.quoted || blank_counts)) {
          std::fill_n(numbers, width, no_number);
          cells.end_row(line);
        }
        blank_lines = line == last_blank_line + 1 ? blank_lines + 1 : 1;
        last_blank_line = record.cells == 1 ? line : 0;
        const char* const next = cursor.position();
        if (table_.bare_matrix && last_blank_line > 0 && blank_lines > 1 && !cursor.at_end() &&
            !is_line_end(*next) && *next != '#') {
          cells.reject_row(line + 1, explain_another_table("this row, under blank lines,"));
        }
      } else if (is_remark(text, fits)) {
        cells.comment_lines += *start == '#' ? 1 : 0;
        if (fits && width > 1 && heading_.type(0) == ColumnType::text && cells.commented_row == 0)
          cells.commented_row = line;
        std::string_view rest = text;
        if (const std::string_view comment = take_line(rest); starts_another_table(comment))
          cells.reject_row(line, explain_another_table(quote(comment)));
        if (second_header_.is(text)) cells.reject_row(line, std::string(SecondHeader::fault));
      } else if (std::string_view rest = text; take_line(rest) == table_.names_line) {
        if (!all_rows_) cells.reject_row(line, explain_another_table("this copy of the names"));
      } else if (fits) {
        cells.rows_with_margin += has_margin ? 1 : 0;
        cells.end_row(line);
      } else {
        cells.reject_row(line, explain(record, joined ? cursor.lines() - line : 0));
      }
    }
    piece.lines = cursor.lines();
    if (bytes.size() == piece.bytes.size()) return;
    cells.reject_row(++piece.lines, std::string(SecondHeader::fault));
    cells.ends_early = true;
  }

  /// Whether a comment gives another value to a key of those above the table, as Octave does for
  /// each matrix that it saves.
  [[nodiscard]] bool starts_another_table(std::string_view comment) const {
    const std::string_view key = key_of(comment);
    return std::ranges::any_of(key, is_letter) &&
           std::ranges::count(table_.comments, key, key_of) > 0 &&
           std::ranges::count(table_.comments, comment) == 0;
  }

  /// A comment, or the fence that a table from a web page comes in. A row too may start with #.
  [[nodiscard]] static bool is_remark(std::string_view line, bool fits) {
    if (fits) return line.starts_with("# ");
    return line.starts_with('#') || line.starts_with("```");
  }

  Record read_record(CellCursor& cursor, const std::vector<std::size_t>& columns, NumberStyle style,
                     double* numbers, Cells& cells) const {
    Record record;
    do {
      const std::string_view text = cursor.take_cell();
      record.broken = record.broken || cursor.was_broken();
      if (record.cells < columns.size()) {
        const std::size_t column = columns[record.cells];
        numbers[column] = cells.store(text, column, uses_[column], style, cursor.was_quoted());
      }
      record.quoted = cursor.was_quoted();
      if (!text.empty()) record.first_filled = std::min(record.first_filled, record.cells);
      ++record.cells;
      if (!text.empty()) record.filled = record.cells;
    } while (cursor.next_cell());
    return record;
  }

  [[nodiscard]] std::string explain(const Record& record, std::uint64_t joined_rows) const {
    if (joined_rows > 0) {
      return fmt::format(
          "a quote is not closed on this line, and swallows {}\n"
          "  hint: remove it, or write a cell that is one quote as \"\"\"\"",
          counted(joined_rows, "more row"));
    }
    if (record.broken) return "a quote is not closed\n  hint: write a quote inside a cell as \"\"";
    const bool too_many = record.filled > uses_.size();
    return fmt::format("found {}, expected {}\n  hint: {}; skip lines above the table with {}",
                       counted(too_many ? record.filled : record.cells, "cell"), uses_.size(),
                       !too_many ? "leave a missing cell empty, or write NA"
                       : table_.syntax.delimiter == ','
                           ? "a cell with a comma, even a decimal comma, needs quotes"
                           : "a cell with the delimiter in it needs quotes",
                       spelled("skip_rows"));
  }

  TableLayout table_;
  bool keeps_empty_rows_;
  /// In a table of one column, a blank line is an empty row.
  bool keeps_blank_lines_;
  bool all_rows_;
  bool live_;
  SecondHeader second_header_;
  std::vector<std::size_t> all_columns_;
  std::vector<std::size_t> required_columns_;
};

}  // namespace

std::unique_ptr<CellSource> open_table(TextInput text, const SourceRequest& request) {
  return std::make_unique<TableSource>(std::move(text), request);
}

}  // namespace fitlet::data
