#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/frames/value_type.hpp"

// What a Table holds.
namespace fitlet::data {

/// Arrow packs bits from the lowest of each byte.
[[nodiscard]] inline bool bit_at(const char* bits, std::size_t place) {
  return (static_cast<unsigned char>(bits[place / 8]) >> place % 8 & 1U) != 0;
}

/// A run of one column's rows, in memory that someone else laid out.
struct Chunk {
  /// In the whole column.
  std::uint64_t first_row = 0;
  std::size_t rows = 0;
  /// The first value, or offset of a text; for bits, the start of their buffer.
  const char* values = nullptr;
  std::ptrdiff_t stride = 0;
  /// A bit for each row, which is 0 for a gap. Null if there is no gap.
  const char* present = nullptr;
  /// The first row's place among those bits, and among bits that are values.
  std::size_t first_bit = 0;
  /// The buffers that texts point into.
  const void* const* characters = nullptr;
  /// Not null if the values are places in this.
  std::shared_ptr<const Chunk> dictionary{};
  std::shared_ptr<const void> owner{};

  [[nodiscard]] std::uint64_t end_row() const { return first_row + rows; }
};

struct FrameColumn {
  std::string name;
  /// For a column with a dictionary, that of the dictionary's values.
  ValueType type;
  /// Of the places in the dictionary, if there is one.
  std::optional<ValueType> code_type{};
  /// Its type says that it holds categories.
  bool categorical = false;
  /// In order, and none empty.
  std::vector<Chunk> chunks{};

  [[nodiscard]] std::uint64_t rows() const { return chunks.empty() ? 0 : chunks.back().end_row(); }

  void append(Chunk chunk) {
    chunk.first_row = rows();
    if (chunk.rows > 0) chunks.push_back(std::move(chunk));
  }
};

class ArrowStream;

struct Frame {
  std::string name;
  /// Its columns come before the others.
  std::shared_ptr<ArrowStream> stream{};
  std::vector<FrameColumn> columns{};
  std::vector<FrameColumn> targets{};
  std::optional<FrameColumn> weights{};
};

}  // namespace fitlet::data
