#include <fmt/format.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <thread>

#include "commands.hpp"
#include "data_arguments.hpp"
#include "data_summary.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/process.hpp"
#include "outputs.hpp"
#include "ridge_arguments.hpp"
#include "stream_session.hpp"

namespace fitlet::cli {
namespace {

struct StreamArguments : SessionArguments {
  std::filesystem::path model;
  double checkpoint_seconds = 10.0;
  DataArguments data{"-"};
  /// For a new model.
  std::size_t start_lines = 100;
  RidgeOptions options;
  std::vector<RidgeSetting> settings;
};

/// Checkpoints by the clock, and ends the process on a signal, even while no input comes.
void watch(StreamSession& session, const platform::StopSignals& signals, double seconds) {
  try {
    while (!signals.wait(seconds)) session.checkpoint();
    session.finish();
  } catch (const std::exception& error) {
    warn(error.what());
    std::_Exit(1);
  }
  std::_Exit(0);
}

void check_paths(StreamArguments& arguments) {
  if (arguments.output.empty()) arguments.output = arguments.model;
  arguments.data.protect_from(arguments.output);
  claim_output(arguments.output);
  arguments.data.protect_from(arguments.curve);
  claim_extra_output(arguments.curve, arguments.output, {arguments.model});
}

/// The same command line may start a model and later go on with it, but not change it.
Model load(const StreamArguments& arguments) {
  Model model = Model::load(arguments.model);
  require_online(model);
  for (const auto& [option, same] : arguments.settings) {
    if (option.given() && !same(arguments.options, ridge_options_of(model)))
      refuse_change(option.name(), arguments.model);
  }
  arguments.data.require_schema(model.schema, arguments.model);
  model.set_n_jobs(arguments.data.options.n_jobs);
  return model;
}

Model start(StreamArguments& arguments, const DataReader& reader) {
  arguments.options.n_jobs = arguments.data.options.n_jobs;
  Model model = blank_ridge(reader.schema(), arguments.options);
  remember_weight(model, arguments.data.options);
  say_schema(arguments.report.status, model.schema);
  return model;
}

void start_watching(const std::shared_ptr<StreamArguments>& arguments,
                    const std::shared_ptr<StreamSession>& session,
                    const platform::StopSignals& signals) {
  // It lasts as long as the process, and so keeps what it uses alive.
  std::thread([arguments, session, signals] {
    watch(*session, signals, arguments->checkpoint_seconds);
  }).detach();
}

void run(const std::shared_ptr<StreamArguments>& arguments) {
  constexpr std::size_t most_rows = 256;
  check_paths(*arguments);
  DataOptions options = arguments->data.options;
  options.progress = nullptr;
  std::shared_ptr<StreamSession> session;
  options.skipped = [&](const std::string& message) { session->take_bad_row(message); };
  const platform::StopSignals signals;
  bool signalled = false;
  options.stop_waiting = [&] {
    signalled = signals.wait(0);
    return signalled;
  };
  std::optional<DataReader> reader;
  if (exists(arguments->model)) {
    session = std::make_shared<StreamSession>(*arguments, load(*arguments),
                                              arguments->output == arguments->model);
  } else {
    arguments->report.status.say(fmt::format(
        "there is no {} yet, so the first {} lines will settle the columns of a new model",
        arguments->model.string(), arguments->start_lines));
    options.grow = true;
    reader.emplace("-", arguments->start_lines, options);
    session = std::make_shared<StreamSession>(*arguments, start(*arguments, *reader), false);
  }
  // After a signal the reader gives the lines that had come, and ends.
  if (!signalled) start_watching(arguments, session, signals);
  try {
    if (!reader) reader = learning_reader(session->model(), "-", Reading::live, options);
    say_layout(arguments->report.status, "-", reader->summary());
    for (Rows rows; reader->read(rows, most_rows);) session->take(rows, *reader);
    session->end_input(*reader);
  } catch (...) {
    session->abandon();
    throw;
  }
  session->finish();
}

}  // namespace

void declare_stream(Command& command) {
  const auto arguments = std::make_shared<StreamArguments>();
  command
      .path("MODEL", "", "A ridge model, saved in place; if there is none, it is started",
            arguments->model)
      .required();
  command.path("-o,--output", "MODEL", "Save here instead", arguments->output);
  command.number("--checkpoint-seconds", "Time between saves", arguments->checkpoint_seconds,
                 positive);
  command.integer("--checkpoint-rows", "Also save after every N rows learned",
                  arguments->checkpoint_rows, 1);
  command.path("--curve", "FILE", "Write the learning curve at each save", arguments->curve);
  arguments->data.declare_weight(command);
  command.group("A new model");
  command
      .integer("--start-lines", "Lines to wait for, which settle the columns and the task",
               arguments->start_lines, 1, 1'000'000)
      .shown_as("100");
  const Option alpha = command.listed("alpha", arguments->options.alpha);
  arguments->settings = declare_ridge_options(command, arguments->options);
  arguments->settings.push_back(setting_of<&RidgeOptions::alpha>(alpha));
  arguments->data.declare_options(command, arguments->report.status, true);
  arguments->report.declare(command);
  command.examples(
      "  tail -n +1 -f sensor.csv | fitlet stream sensor.fitlet --forgetting 0.999\n\n"
      "Each row on stdin gets one line on stdout, which is empty for a bad row. A row that has "
      "its\n"
      "target is then learned. SIGINT, SIGTERM and SIGHUP save the model and end the run.");
  command.on_run([arguments] { run(arguments); });
}

}  // namespace fitlet::cli
