#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitlet/rows.hpp"
#include "fitlet/schema.hpp"
#include "fitlet/table.hpp"
#include "fitlet/time_text.hpp"

// Reads CSV and other text tables, ARFF, LIBSVM, IDX and .npy, gzipped or not, and tables in
// memory. Everything here throws InvalidInput for bad data, with its place, and FileError.

namespace fitlet {

enum class DataFormat : std::uint8_t { table, libsvm, idx, npy, arff };

/// Indexed by the enumerators' values.
inline constexpr std::array<std::string_view, 5> format_names = {"table", "libsvm", "idx", "npy",
                                                                 "arff"};

/// Whatever is not set here is found from the data.
struct DataOptions {
  /// Column names, in any letter case, or 1-based numbers. Where a name is the number of another
  /// column, write "name:1" or "number:1". The target defaults to the last column.
  std::vector<std::string> target{};
  /// If not empty, the only columns to learn from. They count as kept.
  std::vector<std::string> features{};
  std::vector<std::string> ignore{};
  /// Columns to encode one-hot, whatever they hold.
  std::vector<std::string> categorical{};
  /// Columns to use even though they seem to name or count the rows.
  std::vector<std::string> keep{};
  /// Further marks of a missing cell, such as "---" or "-200". The schema keeps them.
  std::vector<std::string> missing{};
  /// The column of the training table that gives Rows::weights, and so is no feature. It must be 0
  /// or more in each row with a target.
  std::string weight{};
  /// Weighs rows alike, though the model that they are read for remembers a column of weights.
  bool no_weight = false;
  /// The columns of the training table that together give Rows::groups, and so are no features. The
  /// schema keeps them. With a group, the task is regression unless it is given.
  std::vector<std::string> group{};
  /// The column that gives Rows::times, and so is no feature. A model with a time window keeps it.
  std::string time{};
  std::optional<DateOrder> date_order{};
  /// Whether those times are dates or plain numbers. If that is not said, only their text is read.
  std::optional<bool> dated{};
  /// Task::classify with several targets means Task::multilabel.
  std::optional<Task> task{};
  /// Whether texts that differ only in letter case are different categories or classes.
  LetterCase letter_case = LetterCase::by_column;
  /// A second file, with the targets.
  std::filesystem::path labels{};

  /// Settles whether text is a table, ARFF or LIBSVM.
  std::optional<DataFormat> format{};
  /// A space stands for any run of spaces and tabs.
  std::optional<char> delimiter{};
  std::optional<char> decimal{};
  /// The separator in numbers such as 1,234,567. Without it they are refused.
  std::optional<char> thousands{};
  std::optional<bool> header{};
  /// Lines above the table.
  std::size_t skip_rows = 0;
  /// Takes a last row that looks like totals, and rows that look like a second table, as samples.
  bool all_rows = false;
  /// LIBSVM indices start at 0, even if index 0 does not occur.
  bool zero_based = false;

  /// For a DataReader whose rows will be learned: a new category, LIBSVM index or awaited column in
  /// a row with a target becomes a new feature, up to twice the schema's features or 2048.
  /// In training, it says that more rows will follow, so texts need to recur less to be categories.
  bool grow = false;
  /// The order of the rows matters to the learner, so times that mostly fall are refused.
  bool in_order = false;

  /// 0 uses the cores that the process may use, as far as they help.
  int n_jobs = 0;
  /// Called now and then with the rows read and the share of the file read, NaN for a pipe.
  std::function<void(std::uint64_t rows, double share)> progress{};
  /// For Reading::live: told at once of each line above the first row that is no row or header.
  std::function<void(const std::string& message)> skipped{};
  /// Asked now and then while a DataReader waits for its first lines. True ends the input there.
  std::function<bool()> stop_waiting{};
};

struct Dataset {
  Schema schema;
  Rows rows;
  DataSummary summary;
};

/// Finds the schema of a file, and returns all its rows that have a target.
[[nodiscard]] Dataset read_training_data(const DataInput& input, const DataOptions& options = {});

/// What scan_training_data() feeds.
struct RowSink {
  /// Starts afresh, and returns the number of rows wanted in a block.
  std::function<std::size_t(const Schema&)> start;
  /// Takes the next block, and may keep its contents.
  std::function<void(Rows&)> take;
  /// If set, gaps may come with guessed fills, which spares a second pass. It is then called after
  /// the last block, to give them the fills of this schema. False starts the sink once more.
  std::function<bool(const Schema&)> refill{};
  /// Takes the rows of Reading::every_row, and is started only once: a long file is surveyed first.
  bool every_row = false;
};

/// Like read_training_data(), with the same schema and rows, in bounded memory; the rows go to
/// `sink` and not to the result.
///
/// The schema is first guessed from the top of the file. If the rest proves it wrong, as a new
/// category does, `sink` is started once more and the file is read again.
Dataset scan_training_data(const DataInput& input, const DataOptions& options, const RowSink& sink);

/// Reads a file by a schema that is already known. Columns are matched by name, in any order, and
/// by position if either side has no names.
class DataReader {
 public:
  DataReader(const DataInput& input, const Schema& schema, Reading reading,
             const DataOptions& options = {});
  /// Reading::live, by the schema that read_training_data() would find in the first lines of text.
  /// It waits for those, and then reads from the first row on.
  DataReader(const std::filesystem::path& path, std::size_t first_lines,
             const DataOptions& options);
  DataReader(DataReader&& other) noexcept;
  DataReader& operator=(DataReader&& other) noexcept;
  ~DataReader();

  /// Replaces `rows` with the next `most` rows, or fewer at the end; Reading::live gives those that
  /// have arrived, and so does Reading::features when a pipe pauses. A block also ends where the
  /// schema may grow wider. Returns false when there are none left.
  bool read(Rows& rows, std::size_t most);

  /// That of the latest block: the given one, with the new classes and features that were read.
  [[nodiscard]] const Schema& schema() const;
  [[nodiscard]] const std::vector<std::string>& labels() const { return schema().labels; }
  [[nodiscard]] DataSummary summary() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// The places in schema.columns of the columns that an option of DataOptions picks.
[[nodiscard]] std::vector<std::size_t> find_columns(const Schema& schema,
                                                    const std::vector<std::string>& wanted,
                                                    std::string_view option);

/// Whether a target with these numbers is read as classes or as amounts. Empty where a reader would
/// ask. A NaN is a gap.
[[nodiscard]] std::optional<Task> task_of_numbers(std::span<const double> targets);

/// Whether one of DataSummary::notes tells of a column that is left out or of values that are
/// merged.
[[nodiscard]] bool tells_of_loss(std::string_view note);

/// The rows of a block that is large enough to be quick and small enough not to matter.
[[nodiscard]] std::size_t rows_per_block(const Schema& schema);

/// The file that holds the targets of `path`: options.labels, or the usual companion of an IDX
/// file if it exists. Otherwise empty.
[[nodiscard]] std::filesystem::path labels_file(const std::filesystem::path& path,
                                                const DataOptions& options);

}  // namespace fitlet
