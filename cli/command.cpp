#include "command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>

#include "console.hpp"
#include "fitlet/text.hpp"

namespace fitlet::cli {

bool Option::given() const { return option_->count() > 0; }
std::string Option::name() const { return option_->get_name(); }
Option Option::required() { return Option(option_->required()); }
Option Option::excludes(Option other) { return Option(option_->excludes(other.option_)); }
Option Option::needs(Option other) { return Option(option_->needs(other.option_)); }

Option Option::shown_as(const std::string& value) {
  return Option(
      option_->description(fmt::format("{} (default {})", option_->get_description(), value)));
}

double parse_number(const std::string& text, Range range) {
  const double value = data::to_number(text);
  if (!range.contains(value)) {
    throw UsageError(fmt::format(
        "must be a number{}, got {}",
        range.words == Range().words ? "" : fmt::format(" {}", range.words), data::quote(text)));
  }
  return value;
}

std::vector<double> parse_numbers(const std::string& text, Range range) {
  std::vector<double> values;
  for (std::size_t first = 0; first <= text.size();) {
    const std::size_t last = std::min(text.size(), text.find(',', first));
    values.push_back(parse_number(text.substr(first, last - first), range));
    first = last + 1;
  }
  return values;
}

std::int64_t parse_integer(const std::string& text, std::int64_t least, std::int64_t most) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least || value > most) {
    throw UsageError(fmt::format("must be a whole number from {} to {}, got {}", least, most,
                                 data::quote(text)));
  }
  return value;
}

std::int64_t parse_size(const std::string& text) {
  std::string lower = data::lowered(text);
  std::erase(lower, ' ');
  const std::size_t split = std::min(lower.find_first_of("bkmg"), lower.size());
  const double count = data::to_number(lower.substr(0, split));
  const std::string unit = lower.substr(split);
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmg").find(unit[0]);
  const bool is_unit =
      unit.size() <= 1 || (power > 0 && (unit.substr(1) == "b" || unit.substr(1) == "ib"));
  const double bytes = std::ldexp(count, static_cast<int>(10 * power));
  if (!is_unit || !(bytes >= 1 && bytes < 1e18)) {
    throw UsageError("must be a size such as 2000, 8KB or 16MB, got " + data::quote(text));
  }
  return static_cast<std::int64_t>(bytes);
}

Command Command::subcommand(const std::string& name, const std::string& summary) {
  app_->require_subcommand(1);
  return Command(*app_->add_subcommand(name, summary)->group("Commands"));
}

void Command::group(const std::string& title) { app_->option_defaults()->group(title); }
void Command::examples(const std::string& text) { app_->footer("Examples:\n" + text); }
Option Command::declared(const std::string& name) { return Option(app_->get_option(name)); }
void Command::on_run(std::function<void()> action) { app_->callback(std::move(action)); }

Option Command::option(const std::string& names, const std::string& value_name,
                       const std::string& help,
                       const std::function<void(const std::string&)>& set) {
  const auto take = [set, name = names.substr(names.rfind(',') + 1)](const std::string& text) {
    try {
      set(text);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{} {}", name, error.what()));
    }
  };
  return Option(app_->add_option_function<std::string>(names, take, help)
                    ->option_text(value_name.empty() ? " " : value_name));
}

Option Command::flag(const std::string& names, const std::string& help,
                     const std::function<void()>& set) {
  return Option(app_->add_flag_callback(names, set, help));
}

Option Command::flag(const std::string& names, const std::string& help, bool& value) {
  return flag(names, help, [&value] { value = true; });
}

Option Command::number(const std::string& names, const std::string& help, double& value,
                       Range range) {
  return option(names, "X", help,
                [&value, range](const std::string& text) { value = parse_number(text, range); })
      .shown_as(fmt::to_string(value));
}

Option Command::listed(std::string_view name, double& value) {
  const OptionSpec& spec = option_named(name);
  return number(spelled(name), std::string(spec.help), value, spec.range);
}

Option Command::listed(std::string_view name, bool& value) {
  return flag(spelled(name), help_of(name), value);
}

Option Command::path(const std::string& names, const std::string& value_name,
                     const std::string& help, std::filesystem::path& value) {
  return option(names, value_name, help, [&value](const std::string& text) {
    if (text.empty()) throw UsageError("is empty, expected a path");
    value = text;
  });
}

Option Command::list(const std::string& names, const std::string& value_name,
                     const std::string& help, std::vector<std::string>& values) {
  return Option(app_->add_option(names, values, help)
                    ->delimiter(',')
                    ->allow_extra_args(false)
                    ->option_text(value_name));
}

Option Command::paths(const std::string& name, const std::string& help,
                      std::vector<std::filesystem::path>& values) {
  const auto take = [&values](const std::vector<std::string>& texts) {
    values.assign(texts.begin(), texts.end());
  };
  return Option(
      app_->add_option_function<std::vector<std::string>>(name, take, help)->option_text("..."));
}

Option Command::pick(const std::string& names, const std::string& help,
                     std::span<const std::string_view> choices,
                     const std::function<void(std::size_t)>& set) {
  const std::string listed = fmt::format("{}", fmt::join(choices, ", "));
  return option(names, "NAME", fmt::format("{}: {}", help, listed), [=](const std::string& text) {
    const auto found = std::ranges::find(choices, data::lowered(text));
    if (found == choices.end()) {
      throw UsageError(fmt::format("must be one of {}; got {}", listed, data::quote(text)));
    }
    set(static_cast<std::size_t>(found - choices.begin()));
  });
}

void dispatch(std::span<const CommandEntry> commands, int argc, const char* const* argv) {
  CLI::App app("Exact online ridge regression and kernel SVMs.", "fitlet");
  app.set_version_flag("--version", "fitlet " FITLET_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.footer("Run `fitlet COMMAND --help` for a command's options and examples.");
  const std::vector<std::string_view> words(argv, argv + argc);
  std::vector<std::string_view> names;
  for (const CommandEntry& entry : commands) {
    Command command(*app.add_subcommand(entry.name, entry.summary)->group("Commands")->footer(""));
    // The others need only their names, and declaring them all takes as long as a small job.
    if (std::ranges::count(words, std::string_view(entry.name)) > 0) entry.declare(command);
    names.emplace_back(entry.name);
  }
  if (argc < 2) throw UsageError("expected a command\n\n" + app.help());
  if (argv[1][0] != '-' && std::ranges::count(names, argv[1]) == 0) {
    throw UsageError(fmt::format("{} is no command; choose from {}", data::quote(argv[1]),
                                 fmt::join(names, ", ")));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print(text.str());
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}\n  hint: see `fitlet {}--help`", error.what(),
                                 argv[1][0] == '-' ? "" : argv[1] + std::string(" ")));
  }
}

}  // namespace fitlet::cli
