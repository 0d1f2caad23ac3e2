#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fitlet/grouped_ridge.hpp"

namespace fitlet::grouped {

/// The number of a group, or of a row in a block.
using Index = std::uint32_t;
inline constexpr Index absent = UINT32_MAX;

[[nodiscard]] inline std::size_t size_of(const GroupKeys& keys) {
  return std::visit([](const auto& each) { return each.size(); }, keys);
}

/// Numbers keys in the order in which they come. It takes about 20 bytes a key, and their texts.
class KeyIndex {
 public:
  [[nodiscard]] std::size_t size() const { return numbers_.size(); }
  [[nodiscard]] bool has_texts() const { return !text_ends_.empty(); }
  [[nodiscard]] GroupKey key(std::size_t group) const {
    GroupKey found(numbers_[group]);
    found.text = text_of(group);
    return found;
  }

  /// The key's group, or `absent`. Panels list their keys in the same order at each time, so the
  /// group after `previous` is tried before the hash table.
  [[nodiscard]] Index find(const GroupKey& key, Index previous = absent) const {
    const Index next = previous + 1;
    if (next < size() && holds(next, key)) return next;
    return slots_[slot_of(key)];
  }

  /// Whether these are all the keys, in their order.
  [[nodiscard]] bool has_just(std::span<const std::int64_t> numbers) const {
    return !has_texts() && std::ranges::equal(numbers, numbers_);
  }

  /// Gives a key that is absent the next number.
  Index add(const GroupKey& key);
  /// Forgets the keys from `count` on.
  void truncate(std::size_t count);

 private:
  [[nodiscard]] std::string_view text_of(std::size_t group) const {
    if (group >= text_ends_.size()) return {};
    const std::size_t start = group == 0 ? 0 : text_ends_[group - 1];
    return {texts_.data() + start, text_ends_[group] - start};
  }
  [[nodiscard]] bool holds(Index group, const GroupKey& key) const {
    return numbers_[group] == key.number && text_of(group) == key.text;
  }

  /// Where the key is, or would go.
  [[nodiscard]] std::size_t slot_of(const GroupKey& key) const {
    // Multiplying by 2^64 over the golden ratio spreads the low bits of a number over the high
    // ones. Doing so twice, with a fold between, spreads keys of any regular spacing evenly.
    constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
    const std::uint64_t once = static_cast<std::uint64_t>(key.number) * golden;
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = ((once ^ (once >> 32U)) * golden >> 32U) & mask;
    while (slots_[slot] != absent && !holds(slots_[slot], key)) slot = (slot + 1) & mask;
    return slot;
  }
  void rebuild(std::size_t slots);

  std::vector<std::int64_t> numbers_;
  /// Where each key's text ends in `texts_`, as far as the last key that has one.
  std::vector<std::size_t> text_ends_;
  std::string texts_;
  /// A hash table of groups, with linear probing. Its size is a power of 2, and at least half is
  /// free.
  std::vector<Index> slots_{absent};
};

}  // namespace fitlet::grouped
