#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "fitlet/samples.hpp"

namespace fitlet {

enum class Scaling : std::uint8_t {
  none,
  standard,  ///< Variance 1, and mean 0 unless the rows are sparse.
  minmax,    ///< From 0 to 1.
};

/// Indexed by the enumerators' values.
inline constexpr std::array<std::string_view, 3> scaling_names = {"none", "standard", "minmax"};

/// Maps each feature x to (x - offset) / scale. A feature that was constant has scale 1.
struct Scaler {
  Scaling scaling = Scaling::none;
  /// One for each feature; empty for Scaling::none.
  std::vector<double> offset{};
  std::vector<double> scale{};

  /// A weight counts as that many copies of its row. Empty `weights` mean 1 for every row.
  [[nodiscard]] static Scaler fit(const Samples& x, Scaling scaling,
                                  std::span<const double> weights = {});

  /// Sparse rows stay sparse if every offset is 0. Throws InvalidInput if the width is wrong.
  void apply(SampleMatrix& x) const;

  /// Makes a linear map of the scaled features the same map of the features as they were.
  void fold_into(std::span<double> weights, double& intercept) const;

  /// The one scaler that does what this one and then `next` do. Throws InvalidInput if their widths
  /// differ.
  [[nodiscard]] Scaler followed_by(Scaler next) const;

  bool operator==(const Scaler&) const = default;
};

}  // namespace fitlet
