#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace fitlet::cli {

/// A command line that makes no sense, whatever the data. The exit code is 2.
using UsageError = InvalidOption;

/// An option that has been declared.
class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  /// Whether the command line has it.
  [[nodiscard]] bool given() const;
  [[nodiscard]] std::string name() const;
  Option required();
  Option excludes(Option other);
  Option needs(Option other);
  /// Shows a default in the help.
  Option shown_as(const std::string& value);

 private:
  CLI::Option* option_;
};

[[nodiscard]] inline std::string help_of(std::string_view option) {
  return std::string(option_named(option).help);
}

/// These throw UsageError.
[[nodiscard]] double parse_number(const std::string& text, Range range = {});
[[nodiscard]] std::vector<double> parse_numbers(const std::string& text, Range range);
[[nodiscard]] std::int64_t parse_integer(const std::string& text, std::int64_t least,
                                         std::int64_t most);
/// Bytes, or a number of KB, MB or GB, which are powers of 1024.
[[nodiscard]] std::int64_t parse_size(const std::string& text);

/// Declares a command's arguments. It keeps CLI11, which is slow to compile, in one source file.
///
/// `names` is such as "-o,--output", or "DATA" for a positional argument. The variables must last
/// until the command has run; what they hold beforehand is the default.
class Command {
 public:
  explicit Command(CLI::App& app) : app_(&app) {}

  /// A command under this one, which then needs one of them named.
  Command subcommand(const std::string& name, const std::string& summary);

  /// Puts the options that follow under a heading in the help.
  void group(const std::string& title);
  /// Ends the help.
  void examples(const std::string& text);

  /// `set` may throw UsageError; the option's name is put before its message.
  Option option(const std::string& names, const std::string& value_name, const std::string& help,
                const std::function<void(const std::string&)>& set);
  Option flag(const std::string& names, const std::string& help, const std::function<void()>& set);
  Option flag(const std::string& names, const std::string& help, bool& value);
  Option number(const std::string& names, const std::string& help, double& value, Range range = {});
  Option path(const std::string& names, const std::string& value_name, const std::string& help,
              std::filesystem::path& value);
  /// Comma-separated; the option may be repeated.
  Option list(const std::string& names, const std::string& value_name, const std::string& help,
              std::vector<std::string>& values);
  /// A positional argument that takes all the paths that are left.
  Option paths(const std::string& name, const std::string& help,
               std::vector<std::filesystem::path>& values);

  template <class Integer>
  Option integer(const std::string& names, const std::string& help, Integer& value,
                 std::int64_t least = 0, std::int64_t most = INT32_MAX) {
    return option(names, "N", help, [&value, least, most](const std::string& text) {
      value = static_cast<Integer>(parse_integer(text, least, most));
    });
  }

  /// `choices` are indexed by the enumerators' values.
  template <class Enum>
  Option choice(const std::string& names, const std::string& help, Enum& value,
                std::span<const std::string_view> choices) {
    return pick(names, help, choices,
                [&value](std::size_t index) { value = static_cast<Enum>(index); })
        .shown_as(std::string(choices[static_cast<std::size_t>(value)]));
  }
  template <class Enum>
  Option choice(const std::string& names, const std::string& help, std::optional<Enum>& value,
                std::span<const std::string_view> choices) {
    return pick(names, help, choices,
                [&value](std::size_t index) { value = static_cast<Enum>(index); });
  }

  /// These declare an option of the library's table, with its help and its range.
  Option listed(std::string_view name, double& value);
  Option listed(std::string_view name, bool& value);
  Option listed(std::string_view name, std::vector<std::string>& values,
                const std::string& shown = "A,B") {
    return list(spelled(name), shown, help_of(name), values);
  }
  template <std::integral Integer>
  Option listed(std::string_view name, Integer& value) {
    const OptionSpec& spec = option_named(name);
    return integer(spelled(name), std::string(spec.help), value,
                   static_cast<std::int64_t>(spec.range.least),
                   static_cast<std::int64_t>(spec.range.most));
  }
  template <class Enum>
  Option listed(std::string_view name, Enum& value, std::span<const std::string_view> choices) {
    return choice(spelled(name), help_of(name), value, choices);
  }

  /// The option that already has this name.
  Option declared(const std::string& name);

  /// Sets what the command does. It reports failure by throwing.
  void on_run(std::function<void()> action);

 private:
  Option pick(const std::string& names, const std::string& help,
              std::span<const std::string_view> choices,
              const std::function<void(std::size_t)>& set);

  CLI::App* app_;
};

struct CommandEntry {
  const char* name;
  const char* summary;
  void (*declare)(Command&);
};

/// Runs the command that the arguments name, or prints the help or the version.
void dispatch(std::span<const CommandEntry> commands, int argc, const char* const* argv);

}  // namespace fitlet::cli
