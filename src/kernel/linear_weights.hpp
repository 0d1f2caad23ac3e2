#pragma once

#include <cstddef>

#include "kernel/coordinates.hpp"

namespace fitlet::kernel {

/// A weighted sum of rows. Under the linear kernel it stands in for the rows themselves.
class LinearWeights {
 public:
  explicit LinearWeights(const Coordinates& coordinates);

  /// Adds `weight` times row `index` of `rows`.
  void add(LoadedRows<double>& rows, std::size_t index, double weight);

  /// out[r * stride] += the product with row r.
  void add_products(LoadedRows<double>& rows, double* out, std::size_t stride) const;

  [[nodiscard]] double squared_norm() const;
  /// The weight of one of the coordinates' slots.
  [[nodiscard]] double operator[](std::size_t slot) const {
    return slot < depth_ ? common_[slot] : rare_[slot - depth_];
  }

 private:
  std::size_t depth_;
  std::vector<double> common_;
  std::vector<double> rare_;
};

}  // namespace fitlet::kernel
