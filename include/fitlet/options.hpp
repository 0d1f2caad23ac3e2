#pragma once

#include <limits>
#include <string>
#include <string_view>

// An option has one name in C++, Python and the command. One table holds each option's range and
// help, so that the fronts check and describe it alike.

namespace fitlet {

/// The values that a number may take. By default, every finite one.
struct Range {
  double least = std::numeric_limits<double>::lowest();
  double most = std::numeric_limits<double>::max();
  /// Whether `least` itself is left out.
  bool open = false;
  /// For a message, such as "above 0".
  std::string_view words = "finite";

  [[nodiscard]] constexpr bool contains(double value) const {
    return (open ? value > least : value >= least) && value <= most;
  }
};

inline constexpr Range positive = {.least = 0, .open = true, .words = "above 0"};
inline constexpr Range not_negative = {.least = 0, .words = "0 or more"};
inline constexpr Range fraction = {.least = 0, .most = 1, .open = true, .words = "in (0, 1]"};

struct OptionSpec {
  std::string_view name;
  std::string_view help;
  Range range{};
  /// What to do about a value that is out of range, where that is not obvious.
  std::string_view remedy{};
};

/// The table's entry. Throws std::logic_error if there is none.
[[nodiscard]] const OptionSpec& option_named(std::string_view name);

/// Throws InvalidOption unless `value` is in the option's range.
void require_in_range(std::string_view name, double value);

/// An option as the user would write it, for a message: `skip_rows`, or `--skip-rows` in the
/// command.
[[nodiscard]] std::string spelled(std::string_view name);

/// The same with a value: `task="regress"` or `--task regress`. Numbers get no quotes, and the
/// values "true" and "false" give `header=False` or `--no-header`.
[[nodiscard]] std::string spelled(std::string_view name, std::string_view value);

/// Makes all later messages of this process spell options as a command's flags.
void spell_options_as_flags();

}  // namespace fitlet
