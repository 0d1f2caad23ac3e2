#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "fitlet/random_features.hpp"
#include "fitlet/samples.hpp"
#include "linalg/product.hpp"

namespace fitlet::ridge {

/// The caller's rows as the model sees them: through its random features, if it has any.
class FeatureRows {
 public:
  /// Sparse or mapped rows are checked here; dense ones as they are loaded, which costs nothing.
  explicit FeatureRows(const Samples& x, const RandomFeatures* map = nullptr,
                       const runtime::Context& context = {});

  [[nodiscard]] std::size_t rows() const { return x_.rows(); }
  [[nodiscard]] std::size_t features() const {
    return map_ != nullptr ? map_->count() : x_.columns();
  }
  /// The rows as the caller gave them.
  [[nodiscard]] const Samples& given() const { return x_; }
  /// Null unless the model sees sparse rows.
  [[nodiscard]] const SparseView* sparse() const { return map_ != nullptr ? nullptr : x_.sparse(); }
  /// Null unless the model sees the caller's dense rows.
  [[nodiscard]] const MatrixView* dense() const { return map_ != nullptr ? nullptr : x_.dense(); }

  /// How many rows to load at a time; a multiple of 8.
  [[nodiscard]] std::size_t run() const;

  /// Writes out.rows rows from `first`, less `shift`, to the start of a PaddedMatrix, whose
  /// padding it may zero. Throws InvalidInput on an invalid value.
  void load(std::size_t first, const double* shift, const linalg::Block& out,
            const runtime::Context& context = {}) const;

  void require_valid() const;

 private:
  Samples x_;
  const RandomFeatures* map_;
};

/// Rows with their targets and weights. The constructor checks all but dense features.
struct Batch {
  Batch(const FeatureRows& inputs, const MatrixView& targets, std::span<const double> row_weights,
        const runtime::Context& context = {});

  [[nodiscard]] std::size_t rows() const { return x.rows(); }
  [[nodiscard]] double weight(std::size_t row) const {
    return weights.empty() ? 1.0 : weights[row];
  }

  /// Calls visit(row, x, y) for each row from `first`, with plain float64 pointers.
  template <class Visit>
  void visit_rows(std::size_t first, const runtime::Context& context, const Visit& visit) const {
    const std::size_t run = std::min(x.run(), rows() - first);
    const std::vector<double> no_shift(std::max(x.features(), y.columns()));
    linalg::PaddedMatrix features(run, x.features());
    linalg::PaddedMatrix targets(run, y.columns());
    for (; first < rows(); first += run) {
      context.poll();
      const std::size_t count = std::min(run, rows() - first);
      x.load(first, no_shift.data(), features.block().part(0, 0, count, x.features()), context);
      load_targets(first, no_shift.data(), targets.block().part(0, 0, count, y.columns()));
      for (std::size_t i = 0; i < count; ++i) visit(first + i, features.row(i), targets.row(i));
    }
  }

  void load_targets(std::size_t first, const double* shift, const linalg::Block& out) const;

  FeatureRows x;
  MatrixView y;
  std::span<const double> weights;
  /// Whether the model has taken these rows before, so that none may be refused as wild.
  bool accepted = false;
};

/// Throws InvalidInput unless two rows have weight, and there is a target.
void require_rows_to_leave_out(const Batch& batch);

/// Throws InvalidInput unless `weight` can weigh a row.
void require_valid_weight(double weight, std::string_view place);

}  // namespace fitlet::ridge
