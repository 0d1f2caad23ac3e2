#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/ridge_classifier.hpp"
#include "learners/ridge/engine.hpp"

namespace fitlet {
namespace {

double to_signed(double label, std::size_t row, std::size_t column) {
  if (label != 0.0 && label != 1.0) {
    throw InvalidInput(
        fmt::format("y[{}, {}] is {}, but a multi-label target is 0 or 1", row, column, label));
  }
  return 2.0 * label - 1.0;
}

void to_labels(std::span<double> scores) {
  for (double& score : scores) score = score > 0.0 ? 1.0 : 0.0;
}

}  // namespace

Matrix signed_label_targets(const MatrixView& labels) {
  Matrix targets(labels.rows(), labels.columns());
  for (std::size_t row = 0; row < labels.rows(); ++row) {
    for (std::size_t k = 0; k < labels.columns(); ++k)
      targets(row, k) = to_signed(labels(row, k), row, k);
  }
  return targets;
}

OnlineRidgeMultiLabel::OnlineRidgeMultiLabel(std::size_t features, std::size_t labels,
                                             const RidgeOptions& options)
    : OnlineRidgeMultiLabel(OnlineRidge(features, labels, options)) {}

OnlineRidgeMultiLabel::OnlineRidgeMultiLabel(OnlineRidge scores)
    : scores_(std::move(scores)), target_(scores_.outputs()) {
  ridge::require_fit_for_classes(scores_.options());
  scores_.engine().targets = ridge::TargetKind::signs;
}

void OnlineRidgeMultiLabel::learn_one(std::span<const double> x, std::span<const double> labels,
                                      double weight) {
  target_.resize(labels.size());
  for (std::size_t k = 0; k < labels.size(); ++k) target_[k] = to_signed(labels[k], 0, k);
  scores_.learn_one(x, target_, weight);
}

void OnlineRidgeMultiLabel::predict_one(std::span<const double> x, std::span<double> labels) const {
  scores_.predict_one(x, labels);
  to_labels(labels);
}

void OnlineRidgeMultiLabel::partial_fit(const Samples& x, const MatrixView& labels,
                                        std::span<const double> weights) {
  scores_.partial_fit(x, signed_label_targets(labels), weights);
}

void OnlineRidgeMultiLabel::fit(const Samples& x, const MatrixView& labels,
                                std::span<const double> weights) {
  scores_.fit(x, signed_label_targets(labels), weights);
}

Matrix OnlineRidgeMultiLabel::prequential(const Samples& x, const MatrixView& labels,
                                          std::span<const double> weights) {
  Matrix predicted = scores_.prequential(x, signed_label_targets(labels), weights);
  to_labels(predicted.values());
  return predicted;
}

void OnlineRidgeMultiLabel::unlearn(const Samples& x, const MatrixView& labels,
                                    std::span<const double> weights) {
  scores_.unlearn(x, signed_label_targets(labels), weights);
}

Matrix OnlineRidgeMultiLabel::predict(const Samples& x) const {
  Matrix predicted = scores_.predict(x);
  to_labels(predicted.values());
  return predicted;
}

}  // namespace fitlet
