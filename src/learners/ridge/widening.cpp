#include "learners/ridge/widening.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace fitlet::ridge {

// A feature that has always been 0 has its prior alone: no weight, and no covariance with another.
RidgeState widened(RidgeState state, std::size_t features, std::span<const std::size_t> places) {
  const std::size_t added = features - places.size();
  // What follows the features in a list, such as the targets, stays after them.
  const auto spread = [&](std::span<const double> values, std::span<double> wide) {
    for (std::size_t j = 0; j < values.size(); ++j) {
      wide[j < places.size() ? places[j] : j + added] = values[j];
    }
  };
  const auto widen_list = [&](std::vector<double>& values, double fresh) {
    if (values.empty()) return;
    std::vector<double> wide(values.size() + added, fresh);
    spread(values, wide);
    values = std::move(wide);
  };
  for (Matrix* const matrix :
       {&state.coef, &state.means, &state.kept_rows, &state.first_rows, &state.factor}) {
    Matrix wide(matrix->rows(), matrix->columns() + added);
    for (std::size_t row = 0; row < wide.rows(); ++row) spread(matrix->row(row), wide.row(row));
    *matrix = std::move(wide);
  }
  widen_list(state.penalty, state.options.alpha);
  widen_list(state.information, state.options.alpha);
  widen_list(state.peaks, 0.0);
  widen_list(state.diagonal, 1 / state.options.alpha);
  if (state.diagonal.empty()) return state;

  const auto start_of = [](std::size_t column) { return column * (column - 1) / 2; };
  std::vector<double> upper(start_of(features));
  for (std::size_t j = 1; j < places.size(); ++j) {
    spread(std::span(state.upper).subspan(start_of(j), j),
           std::span(upper).subspan(start_of(places[j])));
  }
  state.upper = std::move(upper);
  return state;
}

}  // namespace fitlet::ridge
