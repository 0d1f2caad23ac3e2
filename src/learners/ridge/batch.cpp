#include "learners/ridge/batch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fitlet/error.hpp"
#include "linalg/rows.hpp"
#include "linalg/samples.hpp"
#include "linalg/vectors.hpp"

namespace fitlet::ridge {

FeatureRows::FeatureRows(const Samples& x, const RandomFeatures* map,
                         const runtime::Context& context)
    : x_(x), map_(map) {
  if (map != nullptr || x.sparse() != nullptr) linalg::require_valid_samples(x, "X", context);
}

std::size_t FeatureRows::run() const {
  // Random features are a matrix product, and column-major rows need long runs to be read well.
  if (map_ != nullptr || (x_.dense() != nullptr && x_.dense()->column_stride() != 1)) {
    return linalg::Panels::run;
  }
  // A run of this many values stays in the first-level cache. Runs of more rows than the most save
  // no more calls.
  constexpr std::size_t cached_values = 2048;
  constexpr std::size_t most_rows = 64;
  constexpr std::size_t tile = linalg::Panels::height;
  return std::clamp(cached_values / features() / tile * tile, tile, most_rows);
}

void FeatureRows::load(std::size_t first, const double* shift, const linalg::Block& out,
                       const runtime::Context& context) const {
  if (map_ == nullptr) {
    if (!linalg::load_samples(x_, first, shift, out)) require_valid();
    return;
  }
  map_->transform_rows(x_, first, out, context);
  for (std::size_t row = 0; row < out.rows; ++row) {
    linalg::add_scaled(out.row(row), -1.0, shift, features());
  }
}

void FeatureRows::require_valid() const {
  if (dense() != nullptr) linalg::require_valid_values(*dense(), "X");
}

void require_valid_weight(double weight, std::string_view place) {
  if (!(weight >= 0.0 && weight <= linalg::largest_value)) {
    throw InvalidInput(fmt::format("{} is {}, expected a number from 0 to 1e100", place, weight));
  }
}

Batch::Batch(const FeatureRows& inputs, const MatrixView& targets,
             std::span<const double> row_weights, const runtime::Context& context)
    : x(inputs), y(targets), weights(row_weights) {
  if (y.rows() != rows()) {
    throw InvalidInput(fmt::format("X has {} rows, but y has {}", rows(), y.rows()));
  }
  if (!weights.empty() && weights.size() != rows()) {
    throw InvalidInput(
        fmt::format("X has {} rows, but sample_weight has {}", rows(), weights.size()));
  }
  linalg::require_valid_values(y, "y", context);
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] >= 0.0 && weights[row] <= linalg::largest_value) continue;
    require_valid_weight(weights[row], fmt::format("sample_weight[{}]", row));
  }
}

void require_rows_to_leave_out(const Batch& batch) {
  const std::size_t rows =
      batch.rows() - static_cast<std::size_t>(std::ranges::count(batch.weights, 0.0));
  if (rows < 2) {
    throw InvalidInput(fmt::format(
        "leave-one-out needs two rows or more, got {} sample(s) whose weight is not zero", rows));
  }
  if (batch.y.columns() == 0) throw InvalidInput("y has no outputs");
}

void Batch::load_targets(std::size_t first, const double* shift, const linalg::Block& out) const {
  linalg::load_rows(y.slice_rows(first, out.rows), shift, out.data, out.stride);
}

}  // namespace fitlet::ridge
