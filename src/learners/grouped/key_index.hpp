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
  /// Of each key.
  [[nodiscard]] std::size_t parts() const { return size() == 0 ? 1 : parts_; }
  [[nodiscard]] bool has_only_numbers() const {
    return !has_texts() && std::ranges::count(are_values_, false) == 0;
  }
  [[nodiscard]] GroupKey key(std::size_t group) const {
    GroupKey found(numbers_[group]);
    found.text = text_of(group);
    found.is_value = are_values_[group];
    return found;
  }

  /// That part of each key.
  [[nodiscard]] KeyColumn column(std::size_t part) const;

  /// The key's group, or `absent`. Panels list their keys in the same order at each time, so the
  /// group after `previous` is tried before the hash table.
  [[nodiscard]] Index find(const GroupKey& key, Index previous = absent) const {
    const Index next = previous + 1;
    if (next < size() && holds(next, key)) return next;
    const Index group = find_as_spelled(key);
    return group != absent || (key.text.empty() && !has_texts()) ? group : find_by_value(key);
  }

  /// As find(), without other spellings of the key's value. Adding keys never changes a group that
  /// this has found.
  [[nodiscard]] Index find_as_spelled(const GroupKey& key) const { return slots_[slot_of(key)]; }

  /// Whether these are all the keys, in their order.
  [[nodiscard]] bool has_just(std::span<const std::int64_t> numbers) const {
    return !has_texts() && std::ranges::equal(numbers, numbers_);
  }

  /// Gives a key that is absent the next number. Throws InvalidInput if it has more or fewer parts
  /// than the others.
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

  /// The group that spells the same value otherwise. Throws InvalidInput if there are several.
  [[nodiscard]] Index find_by_value(const GroupKey& wanted) const;

  [[nodiscard]] std::size_t first_slot(const GroupKey& key) const {
    // Multiplying by 2^64 over the golden ratio spreads the low bits of a number over the high
    // ones. Doing so twice, with a fold between, spreads keys of any regular spacing evenly.
    constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
    const std::uint64_t once = static_cast<std::uint64_t>(key.number) * golden;
    return ((once ^ (once >> 32U)) * golden >> 32U) & (slots_.size() - 1);
  }
  [[nodiscard]] std::size_t next_slot(std::size_t slot) const {
    return (slot + 1) & (slots_.size() - 1);
  }
  /// Where the key is, or would go.
  [[nodiscard]] std::size_t slot_of(const GroupKey& key) const {
    std::size_t slot = first_slot(key);
    while (slots_[slot] != absent && !holds(slots_[slot], key)) slot = next_slot(slot);
    return slot;
  }
  void rebuild(std::size_t slots);

  std::size_t parts_ = 1;
  std::vector<std::int64_t> numbers_;
  std::vector<bool> are_values_;
  /// Where each key's text ends in `texts_`, as far as the last key that has one.
  std::vector<std::size_t> text_ends_;
  std::string texts_;
  /// A hash table of groups, with linear probing. Its size is a power of 2, and at least half is
  /// free.
  std::vector<Index> slots_{absent};
};

}  // namespace fitlet::grouped
