#pragma once

#include <cstddef>
#include <vector>

#include "learners/ridge/batch.hpp"
#include "learners/ridge/estimate.hpp"

namespace fitlet::ridge {

/// Takes observations that are known ahead through an Estimate, with the arithmetic of one at a
/// time.
///
/// They travel in blocks, so that U is read once a block. Each thread owns a range of U's columns
/// and hands the block on to the next, since no gain depends on the weights.
class BlockSweep {
 public:
  BlockSweep(Estimate& estimate, std::size_t expected_observations);

  /// As Estimate::observe, for valid values; but nothing is certain to have happened before
  /// finish().
  double observe(const double* x, const double* y, const Observation& observation,
                 double* predicted);
  void finish();

 private:
  void step();

  Estimate& estimate_;
  runtime::Context team_;
  std::size_t block_size_ = 0;
  /// Whether any block holds observations.
  bool busy_ = false;
  /// Member h has the columns from bounds_[h] to bounds_[h + 1], and works on blocks_[h].
  std::vector<std::size_t> bounds_;
  std::vector<RowBlock> blocks_;
};

/// The time that learn_row_by_row takes, in multiply-adds of a large matrix product.
[[nodiscard]] double row_by_row_work(const Estimate& estimate, std::size_t rows);

/// The stable route for a block: every row in turn. If it throws, it has changed nothing.
void learn_row_by_row(Estimate& estimate, const Batch& batch, Matrix* predictions);

/// Takes the rows out in turn. If it throws, the estimate is left undefined.
void remove_row_by_row(Estimate& estimate, const Batch& batch);

}  // namespace fitlet::ridge
