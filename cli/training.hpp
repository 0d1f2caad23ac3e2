#pragma once

#include <filesystem>
#include <functional>

#include "command.hpp"
#include "data_arguments.hpp"
#include "fitlet/evaluate.hpp"
#include "fitlet/train.hpp"
#include "report.hpp"

namespace fitlet::cli {

/// What every command that trains a model takes, and how it begins and ends.
struct TrainingArguments {
  DataArguments data;
  ReportArguments report;
  std::filesystem::path output;
  std::filesystem::path test;
  std::filesystem::path test_labels;
  std::optional<Scaling> scale;
  std::string pos_label;
  /// Used only if `searches`.
  Search search;
  bool searches = false;

  /// Declares --cv, which it returns, and its companions.
  Option declare_search(Command& command);
  /// Call it after declaring the learner's options, which then come first in the help.
  void declare(Command& command);

  /// Refuses paths that would fail, or lose data, before any time is spent.
  void check_paths() const;

  [[nodiscard]] Training train(LearnerRecipe learner) const;

  /// Of `asked`, only the curve and the path count.
  [[nodiscard]] Training go_on_from(const std::filesystem::path& model,
                                    const RidgeRecipe& asked = {}) const;

  /// Scores the model on --test, saves it, and prints its facts and those of the run.
  void finish(const Training& training) const;

  /// --test, and how to read it.
  [[nodiscard]] DataArguments test_data() const;
};

void declare_pos_label(Command& command, std::string& label);
Option declare_class_weight(Command& command, std::vector<std::string>& items);
/// Adds the items of --class-weight to `named`, or returns true if they say "balanced".
[[nodiscard]] bool parse_class_weights(const std::vector<std::string>& items, NamedWeights& named);

/// Scores the model on a file, says what there is to say, and returns the facts.
[[nodiscard]] Facts score(const Model& model, const DataArguments& data, const Status& status);
/// The same for a file that has been scored.
[[nodiscard]] Facts report_on(const Evaluation& evaluation, const DataArguments& data,
                              const Status& status);

}  // namespace fitlet::cli
