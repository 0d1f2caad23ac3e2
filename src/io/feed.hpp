#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <span>

#include "features/encoder.hpp"
#include "fitlet/data.hpp"

namespace fitlet::io {

/// One pass of training rows into a sink, by one schema. If that is a guess, the feed falls silent
/// once the rows prove it wrong.
class Feed {
 public:
  /// The size of a block that takes every row.
  static constexpr std::size_t all_rows = std::numeric_limits<std::size_t>::max();

  /// Calls the work that it is given, once, maybe on another thread.
  using Runner = std::function<void(const std::function<void()>&)>;

  Feed(const Schema& schema, const features::Heading& heading, const RowSink& sink, bool guess);

  [[nodiscard]] std::vector<features::CellUse> uses() const { return encoder_.uses(); }

  /// Makes room for a block at once, which spares copying it as it grows.
  void expect(double rows, std::size_t entries);

  /// Encodes rows under `run` until a block is full. The sink is called, and the rest is encoded,
  /// on this thread, since a learner wants every core.
  void add(std::span<const features::Cells> runs, const Runner& run);

  /// Returns whether the guess has given the rows that the true `schema` would.
  [[nodiscard]] bool settle(const Schema& schema);

  DataSummary finish();

 private:
  void flush();

  Schema schema_;
  const RowSink& sink_;
  std::size_t block_rows_;
  features::Encoder encoder_;
  Rows rows_;
  std::size_t reserved_rows_ = 0;
  bool guess_;
  bool wrong_ = false;
};

}  // namespace fitlet::io
