#pragma once

#include <cstddef>
#include <string>

#include "fitlet/error.hpp"

namespace fitlet {

/// When a row was observed: the sum of two parts, since one double cannot hold a date to the
/// nanosecond. A date is the whole seconds since 1970 in UTC, and the fraction of a second. A plain
/// number needs only `high`, which is NaN if the time is missing.
struct Time {
  double high = 0.0;
  double low = 0.0;

  /// The time that has passed since `earlier`.
  double operator-(const Time& earlier) const {
    return (high - earlier.high) + (low - earlier.low);
  }
};

/// A window of the rows whose times lie in (t - span, t], where t is the latest.
struct TimeWindow {
  /// 0 for no such window.
  double span = 0.0;
  /// Whether the times are dates, and the span is in seconds. Otherwise both are plain numbers.
  bool dated = false;

  bool operator==(const TimeWindow&) const = default;
};

/// A row that is older than one which a time window has learned.
class TimeOutOfOrder : public InvalidInput {
 public:
  TimeOutOfOrder(std::size_t place, const std::string& name)
      : InvalidInput(name +
                     " is earlier than that of the row learned before it\n"
                     "  hint: sort the rows by time, oldest first"),
        row(place) {}

  /// Among the rows of the call.
  std::size_t row;
};

}  // namespace fitlet
