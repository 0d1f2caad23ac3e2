#pragma once

#include <memory>
#include <optional>

#include "data/frames/cell_spool.hpp"
#include "data/readers/source.hpp"
#include "fitlet/table.hpp"

namespace fitlet::data {

/// To a Table what platform::InputFile is to a file: it is opened for each pass over the rows.
class FrameInput {
 public:
  explicit FrameInput(Table table) : table_(std::move(table)) {}

  /// Its rows come only once, and must be read by the calling thread alone: whatever makes the
  /// batches, such as a database's cursor, may belong to that thread.
  [[nodiscard]] bool is_stream() const;
  /// Makes a stream keep its cells. Call it before open().
  void prepare_to_rewind();
  /// Lets open() start again from the first row. Returns false for a stream that was not prepared,
  /// and throws InvalidInput for one whose cells found no room.
  [[nodiscard]] bool rewind();

  /// The source must not outlive this.
  [[nodiscard]] std::unique_ptr<CellSource> open(const SourceRequest& request);

 private:
  Table table_;
  std::optional<CellSpool> spool_;
  /// Of the first pass over a stream.
  std::optional<Heading> first_heading_;
};

/// Whether a table in memory is so small that a second thread would have nothing to do.
[[nodiscard]] bool fits_one_piece(const Heading& heading);

}  // namespace fitlet::data
