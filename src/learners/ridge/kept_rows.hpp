#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "fitlet/matrix.hpp"
#include "learners/ridge/batch.hpp"

namespace fitlet::ridge {

struct RowView {
  const double* x;
  const double* y;
  double weight;
};

/// The latest rows, up to a capacity unless that is 0. Each is stored as its features, targets and
/// weight.
class KeptRows {
 public:
  KeptRows() = default;
  KeptRows(std::size_t features, std::size_t outputs, std::size_t capacity);

  [[nodiscard]] std::size_t size() const { return values_.size() / width() - dropped_; }
  [[nodiscard]] bool full() const { return capacity_ != 0 && size() == capacity_; }

  /// The row that has `age` older ones before it.
  [[nodiscard]] RowView at(std::size_t age) const;

  /// When full, this replaces the oldest row.
  void push(const RowView& row);
  /// Drops the `count` oldest rows, where there is no capacity.
  void drop(std::size_t count);
  void insert_output(std::size_t position);
  void erase_output(std::size_t position);

  /// Oldest first.
  [[nodiscard]] Matrix to_matrix() const;

  /// Calls visit(batch) with all the rows, oldest first.
  template <class Visit>
  void visit_batch(const Visit& visit) {
    put_in_order();
    std::vector<double> weights(size());
    for (std::size_t row = 0; row < size(); ++row) weights[row] = values_[(row + 1) * width() - 1];
    const auto stride = static_cast<std::ptrdiff_t>(width());
    Batch rows(FeatureRows(MatrixView(values_.data(), size(), features_, stride, 1)),
               MatrixView(values_.data() + features_, size(), outputs_, stride, 1), weights);
    rows.accepted = true;
    visit(rows);
  }

 private:
  [[nodiscard]] std::size_t width() const { return features_ + outputs_ + 1; }
  /// Leaves just the rows in `values_`, oldest first.
  void put_in_order();

  std::size_t features_ = 0;
  std::size_t outputs_ = 0;
  std::size_t capacity_ = 0;
  std::size_t oldest_ = 0;
  /// Rows at the start of `values_` that have gone.
  std::size_t dropped_ = 0;
  runtime::UnsetVector<double> values_;
};

}  // namespace fitlet::ridge
