#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "features/cells.hpp"
#include "features/vocabulary.hpp"
#include "fitlet/data.hpp"
#include "fitlet/schema.hpp"

namespace fitlet::features {

/// The distinct values of a column, up to a limit, and how often each occurs.
struct ValueCounts {
  /// One more than this is kept, to show that there are too many.
  std::size_t limit = 0;
  Vocabulary values;
  std::vector<std::uint64_t> counts;
  std::vector<std::uint64_t> first_lines;

  void add(std::string_view text, double number, std::uint64_t line, std::uint64_t count);
  [[nodiscard]] bool overflowed() const { return values.size() > limit; }
};

/// What has been seen of a column, beside its sum.
struct ColumnProfile {
  /// Cells that are neither numbers nor missing.
  std::uint64_t texts = 0;
  std::string first_text;
  std::uint64_t first_text_line = 0;
  /// The texts' values, and the numbers' too if `listed`.
  ValueCounts distinct;
  bool listed = false;
  bool has_fraction = false;
};

/// Watches the rows of a training source, in memory that does not grow with their number, and
/// finds the schema that suits them. Rows without a target do not count.
class Survey {
 public:
  Survey(Heading heading, const DataOptions& options);

  /// What the source has to keep of each column. It lessens as columns prove to have many values.
  [[nodiscard]] const std::vector<CellUse>& uses() const { return uses_; }

  /// Throws InvalidInput for the first fault in `cells`.
  void observe(const Cells& cells);

  /// The schema of the rows so far; adds what the user should know of it to `notes`. Throws
  /// InvalidInput if a column is faulty or its meaning is in doubt.
  [[nodiscard]] Schema conclude(std::vector<std::string>& notes) const;

 private:
  void choose_targets(const DataOptions& options);
  void add_to_sums(const double* values);
  void observe_value(std::size_t column, Cell cell, std::uint64_t line, std::uint64_t count);
  void observe_entries(const SparseMatrix& entries);

  [[nodiscard]] Column conclude_column(std::size_t index, std::vector<std::string>& notes) const;
  [[nodiscard]] Task conclude_task() const;
  [[nodiscard]] std::vector<std::string> conclude_labels(Task task,
                                                         std::vector<std::string>& notes) const;
  void require_plain_target(const Schema& schema) const;
  [[nodiscard]] bool is_numeric(std::size_t column) const;
  [[noreturn]] void refuse_text(std::size_t column, std::string_view remedy) const;
  [[nodiscard]] std::string title(std::size_t column) const;

  Heading heading_;
  std::optional<Task> task_;
  std::vector<std::size_t> targets_;
  bool target_guessed_ = false;
  std::vector<bool> categorical_;
  std::vector<CellUse> uses_;

  std::uint64_t rows_seen_ = 0;
  std::uint64_t first_line_ = 0;
  std::uint64_t rows_ = 0;
  /// By column: the sum and the count of its numbers.
  std::vector<double> sums_;
  std::vector<double> numbers_;
  std::vector<ColumnProfile> profiles_;

  // Only for LIBSVM.
  int first_index_;
  std::int64_t last_index_ = -1;
  bool has_label_lists_ = false;
};

}  // namespace fitlet::features
