#include "learners/ridge/select_from_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fitlet/error.hpp"
#include "learners/ridge/equations.hpp"
#include "linalg/triangular.hpp"
#include "linalg/vectors.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {
namespace {

/// The objective is its minimum plus |L'V - L'W|^2: a least-squares problem whose features are the
/// rows of L. Greedy selection on it is Gram-Schmidt.
class GreedyBasis {
 public:
  explicit GreedyBasis(const Estimate& estimate)
      : n_(estimate.features()),
        l_(estimate.outputs()),
        context_(runtime::Context(estimate.options.n_jobs)
                     .for_work(cost_per_element * static_cast<double>(n_ * n_))),
        vectors_(estimate.information_root()),
        residuals_(l_, n_),
        products_(n_, l_),
        squares_(n_) {
    for (std::size_t o = 0; o < l_; ++o) {
      std::copy_n(estimate.weights(o), n_, residuals_.row(o));
      linalg::multiply_lower_transposed(vectors_, residuals_.row(o));
      for (std::size_t j = 0; j < n_; ++j)
        products_(j, o) = linalg::dot(vectors_.row(j), residuals_.row(o), j + 1);
    }
    for (std::size_t j = 0; j < n_; ++j)
      squares_[j] = linalg::dot(vectors_.row(j), vectors_.row(j), j + 1);
    summed_squares_ = squares_;
    for (const double square : squares_)
      roundings_.push_back(collinearity_tolerance * collinearity_tolerance * square);
  }

  /// The feature that lowers the objective most.
  [[nodiscard]] std::size_t best(bool indicators) const {
    std::size_t winner = 0;
    double most = -1.0;
    for (std::size_t j = 0; j < n_; ++j) {
      if (squares_[j] < 0.0) continue;
      const std::span<const double> products = products_.row(j);
      // The indicators sum to 1, so this turns each into (2 y - 1) / 2.
      const double offset =
          indicators ? 0.5 * std::accumulate(products.begin(), products.end(), 0.0) : 0.0;
      double fall = 0.0;
      for (const double product : products)
        fall += (product - offset) * ((product - offset) / (squares_[j] + roundings_[j]));
      if (fall > most) std::tie(most, winner) = std::pair(fall, j);
    }
    return winner;
  }

  void take(std::size_t feature) {
    context_.poll();
    double* const unit = vectors_.row(feature);
    linalg::scale_vector(unit, 1.0 / std::sqrt(squares_[feature]), n_);
    squares_[feature] = -1.0;
    std::vector<double> target_parts(l_);
    for (std::size_t o = 0; o < l_; ++o) target_parts[o] = remove(unit, residuals_.row(o));
    runtime::for_each_share(n_, context_, [&](std::size_t first, std::size_t end, std::size_t) {
      for (std::size_t j = first; j < end; ++j) {
        if (squares_[j] < 0.0) continue;
        const double part = remove(unit, vectors_.row(j));
        squares_[j] -= part * part;
        if (squares_[j] < deepest_downdate * summed_squares_[j])
          summed_squares_[j] = squares_[j] = linalg::dot(vectors_.row(j), vectors_.row(j), n_);
        for (std::size_t o = 0; o < l_; ++o) products_(j, o) -= part * target_parts[o];
      }
    });
  }

 private:
  /// A step takes as long, for each element of L, as this many multiply-adds of a matrix product.
  static constexpr double cost_per_element = 8.0;

  /// A square that subtraction has brought to this fraction is summed again. A lower value costs it
  /// digits; a higher one, passes over the vector.
  static constexpr double deepest_downdate = 1e-2;

  /// Takes the part along `unit` out of `vector`, and returns its size.
  double remove(const double* unit, double* vector) const {
    const double size = linalg::dot(unit, vector, n_);
    linalg::add_scaled(vector, -size, unit, n_);
    return size;
  }

  std::size_t n_;
  std::size_t l_;
  runtime::Context context_;
  PaddedMatrix vectors_;
  PaddedMatrix residuals_;
  Matrix products_;
  /// Negative once a feature is taken.
  std::vector<double> squares_;
  /// Each one when it was last summed.
  std::vector<double> summed_squares_;
  /// What would be left of each square if its feature were collinear with those taken.
  std::vector<double> roundings_;
};

/// Under forgetting, the penalties are topped up in turn, so they depend on the number of features.
/// This gives the estimate those that it would have if it had learned its rows itself.
void follow_own_schedule(Estimate& estimate) {
  const RidgeOptions& options = estimate.options;
  estimate.seek_schedule();
  if (options.forgetting == 1.0) return;
  // Every feature is topped up within this many rows, in which a penalty decays by ceiling^2.
  const double period =
      1.0 - 2.0 * std::log(embedded::TopUpSchedule::ceiling) / std::log(options.forgetting);
  const auto rows =
      static_cast<std::uint64_t>(std::min(period, static_cast<double>(estimate.rows_seen)));
  const std::size_t n = estimate.features();
  const embedded::TopUpSchedule earlier(static_cast<std::uint32_t>(n), options.forgetting,
                                        estimate.rows_seen - rows);
  const std::vector<double> due =
      penalty_after(rows, std::vector(n, options.alpha), earlier, options);
  for (std::size_t j = 0; j < n; ++j)
    estimate.add_penalty(estimate, j, due[j] - estimate.penalty[j]);
}

}  // namespace

std::vector<std::size_t> select_from_state(const Estimate& estimate, std::size_t count,
                                           bool indicators) {
  GreedyBasis basis(estimate);
  std::vector<std::size_t> features;
  for (std::size_t step = 0; step < count; ++step) {
    features.push_back(basis.best(indicators));
    basis.take(features.back());
  }
  return features;
}

Engine narrowed(const Engine& engine, const Estimate& estimate,
                std::span<const std::size_t> features) {
  std::vector<std::size_t> places(estimate.features(), no_place);
  for (std::size_t place = 0; place < features.size(); ++place) {
    if (features[place] >= places.size() || places[features[place]] != no_place) {
      throw InvalidInput(
          fmt::format("the features to keep must differ, and be below {}", places.size()));
    }
    places[features[place]] = place;
  }
  RidgeOptions options = estimate.options;
  options.window = 0;
  options.time_window = {};
  Engine result(Estimate(features.size(), estimate.outputs(), options));
  add_rows_of(result.estimate, estimate, places);
  if (estimate.options.has_window()) result.estimate.rows_seen = engine.window.size();
  follow_own_schedule(result.estimate);
  if (engine.huber && result.huber)
    result.huber->restore(engine.huber->residuals(), {}, result.estimate);
  return result;
}

}  // namespace fitlet::ridge
