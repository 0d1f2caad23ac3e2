#include "kernel/linear_weights.hpp"

#include <numeric>

namespace fitlet::kernel {

LinearWeights::LinearWeights(const Coordinates& coordinates)
    : depth_(coordinates.depth()),
      common_(coordinates.depth() + runtime::padded(1)),
      rare_(coordinates.rare_columns()) {}

void LinearWeights::add(LoadedRows<double>& rows, std::size_t index, double weight) {
  kernel_steps<double>().add_scaled(common_.data(), weight, rows.common_block().row(index),
                                    rows.depth);
  for (std::size_t at = rows.rare.starts[index]; at < rows.rare.starts[index + 1]; ++at) {
    rare_[rows.rare.slots[at]] += weight * rows.rare.values[at];
  }
}

double LinearWeights::squared_norm() const {
  return std::inner_product(common_.begin(), common_.end(), common_.begin(), 0.0) +
         std::inner_product(rare_.begin(), rare_.end(), rare_.begin(), 0.0);
}

void LinearWeights::add_products(LoadedRows<double>& rows, double* out, std::size_t stride) const {
  kernel_steps<double>().add_dots(rows.common_block(), common_.data(), out, stride);
  if (rare_.empty()) return;
  for (std::size_t r = 0; r < rows.count; ++r) {
    double sum = 0;
    for (std::size_t at = rows.rare.starts[r]; at < rows.rare.starts[r + 1]; ++at) {
      sum += rare_[rows.rare.slots[at]] * rows.rare.values[at];
    }
    out[r * stride] += sum;
  }
}

}  // namespace fitlet::kernel
