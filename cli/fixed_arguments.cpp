#include "fixed_arguments.hpp"

#include <fmt/format.h>

#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/text.hpp"
#include "learners/fixed/inputs.hpp"

namespace fitlet::cli {

void parse_format(const std::string& text, FixedFormat& format) {
  const std::size_t dot = std::min(text.find('.'), text.size());
  try {
    format.int_bits = static_cast<int>(parse_integer(text.substr(0, dot), 2, 31));
    format.frac_bits = static_cast<int>(
        parse_integer(text.substr(std::min(dot + 1, text.size())), 1, 32 - format.int_bits));
  } catch (const UsageError&) {
    throw UsageError(
        fmt::format("must be such as 6.18: at least 2 integer bits with the sign, and at least 1 "
                    "fraction bit, 32 at most in all; got {}",
                    data::quote(text)));
  }
}

std::vector<Option> declare_format_details(Command& command, FixedFormat& format) {
  return {
      command
          .option("--guard-bits", "N", "More fraction bits for F; 0 is the paper's arithmetic",
                  [&format](const std::string& text) {
                    if (text == "auto") return;
                    format.guard_bits = static_cast<int>(parse_integer(text, 0, 29));
                  })
          .shown_as("auto"),
      command.integer("--input-frac-bits",
                      "Fraction bits of the stored inputs (default: the word's)",
                      format.input_frac_bits, 0, 30),
      command.integer("--input-int-bits", "Store signed inputs with these integer bits, not [0, 1]",
                      format.input_int_bits, 0, 32)};
}

void declare_fixed_training(Command& command, FixedSvmOptions& options) {
  command.number("-C", "Price of a margin error", options.C, positive);
  command.number("--gamma", "Of the kernel 2^(-gamma L1); a power of two", options.gamma, positive);
  command.number("--tol", "Tolerance of the stopping rule", options.tol, positive);
  command.integer("--max-iter", "Most iterations for each pair of classes (default: by its size)",
                  options.max_iter, -1, UINT32_MAX);
}

void check_fixed_options(const FixedSvmOptions& options, bool with_format) {
  try {
    fixed::require_valid_options(options);
    if (with_format) static_cast<void>(fixed::settings_for(options));
  } catch (const InvalidInput& error) {
    throw UsageError(error.what());
  }
}

void require_classes(const Dataset& data) {
  if (data.schema.task == Task::classify) return;
  throw InvalidInput(
      "the fixed-point SVM classifies, but the target is not one class a row\n"
      "  hint: name another --target, or give --task classify");
}

void attach(FixedSvmOptions& options, const DataArguments& data, const Status& status) {
  options.n_jobs = data.options.n_jobs;
  options.progress = [&status](const SvmProgress& progress) {
    status.progress(
        fmt::format("{} iterations, gap {:.3g}", progress.iterations, progress.violation),
        progress.problems > 1
            ? static_cast<double>(progress.problems_done) / static_cast<double>(progress.problems)
            : std::nan(""));
    return true;
  };
}

}  // namespace fitlet::cli
