#include <fmt/core.h>
#include <pthread.h>

#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <thread>

#include "commands.hpp"
#include "data_arguments.hpp"
#include "features/dense.hpp"
#include "features/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "io/file.hpp"
#include "learning_curve.hpp"
#include "report.hpp"
#include "row_weights.hpp"

namespace fitlet::cli {
namespace {

using namespace std::chrono_literals;

struct StreamArguments {
  std::filesystem::path model;
  std::filesystem::path output;
  std::filesystem::path curve;
  double checkpoint_seconds = 10.0;
  std::uint64_t checkpoint_rows = 0;
  DataArguments data{"-"};
  RowWeights weights;
  ReportArguments report;
};

/// The model and its tallies. The thread that reads and the one that watches take turns with it.
class Session {
 public:
  explicit Session(const StreamArguments& arguments)
      : arguments_(arguments),
        model_(Model::load(arguments.model)),
        curve_(model_.schema),
        predicted_(model_.schema.outputs) {
    require_online(model_);
    model_.set_n_jobs(arguments.data.options.n_jobs);
  }

  [[nodiscard]] const Model& model() const { return model_; }

  /// Answers and learns the rows one by one, so that how they arrived changes no bit.
  void take(Rows& rows, const std::vector<std::string>& labels) {
    const std::vector<double> weights = arguments_.weights.take(rows);
    const Matrix& x = features::make_dense(rows.x);
    std::unique_lock state(state_);
    if (labels.size() != model_.schema.labels.size()) model_.schema.labels = labels;
    std::string text;
    auto bad = rows.bad_rows.begin();
    for (std::size_t row = 0; row <= rows.size(); ++row) {
      for (; bad != rows.bad_rows.end() && bad->position == row; ++bad) skip(bad->message, text);
      if (row == rows.size()) break;
      try {
        take_row(x.row(row), rows.y.row(row), weights.empty() ? 1.0 : weights[row], text);
      } catch (const InvalidInput& error) {
        skip(fmt::format("standard input, row {}: {}", rows_ + 1, error.what()), text);
      }
      if (unsaved_ > 0 && unsaved_ == arguments_.checkpoint_rows) save();
    }
    // A reader that has stopped must not keep the model from being saved.
    const std::lock_guard printing(output_);
    state.unlock();
    print(text);
    flush_output();
  }

  void take_bad_row(const std::string& message) {
    const std::scoped_lock both(state_, output_);
    std::string text;
    skip(message, text);
    print(text);
    flush_output();
  }

  void checkpoint() {
    const std::lock_guard state(state_);
    if (unsaved_ == 0) return;
    save();
    arguments_.report.status.say(summary());
  }

  /// Saves and reports. Nothing is learned after it.
  void finish() {
    state_.lock();
    if (unsaved_ > 0 || arguments_.output != arguments_.model) save();
    arguments_.report.status.say(summary());
    // Waits for the last predictions to get out.
    if (!output_.try_lock_for(1s) || !arguments_.report.json) return;
    Facts facts = model_.describe();
    set_fact(facts, "rows", static_cast<std::int64_t>(rows_));
    set_fact(facts, "bad_rows", static_cast<std::int64_t>(bad_rows_));
    if (curve_.tally().rows() > 0) curve_.tally().add_facts("prequential", facts);
    set_fact(facts, "seconds", arguments_.report.status.seconds());
    arguments_.report.print(facts);
    flush_output();
  }

 private:
  void take_row(std::span<const double> x, std::span<const double> y, double weight,
                std::string& text) {
    predict_one(model_, x, predicted_);
    if (!std::isnan(y.front())) {
      learn_one(model_, x, y, weight);
      curve_.add(predicted_, y);
      ++unsaved_;
    }
    append_prediction(model_.schema, predicted_, text);
    text += '\n';
    ++rows_;
  }

  /// The empty line keeps each later prediction beside its row.
  void skip(std::string_view message, std::string& text) {
    warn(message);
    text += '\n';
    ++rows_;
    ++bad_rows_;
  }

  void save() {
    model_.save(arguments_.output);
    unsaved_ = 0;
    if (!arguments_.curve.empty()) curve_.save(arguments_.curve);
  }

  [[nodiscard]] std::string summary() const {
    const ErrorTally& tally = curve_.tally();
    std::string counts = fmt::format("{}: {} learned, {} bad", features::counted(rows_, "row"),
                                     tally.rows(), bad_rows_);
    if (tally.rows() == 0) return counts;
    return fmt::format("{}; running {} {:.4g}; saved {}", counts, curve_.measure(), tally.error(),
                       arguments_.output.string());
  }

  const StreamArguments& arguments_;
  std::mutex state_;
  std::timed_mutex output_;
  Model model_;
  LearningCurve curve_;
  std::vector<double> predicted_;
  std::uint64_t rows_ = 0;
  std::uint64_t bad_rows_ = 0;
  std::uint64_t unsaved_ = 0;
};

/// Checkpoints by the clock, and ends the process on a signal, even while no input comes.
void watch(Session& session, const sigset_t& signals, double seconds) {
  const auto period =
      std::chrono::nanoseconds(static_cast<std::int64_t>(std::min(seconds, 1e8) * 1e9));
  const timespec timeout{period / 1s, (period % 1s).count()};
  try {
    while (::sigtimedwait(&signals, nullptr, &timeout) < 0) session.checkpoint();
    session.finish();
  } catch (const std::exception& error) {
    warn(error.what());
    std::_Exit(1);
  }
  std::_Exit(0);
}

void check_paths(StreamArguments& arguments) {
  if (!exists(arguments.model)) {
    throw FileError(fmt::format(
        "there is no model {0}\n  hint: start one from some rows: fitlet ridge first.csv -o {0}",
        arguments.model.string()));
  }
  if (arguments.output.empty()) arguments.output = arguments.model;
  arguments.data.protect_from(arguments.output);
  io::require_writable(arguments.output);
  if (arguments.curve.empty()) return;
  arguments.data.protect_from(arguments.curve);
  protect(arguments.model, arguments.curve);
  require_distinct(arguments.curve, arguments.output);
  io::require_writable(arguments.curve);
}

void run(const std::shared_ptr<StreamArguments>& arguments) {
  constexpr std::size_t most_rows = 256;
  check_paths(*arguments);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGINT);
  ::sigaddset(&signals, SIGTERM);
  // nohup asks for a hang-up to be ignored.
  struct sigaction on_hang_up{};
  ::sigaction(SIGHUP, nullptr, &on_hang_up);
  if (on_hang_up.sa_handler != SIG_IGN) ::sigaddset(&signals, SIGHUP);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A closed pipe is then an error to report, after saving.
  std::signal(SIGPIPE, SIG_IGN);

  const auto session = std::make_shared<Session>(*arguments);
  const Schema schema = arguments->weights.for_reading(session->model());
  // It lasts as long as the process, and so keeps what it uses alive.
  std::thread([arguments, session, signals] {
    watch(*session, signals, arguments->checkpoint_seconds);
  }).detach();
  try {
    DataOptions options = arguments->data.options;
    options.progress = nullptr;
    options.skipped = [&](const std::string& message) { session->take_bad_row(message); };
    DataReader reader("-", schema, Reading::live, options);
    for (Rows rows; reader.read(rows, most_rows);) session->take(rows, reader.labels());
    say_data(arguments->report.status, "-", reader.summary());
  } catch (...) {
    session->checkpoint();
    throw;
  }
  session->finish();
}

}  // namespace

void declare_stream(Command& command) {
  const auto arguments = std::make_shared<StreamArguments>();
  command
      .path("MODEL", "", "A ridge model; it goes on learning, and is saved in place",
            arguments->model)
      .required();
  command.path("-o,--output", "MODEL", "Save here instead", arguments->output);
  command.number("--checkpoint-seconds", "Time between saves", arguments->checkpoint_seconds,
                 positive);
  command.integer("--checkpoint-rows", "Also save after every N rows learned",
                  arguments->checkpoint_rows, 1);
  command.path("--curve", "FILE", "Write the learning curve at each save", arguments->curve);
  arguments->weights.declare(command);
  arguments->data.declare_options(command, arguments->report.status, false);
  arguments->report.declare(command);
  command.examples(
      "  tail -f sensor.csv | fitlet stream sensor.fitlet\n\n"
      "Each row on stdin gets one line on stdout, which is empty for a bad row. A row that has "
      "its\n"
      "target is then learned. SIGINT, SIGTERM and SIGHUP save the model and end the run.");
  command.on_run([arguments] { run(arguments); });
}

}  // namespace fitlet::cli
