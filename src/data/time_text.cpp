#include "fitlet/time_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <span>
#include <utility>

#include "data/columns.hpp"
#include "data/text.hpp"
#include "data/vocabulary.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet {
namespace {

using data::is_digit;
using data::is_letter;
using data::is_one_of;

constexpr int seconds_in_day = 86'400;

/// Cuts off and returns the characters at the start that pass `test`.
template <class Test>
std::string_view take_while(std::string_view& text, const Test& test) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, test));
  text.remove_prefix(taken.size());
  return taken;
}

/// The place of the name that `word` is, or shortens to three letters or more.
template <std::size_t Count>
std::optional<int> find_name(std::string_view word, const std::string_view (&names)[Count]) {
  const auto* const found = std::ranges::find_if(names, [&](std::string_view name) {
    return word.size() >= 3 && is_one_of(word, {name.substr(0, word.size())});
  });
  return found == std::end(names) ? std::nullopt : std::optional<int>(found - names);
}

/// Reads one text from left to right. The clock is known by its colons or a T before it, and the
/// numbers and the month's name around it make the date.
class DateParser {
 public:
  DateParser(std::string_view text, std::optional<DateOrder> order)
      : text_(text), rest_(text), order_(order) {}

  Time parse() {
    while (!rest_.empty()) {
      if (is_digit(rest_[0])) {
        read_number();
      } else if (is_letter(rest_[0])) {
        read_word();
      } else if (has_clock_ && (rest_[0] == '+' || rest_[0] == '-')) {
        read_zone();
      } else {
        require(std::string_view(" ,-/.:").find(rest_[0]) != std::string_view::npos);
        if (rest_[0] == '.' && fields_ == 1) order_ = order_.value_or(DateOrder::dmy);
        rest_.remove_prefix(1);
      }
    }
    const bool clock_alone = has_clock_ && fields_ == 0 && month_ == 0;
    // A stopwatch goes on past a day, and some loggers write midnight as 24:00.
    require(clock_alone || 60 * hour_ + minute_ <= 24 * 60);
    const double day = clock_alone ? 0.0 : days_since_1970();
    return {day * seconds_in_day + 3600 * hour_ + 60 * (minute_ - zone_minutes_) + second_,
            fraction_};
  }

 private:
  void require(bool holds) const {
    if (holds) return;
    throw InvalidInput(
        fmt::format("is {}, expected a date or a time\n  hint: {}", data::quote(text_),
                    std::isnan(data::to_number(text_))
                        ? "write it like 2021-03-04 or 2021-03-04 09:30:00+01:00"
                        : "for plain numbers, give " + spelled("time_window") + " without a unit"));
  }

  [[nodiscard]] int value_of(std::string_view digits, std::size_t most_digits = 2) const {
    require(!digits.empty() && digits.size() <= most_digits);
    int value = 0;
    for (const char digit : digits) value = 10 * value + (digit - '0');
    return value;
  }

  /// The digits after one of `marks`, if that is what comes next.
  std::string_view take_after(std::string_view marks) {
    if (rest_.size() < 2 || marks.find(rest_[0]) == std::string_view::npos || !is_digit(rest_[1]))
      return {};
    rest_.remove_prefix(1);
    return take_while(rest_, is_digit);
  }

  void read_number() {
    const std::string_view digits = take_while(rest_, is_digit);
    if (!has_clock_ && fields_ == 3 && digits.size() >= 4) {
      read_clock(digits.substr(0, 2), digits.substr(2, 2), digits.substr(4));
    } else if (!has_clock_ && digits.size() < 4 && rest_.starts_with(':')) {
      const std::string_view minute = take_after(":");
      read_clock(digits, minute, take_after(":"));
    } else if (fields_ == 3) {
      read_clock(digits, "0", {});
    } else if (fields_ == 0 && digits.size() >= 8 && digits.size() != 10) {
      // 20210304 and perhaps a clock. Ten digits are more likely the seconds since 1970.
      field_ = {digits.substr(0, 4), digits.substr(4, 2), digits.substr(6, 2)};
      fields_ = 3;
      require(digits.size() == 8 || digits.size() == 12 || digits.size() == 14);
      if (digits.size() > 8)
        read_clock(digits.substr(8, 2), digits.substr(10, 2), digits.substr(12));
    } else {
      field_.at(fields_++) = digits;
    }
  }

  void read_clock(std::string_view hour, std::string_view minute, std::string_view second) {
    require(!std::exchange(has_clock_, true));
    hour_ = value_of(hour, 3);
    minute_ = value_of(minute);
    second_ = second.empty() ? 0 : value_of(second);
    // A leap second is the 60th.
    require(minute_ < 60 && second_ <= 60);
    if (const std::string_view digits = take_after(".,"); !digits.empty()) {
      require(!second.empty());
      fraction_ = data::to_number(fmt::format("0.{}", digits));
    }
  }

  void read_zone() {
    const int sign = rest_[0] == '-' ? -1 : 1;
    std::string_view hours = take_after("+-");
    std::string_view minutes = take_after(":");
    if (hours.size() == 4) {
      minutes = hours.substr(2);
      hours.remove_suffix(2);
    }
    zone_minutes_ = sign * (60 * value_of(hours) + (minutes.empty() ? 0 : value_of(minutes)));
  }

  void read_word() {
    static constexpr std::string_view months[] = {"january",   "february", "march",    "april",
                                                  "may",       "june",     "july",     "august",
                                                  "september", "october",  "november", "december"};
    static constexpr std::string_view days[] = {"monday", "tuesday",  "wednesday", "thursday",
                                                "friday", "saturday", "sunday"};
    const std::string_view word = take_while(rest_, is_letter);
    if (has_clock_ && is_one_of(word, {"am", "pm"})) {
      require(hour_ <= 12);
      hour_ = hour_ % 12 + (is_one_of(word, {"pm"}) ? 12 : 0);
    } else if (!is_one_of(word, {"t", "z", "utc", "gmt", "st", "nd", "rd", "th"}) &&
               !find_name(word, days)) {
      const std::optional<int> month = find_name(word, months);
      require(month && month_ == 0);
      month_ = month.value_or(0) + 1;
    }
  }

  [[nodiscard]] double days_since_1970() const {
    const bool year_first = field_[0].size() == 4 || order_ == DateOrder::ymd;
    const std::size_t parts = fields_ + (month_ != 0 ? 1 : 0);
    require(parts >= 2);
    const std::string_view year = year_first ? field_[0] : field_.at(fields_ - 1);
    // A month may stand without its day, but 4 Mar and 03/04 lack their year.
    require(year.size() == 4 ? parts <= 3 : year.size() == 2 && parts == 3);
    const auto others = std::span(field_).subspan(year_first ? 1 : 0, fields_ - 1);
    int month = month_;
    int day = 1;
    if (month_ != 0 || parts == 2) {
      if (!others.empty()) (month_ != 0 ? day : month) = value_of(others[0]);
    } else {
      if (!year_first && !order_) {
        throw InvalidInput(fmt::format(
            "is {}, in which the day or the month could come first\n  hint: choose with {} or {}",
            data::quote(text_), spelled("date_order", "dmy"), spelled("date_order", "mdy")));
      }
      const bool day_first = !year_first && order_ == DateOrder::dmy;
      month = value_of(others[day_first ? 1 : 0]);
      day = value_of(others[day_first ? 0 : 1]);
    }
    // Two digits mean a year from 1969 to 2068, as in POSIX.
    const int number = value_of(year, 4);
    const int century = year.size() == 4 ? 0 : number < 69 ? 2000 : 1900;
    const auto date = std::chrono::year(century + number) / month / day;
    require(date.ok());
    return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
  }

  std::string_view text_;
  std::string_view rest_;
  std::optional<DateOrder> order_;
  /// The numbers of the date.
  std::array<std::string_view, 3> field_{};
  std::size_t fields_ = 0;
  /// From 1, if it is named.
  int month_ = 0;
  bool has_clock_ = false;
  int hour_ = 0;
  int minute_ = 0;
  int second_ = 0;
  double fraction_ = 0.0;
  int zone_minutes_ = 0;
};

/// NaN for a word that is no unit of fixed length.
double in_seconds(double count, std::string_view unit) {
  // In pandas these are months.
  if (unit == "M" || unit == "MS") return data::no_number;
  if (is_one_of(unit, {"ns"})) return count / 1e9;
  if (is_one_of(unit, {"us"})) return count / 1e6;
  if (is_one_of(unit, {"ms"})) return count / 1e3;
  if (is_one_of(unit, {"s", "sec", "second", "seconds"})) return count;
  if (is_one_of(unit, {"m", "min", "minute", "minutes"})) return count * 60;
  if (is_one_of(unit, {"h", "hour", "hours"})) return count * 3600;
  if (is_one_of(unit, {"d", "day", "days"})) return count * seconds_in_day;
  if (is_one_of(unit, {"w", "week", "weeks"})) return count * 7 * seconds_in_day;
  return data::no_number;
}

/// A count of nanoseconds has more digits than its cell's number.
Time number_as_time(const data::Cell& cell) {
  if (std::isnan(cell.number)) {
    throw InvalidInput(
        fmt::format("is {}, expected a number\n  hint: for dates, give {} a unit, as in 30d",
                    data::quote(cell.text), spelled("time_window")));
  }
  std::int64_t whole = 0;
  const char* const end = cell.text.data() + cell.text.size();
  const auto [stop, error] = std::from_chars(std::to_address(cell.text.begin()), end, whole);
  if (stop != end || error != std::errc()) return {cell.number};
  const std::int64_t low = whole % (1 << (64 - std::numeric_limits<double>::digits));
  return {static_cast<double>(whole - low), static_cast<double>(low)};
}

}  // namespace

RowTime data::TimeColumn::read(Cell cell, bool needed) const {
  const bool missing = cell.missing() || cell.is_quoted_mark();
  RowTime found{{}, missing ? "" : spelling_of(cell.text, cell.number)};
  if (!dated) return found;
  if (missing && needed)
    throw InvalidInput("is missing\n  hint: give each row that has a target a time");
  found.time = missing  ? Time{no_number}
               : *dated ? parse_date(found.text, date_order)
                        : number_as_time(cell);
  return found;
}

Time parse_date(std::string_view text, std::optional<DateOrder> order) {
  return DateParser(data::without_single_quotes(text), order).parse();
}

TimeWindow parse_time_window(std::string_view text) {
  TimeWindow window{data::to_number(text), false};
  if (std::isnan(window.span)) {
    window = {0.0, true};
    for (std::string_view rest = text; !rest.empty() && !std::isnan(window.span);) {
      // No unit starts with the letter of an exponent.
      const std::string_view count =
          take_while(rest, [](char c) { return c == 'e' || !is_letter(c); });
      window.span += in_seconds(data::to_number(data::trimmed(count)), take_while(rest, is_letter));
    }
  }
  if (window.span > 0.0) return window;
  throw InvalidOption(
      fmt::format("is {}, expected a number above 0 or a duration such as 30d or 1h30m\n"
                  "  hint: the units are ns, us, ms, s, min, h, d and w; months and years differ "
                  "in length, so give their days",
                  data::quote(text)));
}

}  // namespace fitlet
