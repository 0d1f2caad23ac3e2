#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "fitlet/data.hpp"
#include "fitlet/learning_curve.hpp"
#include "fitlet/lineage.hpp"
#include "fitlet/model.hpp"
#include "fitlet/output_file.hpp"
#include "fitlet/train.hpp"

namespace fitlet {

struct StreamOptions {
  /// The model to go on from. If there is no such file, a new model is started.
  std::filesystem::path model{};
  /// Where to save, if not in place. If an earlier run has saved there, this one goes on from that;
  /// any other file is refused.
  std::filesystem::path output{};
  /// If not empty, the learning curve is written here at each save.
  std::filesystem::path curve{};
  /// If not 0, saves after each run of this many rows learned.
  std::uint64_t checkpoint_rows = 0;
  /// For a new model: the lines that settle its columns and its task, and its options.
  std::size_t start_lines = 100;
  RidgeOptions ridge{};
  bool adaptive_std = false;
  /// See RidgeRecipe. A class that has a weight must be in the first lines.
  NamedWeights class_weight{};
  bool probability = false;
  DataOptions data{};
};

/// What a Stream tells its caller, on the thread that reads.
class StreamListener {
 public:
  virtual ~StreamListener() = default;

  /// A row's prediction, from before it was learned; empty for a bad row. It must not wait.
  virtual void answer(const Schema& schema, std::span<const double> predicted) = 0;
  /// Every row that has arrived has its answer. It may wait, and keeps no save from happening.
  virtual void deliver() = 0;
  /// A bad row, a value that is left out, or a likely mistake in the data.
  virtual void warn(const std::string& /*message*/) {}
  /// The first line has shown how the input is laid out.
  virtual void opened(const DataSummary& /*summary*/) {}
};

struct StreamTally {
  std::uint64_t rows = 0;
  std::uint64_t bad_rows = 0;
  /// Of the rows that were learned.
  ErrorTally errors;
  /// What errors.error() is: "rmse" or "error".
  std::string measure{};
  /// Without the warnings, which the listener has had.
  DataSummary summary{};
  /// Whether this run has replaced the output.
  bool saved = false;
};

/// Answers each row of an input as it arrives, learns it if it has a target, and saves the model.
/// Rows are learned one by one, so how they arrive changes no bit.
///
/// One thread calls start() if need be, and then run(). From then on any other may checkpoint() or
/// finish(). Everything throws InvalidInput and FileError.
class Stream {
 public:
  /// Claims the output, and loads the model if there is one.
  Stream(std::filesystem::path input, StreamOptions options, StreamListener& listener);

  /// The file that the model came from; empty if it is new.
  [[nodiscard]] const std::filesystem::path& source() const { return source_; }
  [[nodiscard]] const std::filesystem::path& output() const { return output_.path(); }
  /// Waits for the first lines, and makes the new model.
  void start();
  /// Only before run(), and after finish().
  [[nodiscard]] const Model& model() const { return model_.value(); }
  /// Whether that model has the class weights of the options.
  [[nodiscard]] bool has_its_class_weights() const;

  /// Takes rows until the input ends, and then gives the gaps among them their columns' means; see
  /// refill(). If it throws, it has first saved what it had learned, unless that is a new
  /// classifier whose task was a guess that the data may have disproved.
  void run();

  /// Saves if rows were learned since the last save, and returns whether it did.
  bool checkpoint();
  /// Saves, and learns nothing more. Throws instead if there were rows and all were bad.
  void finish();
  /// Waits a moment for a deliver() that is under way. Returns false if it is still not done.
  [[nodiscard]] bool await_delivery();

  [[nodiscard]] StreamTally tally();

 private:
  void read_rows();
  void take(Rows& rows);
  void take_row(const Rows& rows, std::size_t row);
  void skip(const std::string& message);
  void deliver(std::unique_lock<std::mutex> state);
  void keep_summary();
  void save();
  void abandon(bool keep);

  std::filesystem::path input_;
  StreamOptions options_;
  StreamListener& listener_;
  OutputFile output_;
  std::filesystem::path source_;
  std::optional<DataReader> reader_;
  std::timed_mutex delivering_;

  /// Guards all that follows.
  std::mutex state_;
  std::optional<Model> model_;
  std::optional<LearningCurve> curve_;
  /// The name that this run's first rows would give a model.
  Lineage start_;
  std::set<std::string> warnings_;
  DataSummary summary_;
  std::vector<double> predicted_;
  std::uint64_t rows_ = 0;
  std::uint64_t bad_rows_ = 0;
  std::uint64_t unsaved_rows_ = 0;
  /// Whether the output lacks something other than those rows.
  bool outdated_ = false;
  bool saved_ = false;
  bool met_unknown_key_ = false;
  /// Set by finish(), and by a failure.
  bool ended_ = false;
};

}  // namespace fitlet
