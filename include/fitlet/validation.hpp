#pragma once

#include <span>
#include <string>
#include <vector>

#include "fitlet/facts.hpp"

namespace fitlet {

/// How a cross-validation weighs and scores its rows.
struct ValidationOptions {
  /// One for each row, or empty. It counts in the scaler, the fit and the score alike.
  std::span<const double> sample_weight{};
  /// See scoring_named().
  std::string scoring{};
  /// The one of two classes that precision, recall, F1 and average precision are about.
  double pos_label = 1.0;
  /// The default score counts each error by its class's weight, as the fit does.
  bool by_class_weight = false;
  /// The Rows::gaps of dense rows. Each fold fills them with the means of its own training rows.
  std::span<const std::size_t> gaps{};
};

/// How one setting did in a cross-validation.
struct ValidationScore {
  /// For each fold, by the options' `scoring`. Higher is better.
  std::vector<double> fold_scores{};
  /// Their mean.
  double score = 0.0;
  /// The mean over the folds of the share of wrong labels, or of the mean squared error.
  double error = 0.0;
  /// The folds' means of other measures, as "cv_f1" and so on.
  Facts measures{};
};

}  // namespace fitlet
