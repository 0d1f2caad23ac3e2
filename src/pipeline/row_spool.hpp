#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "fitlet/rows.hpp"
#include "platform/scratch_file.hpp"

namespace fitlet::pipeline {

/// Keeps encoded rows with one target in a temporary file, and gives them back in parts. Each part
/// is a fair sample of them, however they were sorted.
class RowSpool {
 public:
  /// Give many rows at a time, since only those of one call are mixed.
  void add(const Rows& rows);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// Replaces `out` by one of `parts` that together have each row once. Another `deal` divides them
  /// otherwise. Throws FileError.
  void read(std::size_t part, std::size_t parts, std::uint64_t deal, Rows& out);

  /// Appends a row of `from` to `to`, which is of the same kind and has weights.
  static void copy_row(const Rows& from, std::size_t row, Rows& to);
  /// No rows, but of the kind and the width that were added.
  [[nodiscard]] const Rows& blank() const { return blank_; }

 private:
  platform::ScratchFile file_;
  Rows blank_;
  std::size_t rows_ = 0;
  /// Where each run of rows starts in the file, and where the last ends, counted in doubles.
  std::vector<std::uint64_t> starts_{0};
};

}  // namespace fitlet::pipeline
