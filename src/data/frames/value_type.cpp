#include "data/frames/value_type.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "fitlet/text.hpp"

namespace fitlet::data {
namespace {

struct KnownFormat {
  std::string_view format;
  Storage storage;
  std::size_t bytes = 0;
  std::int64_t ticks_per_day = 0;
};

constexpr std::int64_t seconds = 86'400;
constexpr std::int64_t milliseconds = 1000 * seconds;
constexpr std::int64_t microseconds = 1000 * milliseconds;
constexpr std::int64_t nanoseconds = 1000 * microseconds;

constexpr auto known_formats = std::to_array<KnownFormat>({
    {"g", Storage::float64, 8},
    {"f", Storage::float32, 4},
    {"e", Storage::float16, 2},
    {"l", Storage::int64, 8},
    {"i", Storage::int32, 4},
    {"s", Storage::int16, 2},
    {"c", Storage::int8, 1},
    {"L", Storage::uint64, 8},
    {"I", Storage::uint32, 4},
    {"S", Storage::uint16, 2},
    {"C", Storage::uint8, 1},
    {"n", Storage::null},
    {"b", Storage::truth_bit},
    {"?", Storage::truth_byte, 1},
    {"u", Storage::text32, 4},
    {"U", Storage::text64, 8},
    {"vu", Storage::text_view, 16},
    {"tdD", Storage::date, 4, 1},
    {"tdm", Storage::date, 8, milliseconds},
    {"tss", Storage::date, 8, seconds},
    {"tsm", Storage::date, 8, milliseconds},
    {"tsu", Storage::date, 8, microseconds},
    {"tsn", Storage::date, 8, nanoseconds},
    {"tts", Storage::time_of_day, 4, seconds},
    {"ttm", Storage::time_of_day, 4, milliseconds},
    {"ttu", Storage::time_of_day, 8, microseconds},
    {"ttn", Storage::time_of_day, 8, nanoseconds},
});

ValueType unreadable(std::string_view format) {
  static constexpr auto descriptions = std::to_array<std::array<std::string_view, 2>>({
      {"+l", "lists"},
      {"+L", "lists"},
      {"+w", "lists"},
      {"+v", "lists"},
      {"+s", "structures"},
      {"+m", "maps"},
      {"+u", "unions"},
      {"+r", "run-end encoded values"},
      {"tD", "durations"},
      {"ti", "intervals"},
      {"z", "binary values"},
      {"Z", "binary values"},
      {"vz", "binary values"},
      {"w:", "binary values"},
  });
  for (const auto& [start, description] : descriptions) {
    if (format.starts_with(start)) {
      return {.storage = Storage::unreadable, .description = std::string(description)};
    }
  }
  return {.storage = Storage::unreadable, .description = "values of Arrow's type " + quote(format)};
}

/// The format is "d:precision,scale", and then ",bits" unless there are 128.
ValueType decimal(std::string_view format) {
  std::array<int, 3> fields = {0, 0, 128};
  const char* const last = format.data() + format.size();
  const char* separator = format.data() + 1;
  for (int& field : fields) {
    if (separator != last) separator = std::from_chars(separator + 1, last, field).ptr;
  }
  const auto [precision, scale, bits] = fields;
  if (separator != last || (bits != 32 && bits != 64 && bits != 128 && bits != 256)) {
    return unreadable(format);
  }
  return {.storage = Storage::decimal, .bytes = static_cast<std::size_t>(bits) / 8, .scale = scale};
}

}  // namespace

ValueType type_of_format(std::string_view format) {
  if (format.starts_with("d:")) return decimal(format);
  // A timestamp's zone follows a colon. Its ticks count from 1970 in UTC whatever that is.
  const auto* const known =
      std::ranges::find(known_formats, format.substr(0, format.find(':')), &KnownFormat::format);
  if (known == known_formats.end()) return unreadable(format);
  return {.storage = known->storage, .bytes = known->bytes, .ticks_per_day = known->ticks_per_day};
}

}  // namespace fitlet::data
