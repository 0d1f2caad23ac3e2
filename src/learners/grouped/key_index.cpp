#include "learners/grouped/key_index.hpp"

#include <fmt/format.h>

#include <charconv>
#include <functional>

#include "data/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet {

GroupKey::GroupKey(std::string_view spelling) {
  spelling = data::trimmed(spelling);
  if (spelling.empty()) throw InvalidInput("a group's key is empty, expected a number or a text");
  const auto [stop, error] =
      std::from_chars(spelling.data(), spelling.data() + spelling.size(), number);
  if (error == std::errc()) {
    const auto length = static_cast<std::size_t>(stop - spelling.data());
    const std::string_view digits = spelling.substr(0, length);
    const std::string_view rest = spelling.substr(length);
    const bool padded = digits != "0" && (digits.starts_with('0') || digits.starts_with("-0"));
    const bool whole = rest.empty() ||
                       (rest[0] == '.' && rest.find_first_not_of('0', 1) == std::string_view::npos);
    if (whole && !padded) return;
  }
  number = static_cast<std::int64_t>(std::hash<std::string_view>()(spelling));
  text = spelling;
}

std::string GroupKey::spelling() const {
  return text.empty() ? std::to_string(number) : std::string(text);
}

namespace grouped {

Index KeyIndex::add(const GroupKey& key) {
  constexpr std::size_t most_groups = INT32_MAX;
  if (size() == most_groups)
    throw InvalidInput(fmt::format("a model can have at most {} groups", most_groups));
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
  return slots_[slot] = group;
}

void KeyIndex::truncate(std::size_t count) {
  // A key never lies on the probes of an earlier one, so the latest can simply be cleared.
  for (; size() > count; numbers_.pop_back()) slots_[slot_of(key(size() - 1))] = absent;
  while (has_texts() && (text_ends_.size() > count || text_of(text_ends_.size() - 1).empty()))
    text_ends_.pop_back();
  texts_.resize(has_texts() ? text_ends_.back() : 0);
}

void KeyIndex::rebuild(std::size_t slots) {
  slots_ = std::vector<Index>(slots, absent);
  for (Index group = 0; group < size(); ++group) slots_[slot_of(key(group))] = group;
}

}  // namespace grouped
}  // namespace fitlet
