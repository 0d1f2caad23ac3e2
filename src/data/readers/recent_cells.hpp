#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "data/cells.hpp"
#include "data/quick_number.hpp"

namespace fitlet::data {

/// Cells::store() for one run of cells, in which a text that recurs is mostly stored once.
class RecentCells {
 public:
  /// The 8 bytes from the start of `text` must be readable.
  [[gnu::always_inline]] double store(std::string_view text, std::size_t column, CellUse use,
                                      char decimal, Cells& cells) {
    const char* const first = text.data();
    const std::size_t word = std::min<std::size_t>(8, text.size());
    const Key key{data::quick::load_digits(first, word),
                  data::quick::load_digits(first + text.size() - word, word),
                  (column + 1) << 32 | text.size()};
    Entry& entry = entries_[((key.head + key.place) * 0x9e3779b97f4a7c15 +
                             (key.tail ^ key.tail >> 32) * 0xff51afd7ed558ccd) >>
                            (64 - bits)];
    if (entry.key != key || (text.size() > 16 && cells.cell(entry.stored).text != text)) {
      entry = {key, cells.store(text, column, use, decimal)};
    }
    return entry.stored;
  }

 private:
  static constexpr int bits = 9;

  /// It tells apart all texts of up to 16 bytes.
  struct Key {
    std::uint64_t head;
    std::uint64_t tail;
    /// The column, from 1, and the size.
    std::uint64_t place;

    bool operator==(const Key&) const = default;
  };
  struct Entry {
    Key key;
    double stored;
  };

  std::array<Entry, 1 << bits> entries_{};
};

}  // namespace fitlet::data
