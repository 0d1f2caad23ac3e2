#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

struct ArrowArrayStream;

namespace fitlet {

namespace data {
struct Frame;
}

/// The values of one column, evenly spaced in memory. They need not be aligned.
struct ColumnView {
  /// Arrow's format string for a number, a date or a time, such as "g" for float64, or "?" for a
  /// byte that is 0 for false, 1 for true, and negative for a gap. A NaN is a gap too, and so is a
  /// time of INT64_MIN.
  std::string_view format;
  const void* values = nullptr;
  std::size_t rows = 0;
  /// In bytes.
  std::ptrdiff_t stride = 0;
  /// If not null, it is kept for as long as the values are needed.
  std::shared_ptr<const void> owner{};
};

/// A view of named, typed columns in memory. It is read as a CSV file of the same values would be:
/// the text "12" is a number, "NA" is a gap, true and false are two categories, and dates are left
/// out. Numbers in a dictionary column are categories.
///
/// The names may all be empty. Adding a column of another length than the first throws
/// InvalidInput. So does reading a column of a type that has no place in a CSV file, such as a
/// list, unless it is ignored. Messages count the rows from 1.
class Table {
 public:
  /// `name` is what messages call it.
  explicit Table(std::string name = "table");

  /// Takes over a stream of record batches. It can be read only once, on the calling thread, and a
  /// batch is released as soon as its rows are taken. Where scan_training_data() may need a second
  /// pass it keeps the cells in a temporary file.
  [[nodiscard]] static Table from_stream(ArrowArrayStream& stream, std::string name = "table");

  /// Takes over a stream and holds all its batches, without a copy. A stream of record batches
  /// adds their columns, and any other adds one column called `name`.
  Table& add_arrow(ArrowArrayStream& stream, const std::string& name = {});

  /// These view the values, which must outlive the table.
  Table& add(std::string name, const ColumnView& values);
  Table& add(std::string name, std::span<const double> numbers);
  Table& add(std::string name, std::span<const std::string> texts);

  /// Each of `codes` is a place in `texts`, or negative for a gap. If `categorical`, the column is
  /// categories even if the texts are numbers.
  Table& add_coded(std::string name, const ColumnView& codes, std::vector<std::string> texts,
                   bool categorical);
  /// A column that it is an error to read. `type` says what it holds, for the message.
  Table& add_unreadable(std::string name, std::size_t rows, std::string type);

  /// Makes the columns of `targets`, which is no stream, the targets of these rows.
  Table& set_targets(const Table& targets);
  /// Gives each row a weight. Unlike DataOptions::weight, it leaves no column in the schema.
  Table& set_weights(const ColumnView& weights);

  [[nodiscard]] const std::string& name() const;
  /// Without those of set_targets().
  [[nodiscard]] std::vector<std::string> column_names() const;
  /// Not known for a stream.
  [[nodiscard]] std::optional<std::size_t> rows() const;

  /// For the library's readers.
  [[nodiscard]] const data::Frame& frame() const { return *frame_; }

 private:
  data::Frame& own_frame();

  std::shared_ptr<data::Frame> frame_;
};

/// Where rows come from: a file, standard input for the path "-", or a table.
class DataInput {
 public:
  template <std::convertible_to<std::filesystem::path> Path>
  DataInput(const Path& path) : path_(path) {}
  DataInput(Table table) : table_(std::move(table)) {}

  /// Empty for a table.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Null for a file.
  [[nodiscard]] const Table* table() const { return table_ ? &*table_ : nullptr; }
  /// For messages.
  [[nodiscard]] std::string name() const { return table_ ? table_->name() : path_.string(); }

 private:
  std::filesystem::path path_;
  std::optional<Table> table_;
};

}  // namespace fitlet
