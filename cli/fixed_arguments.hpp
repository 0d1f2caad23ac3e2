#pragma once

#include <string>

#include "command.hpp"
#include "console.hpp"
#include "data_arguments.hpp"
#include "fitlet/train.hpp"

// What `svm --fixed`, `sweep` and `fpga` share.
namespace fitlet::cli {

/// Reads such as "6.18". Throws UsageError.
void parse_format(const std::string& text, FixedFormat& format);

/// Declares --guard-bits, --input-frac-bits and --input-int-bits.
std::vector<Option> declare_format_details(Command& command, FixedFormat& format);
/// Declares -C, --gamma, --tol and --max-iter.
void declare_fixed_training(Command& command, FixedSvmOptions& options);

/// A progress callback that draws on `status`. It adds any `outlook` as that stands then.
[[nodiscard]] std::function<bool(const SvmProgress&)> shown_on(
    const Status& status, const std::string* outlook = nullptr);

/// Checks the recipe, gives it the data's n_jobs and a progress bar, and reads rows with classes.
[[nodiscard]] Dataset read_for_fixed_point(const DataArguments& data, FixedSvmRecipe& recipe,
                                           const Status& status);

}  // namespace fitlet::cli
