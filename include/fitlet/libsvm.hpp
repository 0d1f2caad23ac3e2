#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "fitlet/libsvm_rows.hpp"
#include "fitlet/svm.hpp"

// LIBSVM's model files, and what its programs svm-train and svm-predict do. These throw
// InvalidInput and FileError.
namespace fitlet {

/// Writes the text that LIBSVM's svm-train writes, with column k as index k + first_index, and
/// replaces the file in one step. Model::load() reads it back.
///
/// Throws InvalidInput for what the format cannot hold: the laplacian kernel, and labels that are
/// not whole numbers.
void save_libsvm_model(const SvmModel& model, const std::filesystem::path& path,
                       int first_index = 1);

/// The model as LIBSVM's own programs see it, with the file's indices for columns.
[[nodiscard]] SvmModel load_libsvm_model(const std::filesystem::path& path);

struct LibsvmOptions {
  /// With LIBSVM's defaults. A gamma of 0 stands for 1 / the highest index.
  SvmOptions svm{.gamma = 0.0, .cache_size = 100};
  /// Takes the place of svm.class_weight.
  std::map<double, double> label_weights{};
  std::function<void(std::string_view)> warn = [](std::string_view /*warning*/) {};
};

/// What svm-train prints for one decision function, beside its SvmSolveReport.
struct LibsvmSummary {
  /// The support vectors, and those of them at their bound.
  std::size_t vectors = 0;
  std::size_t bounded = 0;
  /// The nu that would give the same solution, if one C bounds all rows.
  std::optional<double> nu{};
};

struct LibsvmFit {
  /// Its classes are in LIBSVM's order, and its columns are the file's indices: save it with a
  /// first_index of 0. Rows of a single class give a model that always predicts it.
  SvmModel model;
  std::vector<LibsvmSummary> summaries;
};

[[nodiscard]] LibsvmFit train_libsvm(data::LibsvmRows rows, const LibsvmOptions& options);

/// How predictions compare with labels, in LIBSVM's terms.
struct LibsvmScore {
  LibsvmScore(std::span<const double> predicted, std::span<const double> labels);

  std::size_t correct = 0;
  double percent_correct = 0;
  double mean_squared_error = 0;
  double squared_correlation = 0;
};

/// Scores each row by a fit on the other folds.
[[nodiscard]] LibsvmScore cross_validate_libsvm(data::LibsvmRows rows, const LibsvmOptions& options,
                                                std::size_t folds);

struct LibsvmPrediction {
  std::vector<double> predicted;
  /// Rows by classes, or by inlier and outlier. Empty for regression, or if not asked for.
  Matrix probabilities;
};

/// With `probability`, a classifier's label is the most probable one. That is LIBSVM's rule for
/// `-b 1`; everywhere else, a label is that of the vote.
[[nodiscard]] LibsvmPrediction predict_libsvm(SvmModel model, const data::LibsvmRows& rows,
                                              bool probability);

}  // namespace fitlet
