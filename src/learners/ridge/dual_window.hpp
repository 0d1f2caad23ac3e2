#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "learners/ridge/estimate.hpp"
#include "learners/ridge/kept_rows.hpp"

namespace fitlet::ridge {

/// A full window with no more rows than it takes to fix the weights, in the dual form.
///
/// Each such row alone decides its own prediction, so taking it out of the covariance cancels all
/// that it put in, and with large features no digits are left. Here it only deletes a row and a
/// column of a Cholesky factor, which is stable. For m rows, a step takes O(mn + m^2) an output.
///
/// Z and t are the features and targets less an origin, each row times the root s_i of its weight.
/// The weights are Z'a, where with b for the intercept
///
///     G a = t - b s,    s'a = 0,    G = Z Z' + alpha I + lift s s' = R'R.
///
/// Since s'a = 0 the lift changes no solution. It keeps G regular when the origin is the mean.
class DualWindow {
 public:
  /// Writes the model of `rows` to `estimate`, which has no factors. Returns nothing, and leaves
  /// `estimate` undefined, if rounding would show in the weights.
  [[nodiscard]] static std::optional<DualWindow> fit(const KeptRows& rows, Estimate& estimate);

  /// Replaces the oldest row, and writes the new model to `estimate`. If it returns false, both are
  /// undefined, and the window must be fitted afresh.
  [[nodiscard]] bool slide(const RowView& row, Estimate& estimate);

 private:
  DualWindow(const KeptRows& rows, Estimate& estimate);

  /// Where the row with `age` older ones before it is kept.
  [[nodiscard]] std::size_t slot(std::size_t age) const { return (slides_ + age) % size_; }
  /// Puts `row` in that place, and gives R its column. False if G is not positive definite.
  bool append(const RowView& row, std::size_t age);
  void remove_oldest();
  /// vector = R'^-1 vector, for the first `count` rows.
  void forward_substitute(double* vector, std::size_t count) const;
  /// vector = G^-1 vector.
  void solve(double* vector) const;
  /// The largest of the targets in that column of rows_, as they were given.
  [[nodiscard]] double size_of_targets(std::size_t column) const;
  bool write_model(Estimate& estimate);
  bool write_weights(Estimate& estimate, std::size_t output, int rounds);

  std::size_t size_;
  std::size_t features_;
  double alpha_;
  double lift_ = 0.0;
  std::size_t slides_ = 0;
  /// Features, then targets.
  std::vector<double> origin_;
  /// [Z t] by slot, and each slot's s and G_ii.
  PaddedMatrix rows_;
  std::vector<double> roots_;
  std::vector<double> magnitudes_;
  /// R, oldest row first, as are the vectors below.
  PaddedMatrix factor_;
  /// G^-1 s.
  std::vector<double> along_intercept_;
  /// a, and scratch for a change of it.
  std::vector<double> dual_;
  std::vector<double> change_;
  /// Scratch for the means, less the origin.
  std::vector<double> offsets_;
};

}  // namespace fitlet::ridge
