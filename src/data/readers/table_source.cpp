#include "data/readers/table_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "data/readers/plain_rows.hpp"
#include "data/readers/table_layout.hpp"
#include "data/readers/table_syntax.hpp"
#include "data/text.hpp"

namespace fitlet::data {
namespace {

using data::no_number;

class TableSource final : public TextSource {
 public:
  TableSource(TextInput text, const SourceRequest& request)
      : TextSource(std::move(text)), live_(request.live) {
    if (request.surveyed != nullptr) {
      table_ = *request.surveyed->table();
      // Otherwise a stray quote would hold back the rows after it.
      table_.syntax.multiline = table_.spans_lines;
      text_.skip_lines(table_.top_lines);
    } else {
      const std::string_view sample = text_.sample();
      table_ = find_table_layout(sample, text_.name(), text_.lines(), request);
      text_.consume(table_.top_bytes, table_.top_lines);
      if (live_ && may_lack_row_names(table_, *request.schema))
        settle_row_names(table_, text_.sample());
    }
    layout_ = table_.layout;
  }

  [[nodiscard]] const TableLayout* table() const override { return &table_; }

  void cut(Piece& piece) override {
    TextSource::cut(piece);
    // A live table has one piece in hand at a time.
    if (live_ && table_.decimal_open) settle_decimal(table_, piece.bytes);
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
    /// The cells up to the last that is not empty.
    std::size_t filled = 0;
    bool broken = false;
  };

  [[nodiscard]] std::size_t whole_records(std::string_view text) const override {
    return table_.syntax.whole_records(text);
  }

  void parse(Piece& piece) const override {
    const std::size_t width = uses_.size();
    Cells& cells = piece.cells;
    CellCursor cursor(piece.bytes, table_.syntax);
    PlainRows plain(piece.bytes, table_.syntax, table_.decimal, uses_);
    for (plain.read(cursor, cells); !cursor.at_end(); plain.read(cursor, cells)) {
      const char* const start = cursor.position();
      const std::uint64_t line = cursor.lines() + 1;
      double* const numbers = cells.begin_row();
      Record record = read_record(cursor, all_columns_, numbers, cells);
      const bool shortened = record.cells < width && record.cells == required_columns_.size();
      if (shortened) {
        std::fill_n(numbers, width, no_number);
        CellCursor again({start, cursor.position()}, table_.syntax);
        record = read_record(again, required_columns_, numbers, cells);
      }
      const bool fits =
          !record.broken && record.filled <= width && (record.cells >= width || shortened);
      if (record.filled == 0 || is_remark({start, cursor.position()}, fits)) {
        cells.comment_lines += *start == '#' ? 1 : 0;
        continue;
      }
      if (fits) {
        cells.end_row(line);
      } else {
        cells.reject_row(line, explain(record));
      }
    }
    piece.lines = cursor.lines();
  }

  /// A comment, or the fence that a table from a web page comes in. A row too may start with #.
  [[nodiscard]] static bool is_remark(std::string_view line, bool fits) {
    if (fits) return line.starts_with("# ");
    return line.starts_with('#') || line.starts_with("```");
  }

  Record read_record(CellCursor& cursor, const std::vector<std::size_t>& columns, double* numbers,
                     Cells& cells) const {
    Record record;
    do {
      const std::string_view text = cursor.take_cell();
      record.broken = record.broken || cursor.was_broken();
      if (record.cells < columns.size()) {
        const std::size_t column = columns[record.cells];
        numbers[column] = cells.store(text, column, uses_[column], table_.decimal);
      }
      ++record.cells;
      if (!text.empty()) record.filled = record.cells;
    } while (cursor.next_cell());
    return record;
  }

  [[nodiscard]] std::string explain(const Record& record) const {
    if (record.broken) return "a quote is not closed\n  hint: write a quote inside a cell as \"\"";
    const bool too_many = record.filled > uses_.size();
    return fmt::format(
        "found {}, expected {}\n  hint: {}; skip lines above the table with --skip-rows",
        counted(too_many ? record.filled : record.cells, "cell"), uses_.size(),
        !too_many                        ? "leave a missing cell empty, or write NA"
        : table_.syntax.delimiter == ',' ? "a cell with a comma, even a decimal comma, needs quotes"
                                         : "a cell with the delimiter in it needs quotes");
  }

  bool live_;
  TableLayout table_;
  std::vector<CellUse> uses_;
  std::vector<std::size_t> all_columns_;
  std::vector<std::size_t> required_columns_;
};

}  // namespace

std::unique_ptr<Source> open_table(TextInput text, const SourceRequest& request) {
  return std::make_unique<TableSource>(std::move(text), request);
}

}  // namespace fitlet::data
