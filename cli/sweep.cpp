#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "fitlet/word_lengths.hpp"
#include "fixed_arguments.hpp"
#include "report.hpp"

namespace fitlet::cli {
namespace {

using Json = nlohmann::ordered_json;

struct SweepArguments {
  DataArguments data;
  ReportArguments report;
  /// The sweep chooses the formats, so no one format is checked beforehand.
  FixedSvmRecipe recipe{.floating = true};
  SweepOptions sweep;
  std::vector<std::string> widths;
  FoldOptions folds;
};

std::string as_line(const FormatScore& score, std::size_t folds) {
  const std::string name = score.format ? fmt::format("[{}]", format_name(*score.format)) : "float";
  if (!score.refusal.empty()) {
    return fmt::format("{:<8} {}\n", name, score.refusal.substr(0, score.refusal.find('\n')));
  }
  const auto if_fixed = [&](auto value) { return score.format ? fmt::to_string(value) : "-"; };
  const FixedFormat format = score.format.value_or(FixedFormat{});
  return fmt::format("{:<8} {:>4} {:>5} {:>6} {:6.2f}% {:10.0f} {:>9} {:>11} {:>12}  {}\n", name,
                     if_fixed(format.word_bits()), if_fixed(format.guard_bits),
                     if_fixed(format.input_bits()), 100 * score.error, score.iterations,
                     fmt::format("{}/{}", score.converged, folds), if_fixed(score.memory_bits),
                     if_fixed(score.device_bytes),
                     score.safe             ? "yes"
                     : score.overflowed > 0 ? "no, overflows"
                                            : "no");
}

void print_table(const WordLengthSweep& sweep, std::size_t folds) {
  print("format   bits guard inputs   error iterations converged memory_bits device_bytes  safe\n");
  print(as_line(sweep.floating, folds));
  for (const FormatScore& score : sweep.words) print(as_line(score, folds));
  if (!sweep.smallest) return print("\nno width is safe\n");
  if (!sweep.inputs.empty()) print("\nwith narrower inputs\n");
  for (const FormatScore& score : sweep.inputs) print(as_line(score, folds));
  print(fmt::format("\nsmallest safe: {} bits, --fixed {} --guard-bits {} --input-frac-bits {}\n",
                    sweep.smallest->word_bits(), format_name(*sweep.smallest),
                    sweep.smallest->guard_bits, sweep.smallest->input_frac_bits));
}

Json as_json(const FixedFormat& format) {
  return {{"fixed", format_name(format)},
          {"bits", format.word_bits()},
          {"guard_bits", format.guard_bits},
          {"input_frac_bits", format.input_frac_bits}};
}

Json as_json(const FormatScore& score) {
  Json object = score.format ? as_json(*score.format) : Json::object();
  if (!score.refusal.empty()) {
    object["refused"] = true;
  } else {
    object["cv_error"] = score.error;
    object["iterations"] = score.iterations;
    object["converged_folds"] = score.converged;
    object["overflowed_folds"] = score.overflowed;
    if (score.format) object["memory_bits"] = score.memory_bits;
    if (score.format) object["device_bytes"] = score.device_bytes;
  }
  object["safe"] = score.safe;
  return object;
}

Json as_json(const std::vector<FormatScore>& scores) {
  Json list = Json::array();
  for (const FormatScore& score : scores) list.push_back(as_json(score));
  return list;
}

void run(SweepArguments& arguments) {
  FixedSvmOptions& options = arguments.recipe.options;
  const Status& status = arguments.report.status;
  for (const std::string& text : arguments.widths) {
    try {
      arguments.sweep.widths.push_back(
          static_cast<int>(parse_integer(text, options.format.int_bits + 1, 32)));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("each of --widths {}", error.what()));
    }
  }
  const Dataset data = read_for_fixed_point(arguments.data, arguments.recipe, status);
  const std::vector<Fold> folds = make_folds(data.rows.y.values(), arguments.folds);
  const WordLengthSweep sweep =
      sweep_word_lengths(data.rows.x, data.rows.y.values(), options, folds, arguments.sweep);
  if (!arguments.report.json) return print_table(sweep, folds.size());
  const Json report = {{"rows", data.rows.size()},
                       {"features", data.schema.features},
                       {"cv_folds", folds.size()},
                       {"floating", as_json(sweep.floating)},
                       {"words", as_json(sweep.words)},
                       {"inputs", as_json(sweep.inputs)},
                       {"smallest", sweep.smallest ? as_json(*sweep.smallest) : Json()},
                       {"seconds", status.seconds()}};
  print(report.dump() + '\n');
}

}  // namespace

void declare_sweep(Command& command) {
  const auto arguments = std::make_shared<SweepArguments>();
  FixedSvmOptions& options = arguments->recipe.options;
  command.group("Formats");
  command.list("--widths", "N,N", "Word lengths to try (default: every second one up to 32)",
               arguments->widths);
  command.integer("--int-bits", "Integer bits, with the sign", options.format.int_bits, 2, 31)
      .shown_as("6");
  declare_format_details(command, options.format);
  command.number("--margin", "Rise in the error rate over floating point that is safe",
                 arguments->sweep.margin, not_negative);
  command.group("SVM");
  declare_fixed_training(command, options);
  command.listed("scale", arguments->sweep.scaling, scaling_names);
  command.listed("cv", arguments->folds.count).shown_as("5");
  command.flag("--no-shuffle", "Take folds in the order of the file",
               [&folds = arguments->folds] { folds.shuffle = false; });
  command.listed("random_state", arguments->folds.random_state).shown_as("0");
  arguments->data.declare(command, arguments->report.status, true);
  arguments->report.declare(command);
  command.examples(
      "  fitlet sweep tumours.csv --target diagnosis --ignore id\n"
      "  fitlet sweep boards.csv -C 3 --gamma 0.5 --guard-bits 0 --widths 20,24,32 --cv 10");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
