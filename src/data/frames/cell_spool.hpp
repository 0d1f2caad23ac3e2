#pragma once

#include <cstdint>

#include "data/cells.hpp"
#include "platform/scratch_file.hpp"

namespace fitlet::data {

/// Keeps the cells of a stream on disk, for a second pass over rows that come only once.
class CellSpool {
 public:
  /// The rows of successive calls must be numbered on from 1, and have no faults.
  void write(const Cells& cells);
  /// Returns false if some cells found no room.
  [[nodiscard]] bool rewind();
  /// Reads what one call of write() was given into `cells`, which are empty.
  void read(Cells& cells);

  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  [[nodiscard]] std::uint64_t rows_read() const { return rows_read_; }

 private:
  platform::ScratchFile file_;
  std::uint64_t rows_ = 0;
  std::uint64_t rows_read_ = 0;
};

}  // namespace fitlet::data
