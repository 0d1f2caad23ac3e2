#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/encoder.hpp"
#include "data/readers/data_file.hpp"
#include "data/time_order.hpp"
#include "fitlet/data.hpp"

namespace fitlet::data {

/// Fills blocks with the encoded rows of a file.
class Feed {
 public:
  enum class Stop : std::uint8_t {
    end,      ///< Of the file.
    block,    ///< It is full, or has news from a pipe that is live or has paused.
    bad_row,  ///< It is listed in the block. A live reading never stops for one.
    novelty,  ///< The next row needs admit_novelty().
  };

  Feed(DataFile& file, Encoder encoder);

  [[nodiscard]] const Encoder& encoder() const { return encoder_; }
  /// The counts of the rows so far.
  [[nodiscard]] const DataSummary& tally() const { return tally_; }

  /// Empties `block`, and reserves that many dense rows or sparse entries.
  void start_block(Rows& block, std::size_t rows, std::size_t entries = 0);
  /// Adds rows to `block` until it has `most`.
  Stop fill(Rows& block, std::size_t most);
  void admit_novelty() { encoder_.admit(novelty_.value()); }

 private:
  void append(const Encoded& encoded, Rows& block);
  void require_order(const Rows& rows);
  void map_ahead(std::size_t bytes);

  DataFile& file_;
  Encoder encoder_;
  DataSummary tally_;
  std::optional<Novelty> novelty_;
  std::optional<TimeOrder> order_;
  /// The block's memory if it is fresh from the system, and how much of it has been asked for.
  std::span<char> fresh_;
  std::atomic<std::size_t> wanted_bytes_ = 0;
};

}  // namespace fitlet::data
