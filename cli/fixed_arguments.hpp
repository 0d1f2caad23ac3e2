#pragma once

#include <string>

#include "command.hpp"
#include "console.hpp"
#include "data_arguments.hpp"
#include "fitlet/fixed_svm.hpp"

// What `svm --fixed`, `sweep` and `fpga` share.
namespace fitlet::cli {

/// Reads such as "6.18". Throws UsageError.
void parse_format(const std::string& text, FixedFormat& format);

/// Declares --guard-bits, --input-frac-bits and --input-int-bits.
std::vector<Option> declare_format_details(Command& command, FixedFormat& format);
/// Declares -C, --gamma, --tol and --max-iter.
void declare_fixed_training(Command& command, FixedSvmOptions& options);

/// Throws UsageError for options that no data could suit.
void check_fixed_options(const FixedSvmOptions& options, bool with_format = true);

/// Throws InvalidInput unless the data has classes.
void require_classes(const Dataset& data);

/// Makes the options show their progress on `status`, and use the data's n_jobs.
void attach(FixedSvmOptions& options, const DataArguments& data, const Status& status);

}  // namespace fitlet::cli
