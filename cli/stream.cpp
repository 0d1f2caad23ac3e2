#include "fitlet/stream.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <memory>
#include <semaphore>
#include <thread>
#include <utility>

#include "commands.hpp"
#include "data_arguments.hpp"
#include "data_summary.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/process.hpp"
#include "fitlet/text.hpp"
#include "outputs.hpp"
#include "report.hpp"
#include "ridge_arguments.hpp"
#include "training.hpp"

namespace fitlet::cli {
namespace {

/// The exit code of a run that fails after it has saved. Running it again on the same rows would
/// learn some twice, which after exit code 1 it never does.
constexpr int failed_after_saving = 3;

struct StreamArguments {
  StreamOptions options;
  double checkpoint_seconds = 10.0;
  DataArguments data{"-"};
  std::vector<RidgeSetting> settings;
  std::vector<std::string> class_weight;
  ReportArguments report;
};

/// One run. A thread reads, and another watches the clock and the signals; either may end it.
class Run final : StreamListener {
 public:
  explicit Run(StreamArguments arguments)
      : arguments_(std::move(arguments)), stream_("-", options(), *this) {}

  /// Returns whether a signal has come meanwhile. The reader then gives what it has, and ends.
  bool prepare() {
    const StreamOptions& given = arguments_.options;
    if (stream_.source().empty()) {
      status().say(fmt::format(
          "there is no {} yet, so the first {} lines will settle the columns of a new model",
          given.model.string(), given.start_lines));
      stream_.start();
      say_schema(status(), stream_.model().schema);
      return signalled_;
    }
    if (stream_.source() != given.model && !given.output.empty())
      status().say(
          fmt::format("going on from {}, where an earlier run saved", given.output.string()));
    // The same command line may start a model and later go on with it, but not change it.
    for (const auto& [option, same] : arguments_.settings) {
      if (option.given() && !same(given.ridge, ridge_options_of(stream_.model())))
        refuse_change(option.name(), stream_.source());
    }
    const auto* const grouped = std::get_if<GroupedRidge>(&stream_.model().learner);
    if (given.adaptive_std && (grouped == nullptr || !grouped->adaptive_std()))
      refuse_change("--adaptive-std", stream_.source());
    const auto* const classifier = std::get_if<OnlineRidgeClassifier>(&stream_.model().learner);
    if (given.probability && (classifier == nullptr || !classifier->class_options().probability))
      refuse_change("--probability", stream_.source());
    if (!given.class_weight.empty() && !stream_.has_its_class_weights())
      refuse_change("--class-weight", stream_.source());
    arguments_.data.require_schema(stream_.model().schema, stream_.source());
    return false;
  }

  void read() {
    end_after([&] { stream_.run(); });
  }

  [[noreturn]] void watch() {
    try {
      end_after([&] {
        while (!signals_.wait(arguments_.checkpoint_seconds)) {
          if (stream_.checkpoint()) say_tally();
        }
      });
    } catch (const std::exception& error) {
      cli::warn(error.what());
      std::_Exit(1);
    }
    std::_Exit(0);
  }

 private:
  [[nodiscard]] const Status& status() const { return arguments_.report.status; }

  StreamOptions options() {
    StreamOptions options = arguments_.options;
    options.data = arguments_.data.options;
    options.data.stop_waiting = [this] { return signalled_ = signals_.wait(0); };
    return options;
  }

  // An empty line for a bad row keeps each later prediction beside its row.
  void answer(const Schema& schema, std::span<const double> predicted) override {
    if (!predicted.empty()) append_prediction(schema, predicted, answers_);
    answers_ += '\n';
  }
  void deliver() override {
    print(answers_);
    answers_.clear();
    flush_output();
  }
  void warn(const std::string& message) override { cli::warn(message); }
  void opened(const DataSummary& summary) override { say_layout(status(), "-", summary); }

  void say_tally() {
    const StreamTally tally = stream_.tally();
    std::string text = fmt::format("{}: {} learned, {} bad", data::counted(tally.rows, "row"),
                                   tally.errors.rows(), tally.bad_rows);
    if (tally.errors.rows() > 0)
      text += fmt::format("; running {} {:.4g}", tally.measure, tally.errors.error());
    status().say(tally.saved ? text + "; saved " + stream_.output().string() : text);
  }

  void end_after(const std::function<void()>& work) {
    std::exception_ptr failure;
    const auto attempt = [&](const std::function<void()>& step) {
      try {
        if (!failure) step();
      } catch (...) {
        failure = std::current_exception();
      }
    };
    attempt(work);
    ending_.acquire();  // For good: the process ends with the thread that comes first.
    attempt([&] { stream_.finish(); });
    say_counts(status(), stream_.tally().summary);
    say_tally();
    attempt([&] { print_result(); });
    try {
      if (failure) std::rethrow_exception(failure);
    } catch (const std::exception& error) {
      if (!stream_.tally().saved) throw;
      cli::warn(error.what());
      std::_Exit(failed_after_saving);
    }
  }

  void print_result() {
    const StreamTally tally = stream_.tally();
    if (tally.saved) say_rows_held(status(), stream_.model(), stream_.output());
    if (!stream_.await_delivery() || !arguments_.report.json) return;
    Facts facts = stream_.model().describe();
    set_fact(facts, "rows", static_cast<std::int64_t>(tally.rows));
    set_fact(facts, "bad_rows", static_cast<std::int64_t>(tally.bad_rows));
    if (tally.errors.rows() > 0) tally.errors.add_facts("prequential", facts);
    set_fact(facts, "seconds", status().seconds());
    arguments_.report.print(facts);
    flush_output();
  }

  StreamArguments arguments_;
  platform::StopSignals signals_;
  bool signalled_ = false;
  std::string answers_;
  std::binary_semaphore ending_{1};
  Stream stream_;
};

void run(StreamArguments& arguments) {
  StreamOptions& options = arguments.options;
  if (parse_class_weights(arguments.class_weight, options.class_weight)) {
    throw UsageError(
        "--class-weight balanced needs all the rows at once\n  hint: give each class its weight, "
        "or start the model on past rows, with `fitlet ridge`");
  }
  const std::filesystem::path& output = options.output.empty() ? options.model : options.output;
  arguments.data.protect_from(output);
  arguments.data.protect_from(options.curve);
  claim_extra_output(options.curve, output, {options.model});
  const auto run = std::make_shared<Run>(arguments);
  // The watcher lasts as long as the process, and so keeps the run alive.
  if (!run->prepare()) std::thread([run] { run->watch(); }).detach();
  run->read();
}

}  // namespace

void declare_stream(Command& command) {
  const auto arguments = std::make_shared<StreamArguments>();
  StreamOptions& options = arguments->options;
  command
      .path("MODEL", "", "A ridge model, saved in place; if there is none, it is started",
            options.model)
      .required();
  command.path("-o,--output", "MODEL", "Save here instead; a later run goes on from it",
               options.output);
  command.number("--checkpoint-seconds", "Time between saves", arguments->checkpoint_seconds,
                 positive);
  command.integer("--checkpoint-rows", "Also save after every N rows learned",
                  options.checkpoint_rows, 1);
  command.path("--curve", "FILE", "Write the learning curve at each save", options.curve);
  arguments->data.declare_weight(command);
  arguments->data.declare_time(command);
  command.group("A new model");
  command
      .integer("--start-lines", "Lines to wait for, which settle the columns and the task",
               options.start_lines, 1, 1'000'000)
      .shown_as("100");
  const Option alpha = command.listed("alpha", options.ridge.alpha);
  arguments->settings = declare_ridge_options(command, options.ridge);
  arguments->settings.push_back(setting_of<&RidgeOptions::alpha>(alpha));
  command.list("--class-weight", "A=X,B=Y", help_of("class_weight"), arguments->class_weight);
  command.listed("probability", options.probability);
  declare_groups(command, arguments->data.options, options.adaptive_std);
  arguments->data.declare_options(command, arguments->report.status, true);
  arguments->report.declare(command);
  command.examples(
      "  tail -n 0 -F sensor.csv | fitlet stream sensor.fitlet --forgetting 0.999\n\n"
      "Each row on stdin gets one line on stdout, which is empty for a bad row. A row that has "
      "its\n"
      "target is then learned. SIGINT, SIGTERM and SIGHUP save the model and end the run.");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
