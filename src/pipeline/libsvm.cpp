#include "fitlet/libsvm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/readers/libsvm_rows.hpp"
#include "fitlet/error.hpp"
#include "fitlet/svm_tuning.hpp"
#include "learners/common/pairs.hpp"

namespace fitlet {
namespace {

// A coefficient within this share of its bound is on it: rescaling a nu solution rounds.
constexpr double bound_rounding = 1e-14;

// Replaces each label by its place in LIBSVM's order of classes, and returns that: the order of
// first appearance, except that +1 goes before -1 if there are no others.
std::vector<double> number_classes(data::LibsvmRows& rows) {
  std::vector<double> classes;
  std::map<double, double> places;
  for (std::size_t row = 0; row < rows.labels.size(); ++row) {
    const double label = rows.labels[row];
    if (label != std::floor(label) || std::abs(label) > INT32_MAX) {
      throw InvalidInput(
          fmt::format("{}: the label is {}, expected a 32-bit whole number\n"
                      "  hint: for regression, use -s 3 or -s 4",
                      rows.place(row), label));
    }
    if (places.emplace(label, classes.size()).second) classes.push_back(label);
  }
  if (classes == std::vector{-1.0, 1.0}) {
    classes = {1, -1};
    std::swap(places[1], places[-1]);
  }
  for (double& label : rows.labels) label = places[label];
  return classes;
}

// A file's rows and svm-train's options, as fit_svm() takes them.
struct PosedProblem {
  PosedProblem(data::LibsvmRows given, const LibsvmOptions& chosen)
      : rows(std::move(given)), options(chosen.svm) {
    if (options.gamma.rule == Gamma::Rule::given && options.gamma.value == 0 &&
        rows.x.columns() > 1) {
      options.gamma = 1 / static_cast<double>(rows.x.columns() - 1);
    }
    if (classifies(options.type)) classes = number_classes(rows);
    options.class_weight.clear();
    for (const auto& [label, weight] : chosen.label_weights) {
      const auto place = std::ranges::find(classes, label);
      if (place != classes.end()) {
        options.class_weight[static_cast<double>(place - classes.begin())] = weight;
      } else if (classifies(options.type)) {
        chosen.warn(fmt::format("class label {} specified in weight is not found", label));
      }
    }
    if (options.kernel != KernelType::precomputed) return;
    serials = data::serial_numbers(rows);
    gram = data::kernel_values(rows, serials);
  }

  [[nodiscard]] Samples x() const { return serials.empty() ? Samples(rows.x) : Samples(gram); }

  // A classifier's labels are places in `classes`.
  data::LibsvmRows rows;
  SvmOptions options;
  std::vector<double> classes;
  // For a precomputed kernel.
  std::vector<std::int64_t> serials;
  Matrix gram;
};

// What LIBSVM makes of a single class.
SvmModel constant_model(const SvmOptions& options) {
  return {.type = options.type,
          .kernel = {options.kernel, options.gamma.value, options.degree, options.coef0},
          .n_support = {0},
          .dual_coef = Matrix(1, 0)};
}

// Some of a decision function's training rows: one class of a pair, or all rows.
struct BoundedRows {
  std::span<const double> coefs;
  double bound;
  std::size_t rows;
};

LibsvmSummary summary_of(SvmType type, std::span<const BoundedRows> parts) {
  LibsvmSummary summary;
  double mass = 0;
  std::size_t rows = 0;
  for (const BoundedRows& part : parts) {
    rows += part.rows;
    for (const double coef : part.coefs) {
      mass += std::abs(coef);
      summary.vectors += coef != 0 ? 1 : 0;
      summary.bounded += coef != 0 && std::abs(coef) >= part.bound * (1 - bound_rounding) ? 1 : 0;
    }
  }
  const double bound = parts.front().bound;
  if ((type == SvmType::epsilon_svr || type == SvmType::c_svc) && parts.back().bound == bound) {
    summary.nu = mass / (bound * static_cast<double>(rows));
  }
  return summary;
}

std::vector<LibsvmSummary> summaries_of(const SvmModel& model, const PosedProblem& problem) {
  const SvmOptions& options = problem.options;
  const std::vector<double>& labels = problem.rows.labels;
  if (!classifies(model.type)) {
    const double bound = model.type == SvmType::one_class ? 1 : options.C;
    return {summary_of(model.type,
                       std::array{BoundedRows{model.dual_coef.row(0), bound, labels.size()}})};
  }
  const std::size_t classes = problem.classes.size();
  std::vector<std::size_t> counts(classes);
  for (const double label : labels) ++counts[static_cast<std::size_t>(label)];
  std::vector<std::size_t> starts(classes);
  std::exclusive_scan(model.n_support.begin(), model.n_support.end(), starts.begin(),
                      std::int64_t{0});
  const auto side = [&](std::size_t own, std::size_t other) {
    const auto given = options.class_weight.find(static_cast<double>(own));
    const double bound =
        model.type == SvmType::nu_svc
            ? model.reports[learners::pair_index(own, other, classes)].implied
            : options.C * (given == options.class_weight.end() ? 1 : given->second);
    const auto coefs = model.dual_coef.row(learners::coef_row(own, other));
    return BoundedRows{coefs.subspan(starts[own], model.n_support[own]), bound, counts[own]};
  };
  std::vector<LibsvmSummary> summaries;
  for (std::size_t first = 0; first < classes; ++first) {
    for (std::size_t second = first + 1; second < classes; ++second) {
      summaries.push_back(
          summary_of(model.type, std::array{side(first, second), side(second, first)}));
    }
  }
  return summaries;
}

// Takes just the support vectors' columns of a precomputed kernel, and numbers them so.
Matrix keep_support_columns(SvmModel& model, const data::LibsvmRows& rows) {
  std::vector<std::int64_t> serials;
  for (std::int64_t& row : model.support) {
    serials.push_back(row + 1);
    row = std::ssize(serials) - 1;
  }
  model.features = serials.size();
  return data::kernel_values(rows, serials);
}

}  // namespace

LibsvmScore::LibsvmScore(std::span<const double> predicted, std::span<const double> labels) {
  const auto count = static_cast<double>(labels.size());
  const double mean_predicted = std::accumulate(predicted.begin(), predicted.end(), 0.0) / count;
  const double mean_label = std::accumulate(labels.begin(), labels.end(), 0.0) / count;
  double together = 0;
  double predicted_spread = 0;
  double label_spread = 0;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    correct += predicted[row] == labels[row] ? 1 : 0;
    mean_squared_error += (predicted[row] - labels[row]) * (predicted[row] - labels[row]) / count;
    together += (predicted[row] - mean_predicted) * (labels[row] - mean_label);
    predicted_spread += (predicted[row] - mean_predicted) * (predicted[row] - mean_predicted);
    label_spread += (labels[row] - mean_label) * (labels[row] - mean_label);
  }
  percent_correct = static_cast<double>(correct) / count * 100;
  squared_correlation = together / predicted_spread * together / label_spread;
}

LibsvmFit train_libsvm(data::LibsvmRows rows, const LibsvmOptions& options) {
  const PosedProblem problem(std::move(rows), options);
  const bool one_class_only = problem.classes.size() == 1;
  if (one_class_only)
    options.warn("training data in only one class; the model will always predict it");
  SvmModel model = one_class_only ? constant_model(problem.options)
                                  : fit_svm(problem.x(), problem.rows.labels, problem.options);
  if (!model.converged()) options.warn(model.warning);
  if (options.svm.probability && model.type == SvmType::one_class && model.prob_a.empty()) {
    options.warn("there are fewer than 5 inliers or outliers, too few to estimate probabilities");
  }
  std::vector<LibsvmSummary> summaries = summaries_of(model, problem);
  model.classes = problem.classes;
  if (!problem.serials.empty()) {
    for (std::int64_t& row : model.support) row = problem.serials[row] - 1;
    model.features = static_cast<std::size_t>(std::ranges::max(problem.serials));
  }
  return {std::move(model), std::move(summaries)};
}

LibsvmScore cross_validate_libsvm(data::LibsvmRows rows, const LibsvmOptions& options,
                                  std::size_t folds) {
  const PosedProblem problem(std::move(rows), options);
  const std::vector<double>& labels = problem.rows.labels;
  if (folds > labels.size()) {
    options.warn(fmt::format("there are {} folds but {} rows; each row will be a fold", folds,
                             labels.size()));
  }
  const std::vector<Fold> parts = make_folds(
      labels, {.count = std::min(folds, labels.size()), .stratify = classifies(options.svm.type)});
  // A single class is always predicted, as constant_model() does.
  if (problem.classes.size() == 1) return {labels, labels};
  const SvmValidation result =
      cross_validate_svm(problem.x(), labels, problem.options, parts, Scaling::none);
  if (!result.warning.empty()) options.warn(result.warning);
  return {result.predicted, labels};
}

LibsvmPrediction predict_libsvm(SvmModel model, const data::LibsvmRows& rows, bool probability) {
  const bool precomputed = model.kernel.type == KernelType::precomputed;
  const Matrix gram = precomputed ? keep_support_columns(model, rows) : Matrix();
  const Samples x = precomputed ? Samples(gram) : Samples(rows.x);
  const SvmPredictor predictor(std::move(model));
  const SvmType type = predictor.model().type;
  const std::vector<double>& classes = predictor.model().classes;
  if (!probability || regresses(type)) return {predictor.predict(x), Matrix()};
  if (classes.size() == 1) return {predictor.predict(x), Matrix(x.rows(), 1, 1.0)};
  if (type == SvmType::one_class) return {predictor.predict(x), predictor.predict_proba(x)};

  LibsvmPrediction result{std::vector<double>(x.rows()), predictor.predict_proba(x)};
  for (std::size_t row = 0; row < x.rows(); ++row) {
    const auto own = result.probabilities.row(row);
    result.predicted[row] = classes[std::ranges::max_element(own) - own.begin()];
  }
  return result;
}

}  // namespace fitlet
