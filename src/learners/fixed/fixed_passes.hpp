#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "fitlet/embedded/fixed_svm.hpp"

// The embedded fixed-point code, compiled for each instruction set so that it takes many rows at a
// time. The bits are the same on all of them.
namespace fitlet::fixed {

/// Fixed-point rows in panels, each stored feature by feature.
class FixedPanels {
 public:
  static constexpr std::size_t width = 64;

  FixedPanels(std::size_t rows, std::size_t features)
      : features_(features),
        panels_((rows + width - 1) / width),
        values_(padded_rows() * features) {}

  void set_row(std::size_t row, const std::int32_t* values) {
    std::int32_t* const first = &values_[row / width * width * features_ + row % width];
    for (std::size_t j = 0; j < features_; ++j) first[j * width] = values[j];
  }

  [[nodiscard]] std::size_t features() const { return features_; }
  [[nodiscard]] std::size_t padded_rows() const { return panels_ * width; }
  [[nodiscard]] const std::int32_t* panel_at(std::size_t row) const {
    return &values_[row * features_];
  }

 private:
  std::size_t features_;
  std::size_t panels_;
  std::vector<std::int32_t> values_;
};

/// Writes the kernel of `x` with each of the padded rows.
void fixed_kernel_row(const FixedPanels& rows, const std::int32_t* x,
                      const embedded::FixedSvmSettings& settings, std::int32_t* out);

/// The sum of coefficients[i] * kernel[i], each product rounded as in training.
[[nodiscard]] std::int64_t sum_fixed_products(std::span<const std::int32_t> coefficients,
                                              const std::int32_t* kernel,
                                              const embedded::FixedArithmetic& arithmetic);

/// What embedded::Smo::iterate() takes.
template <class Value>
struct CachedKernel {
  std::function<const Value*(std::size_t)> row;
};

void iterate(embedded::Smo<embedded::FixedArithmetic>& smo, CachedKernel<std::int32_t>& kernel);

}  // namespace fitlet::fixed
