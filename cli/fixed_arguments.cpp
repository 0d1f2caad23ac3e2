#include "fixed_arguments.hpp"

#include <fmt/format.h>

#include <cmath>

#include "data_summary.hpp"
#include "fitlet/text.hpp"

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
  command.listed("C", options.C);
  command.number("--gamma", "Of the kernel 2^(-gamma L1); a power of two", options.gamma, positive);
  command.listed("tol", options.tol);
  command.listed("max_iter", options.max_iter);
}

std::function<bool(const SvmProgress&)> shown_on(const Status& status, const std::string* outlook) {
  return [&status, outlook](const SvmProgress& progress) {
    const bool several = progress.problems > 1;
    const double done =
        static_cast<double>(progress.problems_done) / static_cast<double>(progress.problems);
    status.progress(fmt::format("{} iterations", progress.iterations) +
                        (several ? "" : fmt::format(", violation {:.3g}", progress.violation)) +
                        (outlook == nullptr || outlook->empty() ? "" : ", " + *outlook),
                    several ? done : std::nan(""));
    return true;
  };
}

Dataset read_for_fixed_point(const DataArguments& data, FixedSvmRecipe& recipe,
                             const Status& status) {
  validate(Recipe{recipe});
  recipe.options.n_jobs = data.options.n_jobs;
  recipe.options.progress = shown_on(status);
  Dataset read = read_training_data(data.path, data.options);
  say_data(status, data.path, read.summary);
  say_schema(status, read.schema);
  require_classes(read);
  return read;
}

}  // namespace fitlet::cli
