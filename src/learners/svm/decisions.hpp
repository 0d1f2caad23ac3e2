#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "fitlet/svm.hpp"
#include "learners/svm/kernel_space.hpp"
#include "learners/svm/linear_weights.hpp"

namespace fitlet::svm {

/// One thread's buffers for Decisions::evaluate.
template <class T>
struct DecisionScratch {
  KernelRows<T> rows;
  runtime::AlignedVector<T> kernel_values;
  /// The result: rows by decision functions.
  std::vector<double> values;
};

/// Evaluates the decision functions of a valid model, which must outlive it.
class Decisions {
 public:
  Decisions(const SvmModel& model, int n_jobs);

  /// Packs the support vectors for evaluate<T>(), unless that has been done.
  template <class T>
  void prepare(int n_jobs) const;

  /// For up to block_rows rows. Throws InvalidInput if a dense value is not valid.
  template <class T>
  void evaluate(const Samples& x, std::span<const Row> rows, DecisionScratch<T>& scratch) const;

  /// Whether float32 is accurate enough to settle the signs of most rows.
  [[nodiscard]] bool float_helps() const { return float_helps_; }
  /// A decision value from float32 is off by less than float_rounding(the row's norm) * mass(it).
  [[nodiscard]] double float_rounding(double norm) const { return space_->rounding<float>(norm); }
  [[nodiscard]] double mass(std::size_t function) const { return masses_[function]; }

  /// The time that one row takes, in multiply-adds.
  [[nodiscard]] double cost() const;

 private:
  // Made when first needed, as many users need only one precision.
  template <class T>
  struct Packed {
    std::once_flag made;
    KernelPoints<T> points;
    /// As dual_coef, or with many classes in panels of its rows.
    runtime::AlignedVector<T> coef;
  };

  template <class Visit>
  void for_each_run(std::size_t first, std::size_t last, const Visit& visit) const;
  void collapse_to_weights();
  /// With so many, the few support vectors of one class no longer fill enough vector lanes.
  [[nodiscard]] bool many_classes() const { return model_.classes.size() > 32; }
  template <class T>
  void add_across_classes(std::size_t first, kernel::BlockOf<T> values, double* out) const;

  const SvmModel& model_;
  /// Where each class's support vectors start, and their end.
  std::vector<std::size_t> starts_;
  std::optional<KernelSpace> space_;
  /// One for each decision function of a linear model, unless that takes too much memory.
  std::vector<LinearWeights> weights_;
  /// The size of each decision function's coefficients, as it bears on rounding.
  std::vector<double> masses_;
  bool float_helps_ = false;
  mutable std::tuple<Packed<float>, Packed<double>> packed_;
};

}  // namespace fitlet::svm
