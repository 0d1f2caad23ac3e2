#pragma once

#include <optional>
#include <span>
#include <vector>

#include "fitlet/svm.hpp"
#include "linalg/select_rows.hpp"

namespace fitlet::svm {

/// The training rows that have weight, as the solver reads them. The others are gone before
/// anything is measured, so a fit with them is the fit without them, bit for bit.
class WeightedRows {
 public:
  /// The arguments must be valid and outlive this. `options` has its class weights resolved.
  WeightedRows(const Samples& x, std::span<const double> y, std::span<const double> sample_weight,
               const SvmOptions& options);

  [[nodiscard]] Samples x() const { return copy_ ? Samples(*copy_) : given_; }
  /// The caller's number for each row, in increasing order.
  [[nodiscard]] std::span<const linalg::RowIndex> origins() const { return origins_; }
  /// Empty for one_class.
  [[nodiscard]] std::span<const double> y() const { return y_; }
  [[nodiscard]] std::span<const double> sample_weights() const { return sample_weights_; }
  /// Each sample weight times its class's weight.
  [[nodiscard]] std::span<const double> weights() const { return weights_; }

 private:
  Samples given_;
  std::optional<SampleMatrix> copy_;
  std::vector<linalg::RowIndex> origins_;
  std::vector<double> y_;
  std::vector<double> sample_weights_;
  std::vector<double> weights_;
};

}  // namespace fitlet::svm
