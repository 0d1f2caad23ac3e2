#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// Reads and words users' text as the library does, for the fronts' options and messages.
namespace fitlet::data {

/// A double tells every whole number below this from its neighbours.
inline constexpr double exact_integer_limit = 0x1p53;

/// NaN unless all of `text` is a number.
[[nodiscard]] double to_number(std::string_view text, char decimal = '.');

/// Composed, and in lower case. Of text that is not UTF-8, only the ASCII letters change.
[[nodiscard]] std::string lowered(std::string_view text);

/// For a message: in quotes, cut short, with control characters escaped.
[[nodiscard]] std::string quote(std::string_view text);
/// The first few texts, quoted.
[[nodiscard]] std::string quote_some(std::span<const std::string> texts);
/// Such as `1 row` and `3 rows`.
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);
/// Such as `column 4 ("age")`.
[[nodiscard]] std::string column_title(std::size_t index, std::string_view name);

}  // namespace fitlet::data
