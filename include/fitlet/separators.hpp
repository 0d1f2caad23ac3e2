#pragma once

#include <string_view>

namespace fitlet {

// The separators of DataOptions, from the words that users and messages have for them. Each also
// takes the character itself, and throws InvalidOption for anything else. The message lacks the
// option's name, which the caller puts before it.

/// "tab" or "space".
[[nodiscard]] char parse_delimiter(std::string_view text);
/// "point" or "comma".
[[nodiscard]] char parse_decimal(std::string_view text);
/// "point", "comma", "space" or "apostrophe".
[[nodiscard]] char parse_thousands(std::string_view text);

}  // namespace fitlet
