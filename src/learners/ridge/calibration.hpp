#pragma once

// Turns a classifier's scores into probabilities, a row at a time.
//
// Each class has a logistic regression of "the row is of this class" on its score, learned by an
// extended Kalman filter. How fast that relation drifts is not known, so filters for several speeds
// run side by side, and the one with the least recent log loss answers.
//
// The functions take the fits to the 0/1 indicators, and know a class by its place among those.

#include <cstddef>
#include <span>

#include "fitlet/ridge_classifier.hpp"

namespace fitlet::ridge {

[[nodiscard]] RidgeCalibration blank_calibration(std::size_t classes);

/// Throws InvalidInput unless a classifier with this many classes could have reached it.
void require_valid_calibration(const RidgeCalibration& calibration, std::size_t classes);

/// Adds a class, as if it had been known all along and had had no rows.
void insert_class(RidgeCalibration& calibration, std::size_t position);

/// Learns from the fits that a row had before the model learned it. Only the weights' ratios count.
void calibrate(RidgeCalibration& calibration, std::span<const double> fits, std::size_t position,
               double weight);

/// The calibration of rows in no order, from the fits of models that did not learn them.
[[nodiscard]] RidgeCalibration fit_calibration(const Matrix& fits,
                                               std::span<const std::size_t> positions,
                                               std::span<const double> weights);

/// See OnlineRidgeClassifier::sigmoids.
[[nodiscard]] Matrix sigmoids_of(const RidgeCalibration& calibration);

}  // namespace fitlet::ridge
