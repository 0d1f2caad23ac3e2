#include "data/time_order.hpp"

#include <cmath>

#include "data/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::data {
namespace {

/// Fewer steps, rows or groups would miss more disorder; more would slow the reading.
constexpr std::size_t steps_looked_at = 128;
constexpr std::size_t rows_looked_at = 65'536;
constexpr std::size_t groups_looked_at = 64;

/// With fewer falls, rows that arrive a little late would be refused; with more, a short table that
/// is out of order would not.
constexpr std::size_t least_falls_in_a_row = 3;
constexpr std::size_t least_scattered_falls = 8;
/// Times run one way if at most one step in this many goes the other. With fewer, late rows would
/// turn the verdict; with more, a clock that starts again at midnight would hide it.
constexpr std::size_t steps_per_stray_step = 10;

}  // namespace

TimeOrder::TimeOrder(std::optional<DateOrder> order)
    : orders_(order ? std::vector{*order} : std::vector{DateOrder::dmy, DateOrder::mdy}) {}

bool TimeOrder::is_open() const {
  return !orders_.empty() && steps_ < steps_looked_at && rows_ < rows_looked_at;
}

void TimeOrder::add(const std::string& time, const std::string& group) {
  ++rows_;
  if (time.empty() || (latest_.size() == groups_looked_at && !latest_.contains(group))) return;
  std::string& latest = latest_.try_emplace(group, time).first->second;
  if (latest == time) return;
  ++steps_;
  falls_ += falls(latest, time) ? 1 : 0;
  latest = time;
}

bool TimeOrder::falls(const std::string& from, const std::string& to) {
  const double step = number_in_any_style(to) - number_in_any_style(from);
  if (!std::isnan(step)) return step < 0;
  bool rises = false;
  std::erase_if(orders_, [&](DateOrder order) {
    try {
      rises |= parse_date(to, order) - parse_date(from, order) >= 0;
      return false;
    } catch (const InvalidInput&) {
      return true;
    }
  });
  return !rises && !orders_.empty();
}

bool TimeOrder::is_oldest_first() const {
  return !orders_.empty() && steps_per_stray_step * falls_ <= steps_;
}

bool TimeOrder::is_newest_first() const {
  return falls_ >= least_falls_in_a_row && steps_per_stray_step * (steps_ - falls_) <= steps_;
}

bool TimeOrder::is_shuffled() const {
  return falls_ >= least_scattered_falls && 3 * falls_ > steps_;
}

}  // namespace fitlet::data
