#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "fitlet/embedded/smo.hpp"
#include "learners/fixed/fixed_passes.hpp"
#include "learners/fixed/pair_solver.hpp"
#include "platform/memory.hpp"

namespace fitlet::fixed {

/// Keeps the kernel rows that were used last, and always two.
template <class Value>
class RecentRows {
 public:
  RecentRows(std::size_t rows, std::size_t length, double bytes)
      : length_(length),
        capacity_(std::max(2.0, std::min(bytes, platform::memory_limit() / 4) /
                                    static_cast<double>(length * sizeof(Value)))),
        places_(rows, recent_.end()) {}

  /// Calls fill(row, values) unless the row is kept.
  template <class Fill>
  const Value* get(std::size_t row, const Fill& fill) {
    if (places_[row] == recent_.end()) {
      if (static_cast<double>(recent_.size() + 1) <= capacity_) {
        recent_.push_back({row, std::make_unique_for_overwrite<Value[]>(length_)});
      }
      places_[std::exchange(recent_.back().row, row)] = recent_.end();
      places_[row] = std::prev(recent_.end());
      fill(row, recent_.back().values.get());
    }
    recent_.splice(recent_.begin(), recent_, places_[row]);
    return recent_.front().values.get();
  }

 private:
  struct Entry {
    std::size_t row;
    std::unique_ptr<Value[]> values;
  };

  std::size_t length_;
  double capacity_;
  std::list<Entry> recent_;
  std::vector<typename std::list<Entry>::iterator> places_;
};

/// Runs the embedded SMO to its end. `problem` needs only its numbers. fill(i, values) writes the
/// `length` kernel values of row i of the pair, and iterate(smo, kernel) takes one iteration.
template <class Arithmetic, class Fill, class Iterate>
auto solve_with_cache(typename embedded::Smo<Arithmetic>::Problem problem, const PairRows& pair,
                      const PairBudget& budget, std::size_t length, const Fill& fill,
                      const Iterate& iterate) {
  using Value = typename Arithmetic::Value;
  PairSolution<Value> solution;
  problem.rows = pair.rows.size();
  solution.beta.resize(problem.rows);
  solution.f.resize(problem.rows);
  problem.signs = pair.signs.data();
  problem.beta = solution.beta.data();
  problem.f = solution.f.data();

  RecentRows<Value> rows(problem.rows, length, budget.cache_bytes);
  CachedKernel<Value> kernel{[&](std::size_t row) { return rows.get(row, fill); }};
  embedded::Smo<Arithmetic> smo;
  smo.start(problem);
  while (smo.status() == embedded::Status::running) {
    iterate(smo, kernel);
    budget.tick(static_cast<double>(smo.gap()) / problem.arithmetic.one());
  }
  solution.bias = smo.bias();
  solution.iterations = smo.iterations();
  solution.status = smo.status();
  solution.overflowed = smo.overflowed();
  return solution;
}

}  // namespace fitlet::fixed
