#include "libsvm_commands.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "console.hpp"
#include "fitlet/process.hpp"

namespace fitlet::cli {
namespace {

constexpr std::array programs = {&svm_train_command, &svm_predict_command, &svm_scale_command};

int run(const LibsvmCommand& command, std::span<const char* const> words) {
  const bool help = words.size() == 1 && words[0] == std::string_view("--help");
  try {
    if (help || words.empty()) {
      print(command.usage);
    } else {
      LibsvmArguments arguments(words);
      command.run(arguments);
    }
    flush_output();
    return words.empty() ? 1 : 0;
  } catch (const UsageError& error) {
    platform::write_standard_error(
        fmt::format("ERROR: {}\n  hint: see `{} --help`\n", error.what(), command.name));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    platform::write_standard_error(fmt::format("ERROR: {}\n", error.what()));
  }
  return 1;
}

}  // namespace

std::string LibsvmArguments::next_flag() {
  flag_ = words_.empty() ? "" : words_.front();
  if (flag_.size() < 2 || flag_[0] != '-') return {};
  words_ = words_.subspan(1);
  return flag_;
}

std::string LibsvmArguments::text() {
  if (words_.empty()) throw UsageError(flag_ + " needs a value");
  return std::exchange(words_, words_.subspan(1)).front();
}

double LibsvmArguments::number(Range range) {
  const std::string value = text();
  try {
    return parse_number(value, range);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{} {}", flag_, error.what()));
  }
}

double LibsvmArguments::number_or_infinity(Range range) {
  if (words_.empty() || std::strtod(words_.front(), nullptr) != HUGE_VAL) return number(range);
  words_ = words_.subspan(1);
  return HUGE_VAL;
}

int LibsvmArguments::integer(int least, int most) {
  const double value = number();
  if (value != std::floor(value) || value < least || value > most) {
    throw UsageError(
        fmt::format("{} must be a whole number from {} to {}, got {}", flag_, least, most, value));
  }
  return static_cast<int>(value);
}

void LibsvmArguments::refuse_flag() const { throw UsageError("unknown option: " + flag_); }

std::vector<std::string> LibsvmArguments::files(std::size_t least, std::size_t most) const {
  if (words_.size() < least) throw UsageError("a file name is missing");
  for (const std::string_view word : words_) {
    if (word.size() < 2 || word[0] != '-') continue;
    throw UsageError(fmt::format("{} must come before the file names", word));
  }
  if (words_.size() > most) throw UsageError(fmt::format("{} is one file too many", words_[most]));
  return {words_.begin(), words_.end()};
}

std::vector<CommandEntry> libsvm_command_entries() {
  std::vector<CommandEntry> entries;
  entries.reserve(programs.size());
  for (const LibsvmCommand* command : programs) {
    entries.push_back({command->name, command->summary, [](Command& /*unused*/) {}});
  }
  return entries;
}

std::optional<int> run_libsvm_command(int argc, const char* const* argv) {
  const std::span words(argv, static_cast<std::size_t>(argc));
  for (std::size_t place = 0; place < 2 && place < words.size(); ++place) {
    const std::string name =
        place == 0 ? std::filesystem::path(words[0]).filename().string() : words[1];
    for (const LibsvmCommand* command : programs) {
      if (name == command->name) return run(*command, words.subspan(place + 1));
    }
  }
  return std::nullopt;
}

void libsvm_warning(std::string_view message) {
  platform::write_standard_error(fmt::format("WARNING: {}\n", message));
}

}  // namespace fitlet::cli
