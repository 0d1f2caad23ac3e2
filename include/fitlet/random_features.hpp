#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/samples.hpp"

namespace fitlet {

namespace runtime {
class Context;
}

namespace linalg {
struct Block;
class Panels;
}  // namespace linalg

/// Random Fourier features z_k(x) = sqrt(2 / D) cos(w_k' x + p_k), for which z(a)' z(b) estimates
/// exp(-gamma |a - b|^2). Each w is normal with variance 2 gamma, and each p uniform in [0, 2 pi).
///
/// Reference: Rahimi and Recht, "Random Features for Large-Scale Kernel Machines".
class RandomFeatures {
 public:
  RandomFeatures(std::size_t inputs, std::size_t count, double gamma, std::uint64_t random_state);
  /// Rebuilds stored features.
  RandomFeatures(Matrix frequencies, std::vector<double> phases);

  [[nodiscard]] Matrix transform(const Samples& x, int n_jobs = 0) const;

  // These two expect valid values of the right size.
  void transform_one(std::span<const double> x, std::span<double> z) const;
  /// Transforms out.rows rows, from `first`.
  void transform_rows(const Samples& x, std::size_t first, const linalg::Block& out,
                      const runtime::Context& context) const;

  [[nodiscard]] std::size_t inputs() const { return frequencies_.columns(); }
  [[nodiscard]] std::size_t count() const { return frequencies_.rows(); }
  /// A row for each feature.
  [[nodiscard]] const Matrix& frequencies() const { return frequencies_; }
  [[nodiscard]] const std::vector<double>& phases() const { return phases_; }

 private:
  void prepare();

  Matrix frequencies_;
  std::vector<double> phases_;
  std::shared_ptr<const linalg::Panels> panels_;
};

}  // namespace fitlet
