#pragma once

#include <cstddef>

#include "learners/svm/kernel_space.hpp"
#include "learners/svm/monitor.hpp"

namespace fitlet::svm {

/// The distances, or products, of some rows to the rows of a space, from which the kernel's matrix
/// follows for any gamma up to the space's own.
class SharedDistances {
 public:
  SharedDistances(const KernelSpace& space, const KernelPoints<double>& points, const Samples& x,
                  Monitor& monitor);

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

}  // namespace fitlet::svm
