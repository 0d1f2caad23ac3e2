#pragma once

// Huber's weights, given to each row once, as it is learned.
//
// A row's residual r is that of the prediction from before it. With s the robust scale of the
// latest residuals, its weight is multiplied by min(1, huber s / |r|), so no target pulls on the
// model harder than one at huber s. The first rows have no model to be judged by, so they are kept
// for a while and judged together, by iteratively reweighted least squares.
//
// The penalty holds back a rare feature's weight, and all the more once its rows are light. So a
// row may also pull as hard as the penalty does on its prediction, which doubles with each such
// row.
//
// Reference: Huber, "Robust Estimation of a Location Parameter", 1964.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "learners/ridge/estimate.hpp"
#include "learners/ridge/kept_rows.hpp"

namespace fitlet::ridge {

struct Engine;

/// The sizes of one output's latest residuals.
class RecentResiduals {
 public:
  /// A quarter of this many bad rows in a run pass for a real change. With fewer, the scale is
  /// noisy and a short fault gets in; with more, the model is slow to follow a change.
  static constexpr std::size_t capacity = 127;

  void add(double size);
  [[nodiscard]] std::size_t count() const { return count_; }
  /// The one that has `age` older ones before it.
  [[nodiscard]] double at(std::size_t age) const { return in_turn_[(oldest_ + age) % capacity]; }
  /// The deviation of normal noise that has their upper quartile. Infinite while they are too few.
  [[nodiscard]] double scale() const;

 private:
  std::array<double, capacity> in_turn_{};
  std::array<double, capacity> sorted_{};
  std::size_t count_ = 0;
  std::size_t oldest_ = 0;
};

class Huber {
 public:
  Huber(std::size_t features, std::size_t outputs);

  /// The row as the estimate is to learn it. It is valid until the next call.
  [[nodiscard]] RowView weigh(const Estimate& estimate, const RowView& row);
  /// What the estimate predicted for that row.
  [[nodiscard]] const std::vector<double>& predicted() const { return predicted_; }
  /// Call it with the row as it was given, once `engine`, which owns this, has learned it.
  void note_learned(Engine& engine, const RowView& row);

  [[nodiscard]] bool holds_rows() const { return first_rows_.size() > 0; }
  /// The fields of RidgeState.
  [[nodiscard]] Matrix residuals() const;
  [[nodiscard]] Matrix first_rows() const { return first_rows_.to_matrix(); }
  void restore(const Matrix& residuals, const KeptRows& first_rows, Estimate& estimate);

 private:
  /// How a row's weight falls once its residual passes the bound.
  enum class Rule : std::uint8_t {
    /// To 0 at once, for a fit on so few rows that it would follow a bad target however light.
    reject,
    /// As 1 / r^2, for the first rows, where even a bounded pull would raise the scale without end.
    steep,
    /// As 1 / r.
    huber
  };

  [[nodiscard]] Rule rule_for(const Estimate& estimate) const;
  [[nodiscard]] RowView moderated(const Estimate& estimate, const RowView& row,
                                  const double* predicted, Rule rule);
  [[nodiscard]] bool is_all_zeros(const RowView& row) const;
  void add_residuals(const RowView& row, const double* predicted);
  void keep(const RowView& row);
  void publish_scales(Estimate& estimate) const;
  [[nodiscard]] Matrix median_targets() const;
  /// Takes the scales from these predictions of the first rows. Returns whether any has moved.
  bool rescale(const Matrix& predicted);
  void relearn_first_rows(Engine& engine);

  std::size_t features_;
  std::vector<RecentResiduals> residuals_;
  KeptRows first_rows_;
  /// Those of the first rows that have a weight, and are not all zeros.
  std::size_t counted_ = 0;
  std::vector<double> predicted_;
  /// Of the row that was last moderated: its targets, and its weight's factor before any limit.
  std::vector<double> targets_;
  double factor_ = 1.0;
};

/// Engine::learn for an engine with huber. If it throws, it has changed nothing.
void learn_robustly(Engine& engine, const Batch& batch, Matrix* predictions);

}  // namespace fitlet::ridge
