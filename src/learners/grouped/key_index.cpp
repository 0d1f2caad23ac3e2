#include "learners/grouped/key_index.hpp"

#include <fmt/format.h>

#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/text.hpp"
#include "learners/grouped/group_key.hpp"

namespace fitlet::grouped {

Index KeyIndex::find_by_value(const GroupKey& wanted) const {
  Index found = absent;
  for (std::size_t slot = first_slot(wanted); slots_[slot] != absent; slot = next_slot(slot)) {
    const Index group = slots_[slot];
    if (numbers_[group] != wanted.number || !(wanted.is_value || are_values_[group]) ||
        !have_one_value(wanted, key(group))) {
      continue;
    }
    if (found != absent) {
      throw InvalidInput(
          fmt::format("the key {} could be the group {} or {}\n  hint: give the keys as texts",
                      wanted.spelling(), data::quote(key(found).spelling()),
                      data::quote(key(group).spelling())));
    }
    found = group;
  }
  return found;
}

KeyColumn KeyIndex::column(std::size_t part) const {
  const auto part_of = [&](std::size_t group) {
    return parts_ == 1 ? key(group) : key(group).parts()[part];
  };
  std::vector<std::int64_t> numbers;
  for (std::size_t group = 0; group < size(); ++group) {
    const GroupKey value = part_of(group);
    if (!value.text.empty()) break;
    numbers.push_back(value.number);
  }
  if (numbers.size() == size()) return numbers;
  std::vector<std::string> texts(size());
  for (std::size_t group = 0; group < size(); ++group) texts[group] = part_of(group).spelling();
  return texts;
}

Index KeyIndex::add(const GroupKey& key) {
  constexpr std::size_t most_groups = INT32_MAX;
  if (size() == most_groups)
    throw InvalidInput(fmt::format("a model can have at most {} groups", most_groups));
  const std::size_t parts = 1 + std::ranges::count(key.text, data::between_key_parts);
  if (size() > 0 && parts != parts_) {
    throw InvalidInput(fmt::format("the key {} has {}, but the others have {}",
                                   data::quote(key.spelling()), data::counted(parts, "part"),
                                   parts_));
  }
  parts_ = parts;
  // Each collision is a mispredicted branch, so a table that fits in the cache is kept emptier.
  constexpr std::size_t most_cached_slots = 1U << 16U;
  const std::size_t slots_per_key = slots_.size() <= most_cached_slots ? 8 : 2;
  if (slots_per_key * (size() + 1) > slots_.size()) rebuild(2 * slots_.size());
  const auto group = static_cast<Index>(size());
  const std::size_t slot = slot_of(key);
  if (!key.text.empty()) {
    text_ends_.resize(group, texts_.size());
    texts_ += key.text;
    text_ends_.push_back(texts_.size());
  }
  numbers_.push_back(key.number);
  are_values_.push_back(key.is_value);
  return slots_[slot] = group;
}

void KeyIndex::truncate(std::size_t count) {
  // A key never lies on the probes of an earlier one, so the latest can simply be cleared.
  for (; size() > count; numbers_.pop_back()) slots_[slot_of(key(size() - 1))] = absent;
  are_values_.resize(count);
  while (has_texts() && (text_ends_.size() > count || text_of(text_ends_.size() - 1).empty()))
    text_ends_.pop_back();
  texts_.resize(has_texts() ? text_ends_.back() : 0);
}

void KeyIndex::rebuild(std::size_t slots) {
  slots_ = std::vector<Index>(slots, absent);
  for (Index group = 0; group < size(); ++group) slots_[slot_of(key(group))] = group;
}

}  // namespace fitlet::grouped
