#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "data/cells.hpp"

namespace fitlet::data {

/// Cells::store() for one run of cells, in which a text that recurs is mostly stored once.
class RecentCells {
 public:
  /// The 8 bytes from the start of `text` must be readable.
  [[gnu::always_inline]] double store(std::string_view text, std::size_t column, CellUse use,
                                      NumberStyle style, bool quoted, Cells& cells) {
    const std::size_t size = std::min<std::size_t>(8, text.size());
    const Key key{load(text, 0, size), load(text, text.size() - size, size),
                  (column + 1) << 32 | text.size() << 1 | (quoted ? 1 : 0)};
    // A multiplicative hash: the top bits of products with odd constants depend on every byte.
    Entry& entry = entries_[((key.head + key.place) * 0x9e3779b97f4a7c15 +
                             (key.tail ^ key.tail >> 32) * 0xff51afd7ed558ccd) >>
                            (64 - hash_bits)];
    if (entry.key != key || (text.size() > 16 && cells.cell(entry.stored).text != text)) {
      entry = {key, cells.store(text, column, use, style, quoted)};
    }
    return entry.stored;
  }

 private:
  /// With fewer, the categories of a wide table push each other out; with more, the entries no
  /// longer fit in the L1 cache and take longer to clear for each piece.
  static constexpr int hash_bits = 9;

  /// Up to 8 bytes as one integer. It shifts in two halves, since a shift by 64 is undefined.
  static std::uint64_t load(std::string_view text, std::size_t first, std::size_t size) {
    static_assert(std::endian::native == std::endian::little);
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, std::to_address(text.begin()) + first, sizeof(bytes));
    return bytes << (32 - 4 * size) << (32 - 4 * size);
  }

  /// It tells apart all texts of up to 16 bytes.
  struct Key {
    std::uint64_t head;
    std::uint64_t tail;
    /// The column, from 1, the size, and whether the cell had quotes.
    std::uint64_t place;

    bool operator==(const Key&) const = default;
  };
  struct Entry {
    Key key;
    double stored;
  };

  std::array<Entry, 1 << hash_bits> entries_{};
};

}  // namespace fitlet::data
