#pragma once

#include <cstddef>

#include "kernel/kernel_space.hpp"

namespace fitlet::kernel {

/// The distances, or products, of some rows to the rows of a space, from which the kernel's matrix
/// follows for any gamma up to the space's own.
class SharedDistances {
 public:
  SharedDistances(const KernelSpace& space, const KernelPoints<double>& points, const Samples& x,
                  const runtime::Context& context);

  /// Valid until the next call.
  [[nodiscard]] MatrixView kernel_matrix(double gamma);

 private:
  Kernel kernel_;
  std::size_t rows_;
  std::size_t columns_;
  std::size_t stride_;
  runtime::AlignedVector<double> sums_;
  runtime::AlignedVector<double> values_;
};

}  // namespace fitlet::kernel
