#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "fitlet/time_text.hpp"

namespace fitlet::data {

/// Tells from the first times of an input, which are dates or numbers as text, whether its rows are
/// in the order of time. A few steps back, as when the clocks change, make no difference.
class TimeOrder {
 public:
  explicit TimeOrder(std::optional<DateOrder> order);

  /// Whether further times can change the answers.
  [[nodiscard]] bool is_open() const;
  /// Times need to rise only within a group.
  void add(const std::string& time, const std::string& group = {});

  [[nodiscard]] bool is_oldest_first() const;
  [[nodiscard]] bool is_newest_first() const;
  [[nodiscard]] bool is_shuffled() const;

 private:
  [[nodiscard]] bool falls(const std::string& from, const std::string& to);

  /// The readings of a date that every time so far allows.
  std::vector<DateOrder> orders_;
  std::unordered_map<std::string, std::string> latest_;
  std::size_t rows_ = 0;
  std::size_t steps_ = 0;
  std::size_t falls_ = 0;
};

}  // namespace fitlet::data
