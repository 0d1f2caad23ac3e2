#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitlet/data.hpp"
#include "fitlet/learning_curve.hpp"
#include "fitlet/model.hpp"
#include "report.hpp"

namespace fitlet::cli {

struct SessionArguments {
  std::filesystem::path output;
  std::filesystem::path curve;
  std::uint64_t checkpoint_rows = 0;
  ReportArguments report;
};

/// A stream's model and tallies. The thread that reads and the one that watches take turns with it.
class StreamSession {
 public:
  /// `saved` says that the output already holds `model`.
  StreamSession(SessionArguments& arguments, Model model, bool saved);

  /// Only for the thread that reads.
  [[nodiscard]] const Model& model() const { return model_; }

  /// Answers and learns the rows one by one, so that how they arrived changes no bit.
  void take(Rows& rows, const DataReader& reader);
  void take_bad_row(const std::string& message);

  /// Takes what the reader has counted since its last rows.
  void end_input(const DataReader& reader);

  void checkpoint();
  /// For a run that fails: reports, and saves what was learned.
  void abandon();
  /// Saves and reports. Nothing is learned after it.
  void finish();

 private:
  void take_row(std::span<const double> x, std::span<const double> y, double weight,
                std::string& text);
  void skip(std::string_view message, std::string& text);
  void keep_counts(const DataReader& reader);
  void save();
  [[nodiscard]] std::string summary() const;

  SessionArguments& arguments_;
  std::mutex state_;
  std::timed_mutex output_;
  Model model_;
  bool saved_;
  LearningCurve curve_;
  DataSummary counts_;
  std::vector<double> predicted_;
  std::uint64_t rows_ = 0;
  std::uint64_t bad_rows_ = 0;
  std::uint64_t unsaved_ = 0;
};

}  // namespace fitlet::cli
