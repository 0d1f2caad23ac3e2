#pragma once

#include "learners/ridge/batch.hpp"
#include "learners/ridge/estimate.hpp"

namespace fitlet::ridge {

/// Learns a batch by the faster of two routes. The Gram route adds X'X to the inverse covariance
/// and factors that again; it squares the condition number, so it checks what that cost, and
/// leaves the batch to learn_row_by_row when refinement could not win it back.
void learn_batch(Estimate& estimate, const Batch& batch);

/// The time that the route through X'X would take, in multiply-adds of a large matrix product.
[[nodiscard]] double gram_work(const Estimate& estimate, const Batch& batch);

}  // namespace fitlet::ridge
