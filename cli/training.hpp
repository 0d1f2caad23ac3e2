#pragma once

#include <filesystem>

#include "command.hpp"
#include "data_arguments.hpp"
#include "fitlet/model.hpp"
#include "report.hpp"

namespace fitlet::cli {

/// What every command that trains a model takes, and how it begins and ends.
struct TrainingArguments {
  DataArguments data;
  ReportArguments report;
  std::filesystem::path output;
  std::filesystem::path test;
  std::filesystem::path test_labels;

  /// Call it after declaring the learner's options, which then come first in the help.
  void declare(Command& command);

  /// Refuses paths that would fail, or lose data, before any time is spent.
  void check_paths() const;

  /// Scores the model on --test, saves it, and prints its facts, those of the run and `more`.
  void finish(const Model& model, const DataSummary& summary, const Facts& more = {}) const;

 private:
  [[nodiscard]] DataArguments test_data() const;
};

}  // namespace fitlet::cli
