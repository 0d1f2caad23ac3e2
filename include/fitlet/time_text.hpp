#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "fitlet/time.hpp"

// Reads times and spans as people write them. An InvalidInput's message goes on from their name.
namespace fitlet {

/// What 03/04/05 means. A date that starts with a year of four digits, or names its month, needs
/// none, and one with dots is taken as dmy.
enum class DateOrder : std::uint8_t { dmy, mdy, ymd };

/// Indexed by the enumerators' values.
inline constexpr std::array<std::string_view, 3> date_order_names = {"dmy", "mdy", "ymd"};

/// A date, a time of day or both, such as "2021-03-04T09:30:00.25+01:00" or "4 Mar 2021 9:30 PM".
/// One without a zone is taken as UTC.
[[nodiscard]] Time parse_date(std::string_view text, std::optional<DateOrder> order = {});

/// A plain number, or a duration such as "30d", "1h30m" or "2 weeks".
[[nodiscard]] TimeWindow parse_time_window(std::string_view text);

}  // namespace fitlet
