#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace fitlet::data {

/// How the values of a column lie in memory.
enum class Storage : std::uint8_t {
  null,  ///< There are none; every cell is a gap.
  truth_bit,
  truth_byte,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  float32,
  float64,
  decimal,
  date,         ///< Ticks since 1970, with or without a time of day.
  time_of_day,  ///< Ticks since midnight.
  text32,       ///< Offsets of 32 bits into a buffer of characters.
  text64,
  text_view,  ///< Arrow's 16-byte views.
  string,     ///< std::string.
  unreadable,
};

struct ValueType {
  Storage storage = Storage::null;
  /// Of one value, or of one offset.
  std::size_t bytes = 0;
  /// A decimal is its integer times 10^-scale.
  int scale = 0;
  std::int64_t ticks_per_day = 0;
  /// What an unreadable column holds, such as "lists".
  std::string description{};

  [[nodiscard]] bool is_truth() const {
    return storage == Storage::truth_bit || storage == Storage::truth_byte;
  }
  [[nodiscard]] bool is_integer() const {
    return storage >= Storage::int8 && storage <= Storage::uint64;
  }
  [[nodiscard]] bool is_time() const {
    return storage == Storage::date || storage == Storage::time_of_day;
  }
  [[nodiscard]] bool is_text() const {
    return storage >= Storage::text32 && storage <= Storage::string;
  }
};

/// The type that one of Arrow's format strings, or the "?" of ColumnView, stands for.
[[nodiscard]] ValueType type_of_format(std::string_view format);

}  // namespace fitlet::data
