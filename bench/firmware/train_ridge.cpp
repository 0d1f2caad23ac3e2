// Learns the samples that cortex_m.py links in, a row at a time, and prints the weights' bits.

#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>

#include "../../examples/firmware/board.h"
#include "fitlet/embedded/online_ridge.hpp"

#ifndef ROWS
#define ROWS 2
#define FEATURES 1
#define REAL float
#define FORGETTING 1
#define PLAIN_LOOPS 0
#endif

/// Each row is its features and then its target.
extern "C" const REAL rows[ROWS][FEATURES + 1];

namespace {

using fitlet::embedded::Status;
using Features = std::span<const REAL, FEATURES>;
using Target = std::span<const REAL, 1>;

/// The textbook update of a full covariance, without an intercept: the baseline.
struct PlainLoops {
  REAL covariance[FEATURES][FEATURES];
  REAL weights[FEATURES];

  Status start(const fitlet::embedded::RidgeSettings<REAL>& settings) {
    for (int i = 0; i < FEATURES; ++i) covariance[i][i] = 1 / settings.alpha;
    return Status::ok;
  }

  Status learn_one(Features x, Target y) {
    REAL v[FEATURES];
    REAL total = 1;
    REAL residual = y[0];
    for (int i = 0; i < FEATURES; ++i) {
      REAL sum = 0;
      for (int j = 0; j < FEATURES; ++j) sum += covariance[i][j] * x[j];
      v[i] = sum;
      total += sum * x[i];
      residual -= weights[i] * x[i];
    }
    for (int i = 0; i < FEATURES; ++i) {
      const REAL gain = v[i] / total;
      weights[i] += gain * residual;
      for (int j = 0; j < FEATURES; ++j) covariance[i][j] -= gain * v[j];
    }
    return Status::ok;
  }

  [[nodiscard]] Features coef() const { return weights; }
  [[nodiscard]] static REAL intercept() { return 0; }
};

std::conditional_t<PLAIN_LOOPS, PlainLoops, fitlet::embedded::OnlineRidge<REAL, FEATURES>> model;
// Unknown to the compiler, so that the image has all of the learner.
volatile REAL forgetting = FORGETTING;

void report(const char* name, REAL value) {
  using Bits = std::conditional_t<sizeof(REAL) == 4, std::uint32_t, std::uint64_t>;
  board_report(name, std::bit_cast<Bits>(value));
}

}  // namespace

int firmware() {
  if (model.start({.forgetting = forgetting}) != Status::ok) return 1;
  const std::uint64_t start = board_ticks();
  for (const auto& row : rows) {
    if (model.learn_one(Features(row, FEATURES), Target(row + FEATURES, 1)) != Status::ok) return 1;
  }
  board_report("training_ticks", board_ticks() - start);
  for (const REAL weight : model.coef()) report("weight", weight);
  report("weight", model.intercept());
  board_report("stack", board_stack_used());
  return 0;
}
