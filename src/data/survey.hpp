#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "data/cells.hpp"
#include "data/columns.hpp"
#include "data/findings.hpp"

namespace fitlet::data {

/// Watches the rows of a training source, in memory that does not grow with their number.
class Survey {
 public:
  Survey(Heading heading, const DataOptions& options);

  /// What the source has to keep of each column. It lessens as columns prove to have many values.
  [[nodiscard]] const std::vector<CellUse>& uses() const { return uses_; }

  /// Throws InvalidInput for the first fault in `cells`.
  void observe(const Cells& cells);

  /// In place of observe(), for the first rows of a stream. It passes over a few bad ones.
  void observe_top(std::span<Cells> top);

  [[nodiscard]] const Findings& findings() const { return found_; }

 private:
  void choose_targets(const DataOptions& options);
  void ignore_unchosen();
  [[nodiscard]] std::vector<std::size_t> rows_that_count(const Cells& cells);
  void observe_counters(const Cells& cells);
  void observe_weighted(const Cells& cells, std::span<const std::size_t> starts);
  void observe_words(const Cells& cells, std::span<const std::size_t> starts);
  void observe_value(std::size_t column, Cell cell, std::uint64_t line, std::uint64_t count);
  void observe_entries(const SparseMatrix& entries);

  Findings found_;
  std::vector<CellUse> uses_;
  std::size_t weight_ = nowhere;
  /// The columns that have counted the rows so far.
  std::vector<std::size_t> counters_;
};

}  // namespace fitlet::data
