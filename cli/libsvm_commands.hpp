#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "command.hpp"

// svm-train, svm-predict and svm-scale keep LIBSVM's own flags, output and exit codes, so they do
// without Command.
namespace fitlet::cli {

/// Flags of one letter with their values, then file names.
class LibsvmArguments {
 public:
  explicit LibsvmArguments(std::span<const char* const> words) : words_(words) {}

  /// The next flag, such as "-c"; empty once there are no more.
  std::string next_flag();

  /// These take the next value of the current flag, and throw UsageError.
  std::string text();
  double number(Range range = {});
  /// Also takes infinity, as C's strtod spells it.
  double number_or_infinity(Range range = {});
  /// Also takes a whole number with a point, such as the 5.0 that a script prints.
  int integer(int least, int most);
  [[noreturn]] void refuse_flag() const;

  /// Throws UsageError unless that many names are left.
  [[nodiscard]] std::vector<std::string> files(std::size_t least, std::size_t most) const;

 private:
  std::span<const char* const> words_;
  std::string flag_;
};

struct LibsvmCommand {
  const char* name;
  const char* summary;
  const char* usage;
  void (*run)(LibsvmArguments&);
};

extern const LibsvmCommand svm_train_command;
extern const LibsvmCommand svm_predict_command;
extern const LibsvmCommand svm_scale_command;

/// For the program's help.
[[nodiscard]] std::vector<CommandEntry> libsvm_command_entries();

/// If the first argument or the program's own name is one of these commands, runs it and returns
/// the exit code.
[[nodiscard]] std::optional<int> run_libsvm_command(int argc, const char* const* argv);

/// What both commands print before the scale of a regression's residuals.
inline constexpr std::string_view laplace_preamble =
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),";

/// A line on stderr that starts as LIBSVM's warnings do.
void libsvm_warning(std::string_view message);

}  // namespace fitlet::cli
