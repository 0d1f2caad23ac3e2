#include "learners/common/targets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>

#include "fitlet/error.hpp"
#include "linalg/rows.hpp"

namespace fitlet::learners {
namespace {

constexpr std::size_t largest_dimension = std::numeric_limits<std::int32_t>::max();

void require_column(std::span<const double> values, std::size_t rows, std::string_view name) {
  if (values.size() != rows) {
    throw InvalidInput(fmt::format("X has {} rows, but {} has {}", rows, name, values.size()));
  }
  linalg::require_valid_values(MatrixView(values.data(), rows, 1), name);
}

}  // namespace

void require_valid_shape(const Samples& x) {
  if (x.rows() == 0 || x.columns() == 0 || std::max(x.rows(), x.columns()) > largest_dimension) {
    throw InvalidInput(fmt::format("X has {} rows and {} features; each must be from 1 to {}",
                                   x.rows(), x.columns(), largest_dimension));
  }
}

void require_valid_weights(std::span<const double> sample_weight, std::size_t rows) {
  if (sample_weight.empty()) return;
  require_column(sample_weight, rows, "sample_weight");
  const auto least = std::ranges::min_element(sample_weight);
  if (*least < 0) {
    throw InvalidInput(fmt::format("sample_weight[{}] must be >= 0, got {}",
                                   least - sample_weight.begin(), *least));
  }
}

void require_valid_targets(std::size_t rows, std::span<const double> y,
                           std::span<const double> sample_weight) {
  require_column(y, rows, "y");
  require_valid_weights(sample_weight, rows);
}

}  // namespace fitlet::learners
