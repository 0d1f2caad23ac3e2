#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/cells.hpp"
#include "data/readers/input.hpp"
#include "fitlet/data.hpp"

namespace fitlet::data {

/// A piece of this size, its cells and its rows fit in the L2 cache. Larger ones spill out of it,
/// and with smaller ones the threads spend their time taking turns.
inline constexpr std::size_t piece_bytes = std::size_t{1} << 16;

/// Some whole records of a file, first as bytes and then as cells. There may be none.
struct Piece {
  std::vector<char> storage;
  /// In `storage`, with Input::padding bytes after it.
  std::string_view bytes;
  /// The lines of text, or the rows of an array.
  std::uint64_t lines = 0;
  /// For an array, the rows before it.
  std::uint64_t first_row = 0;
  /// A line that passes the limit comes next.
  bool overlong = false;
  /// The file ends with this piece.
  bool last = false;
  /// A pipe has paused after it, so its rows should be answered before more is read.
  bool paused = false;
  /// For a table: the style of its numbers, as far as the rows up to here have shown it.
  NumberStyle style;
  Cells cells;
};

class CellSource;
struct TableLayout;

/// What the caller knows and wants of a file that it opens.
struct SourceRequest {
  /// Of the model that the rows are for, if there is one.
  const Schema* schema = nullptr;
  /// Never wait for more than one line.
  bool live = false;
  /// Hand on the rows of a pipe whenever it pauses.
  bool prompt = false;
  /// The file holds the targets of another.
  bool labels = false;
  /// That other writes its numbers with decimal commas, and does not part its cells with commas.
  /// Empty if nothing tells, as beside an array.
  std::optional<bool> beside_decimal_commas{};
  /// If not 0, text is taken to end after this many lines.
  std::size_t first_lines = 0;
  /// An earlier source of the same file, whose layout holds.
  const CellSource* surveyed = nullptr;
  DataOptions options{};

  /// Those of the model's training table, unless the options say how numbers are written.
  [[nodiscard]] std::optional<Separators> trained_separators() const {
    if (schema == nullptr || options.thousands || options.decimal) return {};
    return schema->separators;
  }
  /// The options to find the delimiter by.
  [[nodiscard]] DataOptions dividing_options() const {
    DataOptions result = options;
    if (schema != nullptr && schema->lone_decimal_commas && !options.thousands)
      result.decimal = options.decimal.value_or(',');
    // This makes numbers of cells such as 1.234,5. Between several inputs, a comma is a delimiter.
    if (const auto trained = trained_separators()) {
      const bool lone = std::ranges::count_if(schema->columns, &Column::is_input) == 1;
      if (lone || trained->thousands != ',') result.thousands = trained->thousands;
      result.decimal = result.decimal.value_or('.');
    }
    return result;
  }
};

/// The rows of a file of some format, as cells. Each piece is cut, parsed and placed. The first and
/// the last step take the pieces in order; different steps may run at the same time.
class CellSource {
 public:
  virtual ~CellSource() = default;

  [[nodiscard]] const Heading& heading() const { return heading_; }
  /// Null unless the rows are those of a text table.
  [[nodiscard]] virtual const TableLayout* table() const { return nullptr; }

  /// Says, before the first piece and maybe between later ones, what to keep of each column. A row
  /// may leave out the columns in `optional`, all together.
  virtual void select(std::vector<CellUse> uses, const std::vector<std::size_t>& /*optional*/) {
    uses_ = std::move(uses);
  }

  /// Takes the next bytes.
  virtual void cut(Piece& piece) = 0;
  /// Adds the rows to the cells, which are empty and may have further columns.
  virtual void parse(Piece& piece) const = 0;
  /// Does what needs the pieces before.
  virtual void place(Piece& /*piece*/) {}

  /// About how much of the file has been read; NaN if that is not known.
  [[nodiscard]] virtual double share_read() const = 0;

 protected:
  Heading heading_;
  std::vector<CellUse> uses_;
};

/// Whether a header is that of a table whose first column names the rows, as R and pandas write it.
[[nodiscard]] inline bool marks_row_names(const std::vector<std::string>& names) {
  return names.size() > 1 && !names[1].empty() && (names[0].empty() || names[0] == "Unnamed: 0");
}

/// Recognises the format by the file's content.
[[nodiscard]] std::unique_ptr<CellSource> open_source(platform::InputFile& file,
                                                      const SourceRequest& request);

/// The rows of `data`, with those of `labels` as further columns. Unless `data` is `whole`, labels
/// may be left over.
[[nodiscard]] std::unique_ptr<CellSource> join_labels(std::unique_ptr<CellSource> data,
                                                      std::unique_ptr<CellSource> labels,
                                                      bool whole);

}  // namespace fitlet::data
