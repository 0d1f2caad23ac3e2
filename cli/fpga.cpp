#include "fitlet/fpga.hpp"

#include <memory>

#include "commands.hpp"
#include "fixed_arguments.hpp"
#include "outputs.hpp"
#include "training.hpp"

namespace fitlet::cli {
namespace {

struct FpgaArguments {
  TrainingArguments training;
  FixedSvmOptions fit;
  std::vector<std::string> class_weight;
  Scaling scaling = Scaling::minmax;
  FpgaOptions core;
  FpgaRunOptions run;
  std::filesystem::path folder;
};

/// The core that holds the data, and what there is to say about the data.
struct Prepared {
  DataSummary summary;
  std::size_t features;
  FpgaDesign design;
};

Prepared prepare(const FpgaArguments& arguments) {
  const TrainingArguments& training = arguments.training;
  FixedSvmRecipe recipe{arguments.fit};
  recipe.options.balance_classes = parse_class_weights(arguments.class_weight, recipe.class_weight);
  Dataset data = read_for_fixed_point(training.data, recipe, training.report.status);
  return {data.summary, data.schema.features,
          FpgaDesign(std::move(data), arguments.scaling, recipe.options, arguments.core,
                     recipe.class_weight, training.pos_label)};
}

void print_report(const FpgaArguments& arguments, const Prepared& prepared, Facts facts) {
  const ReportArguments& report = arguments.training.report;
  facts.emplace(facts.begin(), "features", static_cast<std::int64_t>(prepared.features));
  facts.emplace(facts.begin(), "rows", static_cast<std::int64_t>(prepared.summary.rows));
  facts.emplace_back("seconds", report.status.seconds());
  report.print(facts);
}

void run(FpgaArguments& arguments) {
  TrainingArguments& training = arguments.training;
  const Status& status = training.report.status;
  training.check_paths();
  training.data.protect_from(arguments.run.waveform);
  claim_extra_output(arguments.run.waveform, training.output, {training.test});
  const DataArguments test = training.test_data();
  if (!test.path.empty()) arguments.core.predict = true;
  const Prepared prepared = prepare(arguments);
  status.say("building the core with Verilator, and simulating it");
  FpgaRun result = test.path.empty()
                       ? prepared.design.run(arguments.run)
                       : prepared.design.run_and_test(test.path, test.options, arguments.run);
  // Such a run gives no model, and its report helps to find out why.
  if (!result.matches_host || !result.predictions_match_host)
    print_report(arguments, prepared, result.facts);
  Model model = prepared.design.model_of(result);
  if (!result.model.model().converged()) warn(result.model.model().warning);
  if (result.evaluation) {
    const Facts scores = report_on(*result.evaluation, test, status);
    result.facts.insert(result.facts.end(), scores.begin(), scores.end());
    training.test.clear();  // It has been scored, and may be a pipe.
  }
  training.finish({{prepared.summary, result.facts}, std::move(model)});
}

void declare_core(Command& command, FpgaArguments& arguments) {
  FpgaOptions& core = arguments.core;
  command.group("Core");
  command.choice("--device", "The FPGA", core.device, fpga_device_names);
  command.integer("--lanes", "Features a cycle (default 6; with --external, what fills 128 bits)",
                  core.lanes, 1, 256);
  command
      .option("--fixed", "I.K", "Integer and fraction bits",
              [&](const std::string& text) { parse_format(text, arguments.fit.format); })
      .shown_as("6.18");
  declare_format_details(command, arguments.fit.format);
  command.integer("--max-rows", "Hold this many rows, if DATA has fewer", core.max_rows);
  command.integer("--max-features", "The same for features", core.max_features);
  command.integer("--max-words", "The same for the rows' memory, in words of a feature a lane",
                  core.max_words);
  command.flag("--external", "Read the rows from memory through an AXI4 port", core.external);
  command.flag("--predict", "Build prediction in, as run --test does", core.predict);
  command.integer("--max-classes", "Predict up to this many classes, if DATA has fewer",
                  core.max_classes, 2, 256);
  command.integer("--clock-mhz", "The core's clock", core.clock_mhz, 1, 500).shown_as("50");
  command.group("Partial reconfiguration");
  command.flag("--reconfigure", "Let the optimiser and the kernel share a region",
               core.reconfigure);
  command.integer("--bitstream-bytes", "Of the region", core.bitstream_bytes, 1, 4'000'000)
      .shown_as("109600");
  command.integer("--port-bytes", "Width of the configuration port", core.port_bytes, 1, 64)
      .shown_as("4");
  command.integer("--port-mhz", "Its clock", core.port_mhz, 1, 1000).shown_as("100");
  command.group("SVM");
  declare_fixed_training(command, arguments.fit);
  declare_class_weight(command, arguments.class_weight);
  command.choice("--scale", "How to scale each feature", arguments.scaling, scaling_names);
  command.group("Options");
}

/// Declares a command that prints what `act` returns. `act` takes the design and --output.
template <class Act>
std::shared_ptr<FpgaArguments> declare_report(Command& command, const Act& act) {
  const auto arguments = std::make_shared<FpgaArguments>();
  declare_core(command, *arguments);
  arguments->training.data.declare(command, arguments->training.report.status, true);
  arguments->training.report.declare(command);
  command.on_run([arguments, act] {
    const Prepared prepared = prepare(*arguments);
    print_report(*arguments, prepared, act(prepared.design, arguments->folder));
  });
  return arguments;
}

void declare_run(Command& command) {
  const auto arguments = std::make_shared<FpgaArguments>();
  FpgaRunOptions& options = arguments->run;
  declare_core(command, *arguments);
  command.path("--waveform", "FILE", "Write the start of training as VCD", options.waveform);
  command.integer("--waveform-cycles", "How much of it", options.waveform_cycles, 1, 1'000'000)
      .shown_as("20000");
  command.integer("--stress", "Seeds back-pressure, aborts, resets and bad input", options.stress,
                  1);
  command.path("--build-dir", "FOLDER", "Keep the build here, for the next run", options.build_dir);
  arguments->training.declare(command);
  command.examples(
      "  fitlet fpga run tumours.csv --target diagnosis --ignore id -o tumours.fitlet\n"
      "  fitlet fpga run train.csv --test test.csv");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace

void declare_fpga(Command& command) {
  Command plan = command.subcommand("plan", "Predict memory, cycles and time, beside the paper's");
  declare_report(plan, [](const FpgaDesign& design, const auto&) { return design.plan(); });
  plan.examples("  fitlet fpga plan boards.csv -C 3 --gamma 0.5 --device xc7a35t");

  Command generate = command.subcommand(
      "generate", "Write a folder of RTL, a driver, constraints and a test bench");
  generate
      .path("-o,--output", "FOLDER", "Where to write them",
            declare_report(generate, std::mem_fn(&FpgaDesign::generate))->folder)
      .required();
  generate.examples("  fitlet fpga generate boards.csv -o core && make -C core");

  Command simulate =
      command.subcommand("run", "Train and predict on the RTL in Verilator, and check every bit");
  declare_run(simulate);

  Command synth =
      command.subcommand("synth", "Measure the core's area with Yosys, and its clock with nextpnr");
  synth.path("-o,--output", "FOLDER", "Keep the design and the tools' reports here",
             declare_report(synth, std::mem_fn(&FpgaDesign::synthesise))->folder);
  synth.examples("  fitlet fpga synth boards.csv --device hx8k --input-frac-bits 0 --lanes 14");
}

}  // namespace fitlet::cli
