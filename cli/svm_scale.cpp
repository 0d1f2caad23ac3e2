#include <fmt/format.h>

#include "console.hpp"
#include "fitlet/libsvm_ranges.hpp"
#include "libsvm_commands.hpp"
#include "outputs.hpp"

namespace fitlet::cli {
namespace {

constexpr const char* scale_usage = R"(Usage: svm-scale [options] data_filename
options:
-l lower : what a feature's least value becomes (default -1)
-u upper : what its greatest value becomes (default +1)
-y y_lower y_upper : the same for the labels (default: leave them)
-s save_filename : save the ranges
-r restore_filename : use saved ranges
The data may be gzipped or piped; - is standard input.
)";

void run_scale(LibsvmArguments& given) {
  LibsvmRanges ranges;
  std::string save;
  std::string restore;
  for (std::string flag; !(flag = given.next_flag()).empty();) {
    if (flag == "-l") {
      ranges.limits.low = given.number();
    } else if (flag == "-u") {
      ranges.limits.high = given.number();
    } else if (flag == "-y") {
      ranges.label_limits = Interval{given.number(), given.number()};
    } else if (flag == "-s") {
      save = given.text();
    } else if (flag == "-r") {
      restore = given.text();
    } else {
      given.refuse_flag();
    }
  }
  for (const Interval limits : {ranges.limits, ranges.label_limits.value_or(ranges.limits)}) {
    if (limits.low >= limits.high) throw UsageError("inconsistent lower/upper specification");
  }
  if (!save.empty() && !restore.empty()) throw UsageError("cannot use -r and -s simultaneously");
  const std::string data = given.files(1, 1)[0];
  protect(data, save);
  if (!save.empty()) claim_output(save);

  const data::LibsvmRows rows = data::read_libsvm_rows(data);
  ranges.measure(rows);
  if (ranges.features.contains(0)) {
    libsvm_warning(
        "indices should start from 1; index 0 is scaled like any other, unlike in LIBSVM");
  }
  if (!restore.empty()) {
    const auto varying = ranges.features;
    ranges.load(restore);
    for (const auto& feature : varying) {
      if (ranges.features.contains(feature.first)) continue;
      libsvm_warning(
          fmt::format("feature index {} appeared in file {} was not seen in the scaling factor "
                      "file {}. The feature is scaled to 0.",
                      feature.first, data, restore));
    }
  }
  const std::uint64_t written = ranges.write_scaled(rows, print);
  flush_output();
  if (!save.empty()) ranges.save(save);
  if (written > rows.x.values.size()) {
    libsvm_warning(
        fmt::format("original #nonzeros {}\n       > new      #nonzeros {}\n"
                    "If feature values are non-negative and sparse, use -l 0 rather than the "
                    "default -l -1",
                    rows.x.values.size(), written));
  }
}

}  // namespace

constinit const LibsvmCommand svm_scale_command = {
    "svm-scale", "Scale a LIBSVM file with LIBSVM's flags and range files", scale_usage, run_scale};

}  // namespace fitlet::cli
