#include "learners/grouped/record.hpp"

#include <algorithm>

namespace fitlet::grouped {

void write_record(const RidgeState& state, const Layout& layout, double* record) {
  const std::size_t n = layout.features;
  record[Layout::rows_seen] = static_cast<double>(state.rows_seen);
  record[Layout::weight_sum] = state.weight_sum;
  record[Layout::target_high] = state.means(0, n);
  record[Layout::target_low] = state.means(1, n);
  record[Layout::objective] = state.sums(0, 0);
  record[Layout::spread] = state.sums(1, 0);
  std::ranges::copy(state.coef.values(), record + Layout::weights);
  std::ranges::copy(state.means.row(0).first(n), record + layout.mean_high());
  std::ranges::copy(state.means.row(1).first(n), record + layout.mean_low());
  if (layout.forgets) std::ranges::copy(state.penalty, record + layout.penalty());
  if (state.diagonal.empty()) {
    // A model that has learned nothing has not made its factors yet.
    std::fill_n(record + layout.diagonal(), n, 1.0 / state.options.alpha);
    std::fill_n(record + layout.information(), n, state.options.alpha);
    std::fill(record + layout.upper(), record + layout.penalty(), 0.0);
    return;
  }
  std::ranges::copy(state.diagonal, record + layout.diagonal());
  std::ranges::copy(state.information, record + layout.information());
  std::ranges::copy(state.upper, record + layout.upper());
}

RidgeState state_in(const double* record, const Layout& layout, const RidgeOptions& options) {
  const std::size_t n = layout.features;
  RidgeState state;
  state.options = options;
  state.rows_seen = static_cast<std::uint64_t>(record[Layout::rows_seen]);
  state.weight_sum = record[Layout::weight_sum];
  state.coef = Matrix(1, n);
  state.means = Matrix(2, n + 1);
  state.sums = Matrix(2, 1);
  state.means(0, n) = record[Layout::target_high];
  state.means(1, n) = record[Layout::target_low];
  state.sums(0, 0) = record[Layout::objective];
  state.sums(1, 0) = record[Layout::spread];
  std::copy_n(record + Layout::weights, n, state.coef.values().begin());
  std::copy_n(record + layout.mean_high(), n, state.means.row(0).begin());
  std::copy_n(record + layout.mean_low(), n, state.means.row(1).begin());
  state.diagonal.assign(record + layout.diagonal(), record + layout.information());
  state.information.assign(record + layout.information(), record + layout.upper());
  state.upper.assign(record + layout.upper(), record + layout.penalty());
  state.penalty.assign(record + layout.penalty(), record + layout.size());
  state.penalty.resize(n, options.alpha);
  return state;
}

}  // namespace fitlet::grouped
