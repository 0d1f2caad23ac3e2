#include "learners/ridge/select_from_state.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "learners/ridge/learner.hpp"
#include "linalg/triangular.hpp"
#include "linalg/vectors.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {
namespace {

/// The objective is its minimum plus |L'V - L'W|^2: a least-squares problem whose features are the
/// rows of L. Greedy selection on it is Gram-Schmidt, which also yields the smaller model's factor.
class GreedyBasis {
 public:
  GreedyBasis(const Core& core, std::size_t count)
      : n_(core.features()),
        l_(core.outputs()),
        threads_(runtime::threads_for(8.0 * static_cast<double>(n_ * n_), core.options.n_jobs)),
        vectors_(core.information_root()),
        residuals_(l_, n_),
        products_(n_, l_),
        squares_(n_),
        coordinates_(n_, count),
        target_coordinates_(l_, count) {
    for (std::size_t o = 0; o < l_; ++o) {
      std::copy_n(core.weights(o), n_, residuals_.row(o));
      linalg::multiply_lower_transposed(vectors_, residuals_.row(o));
      for (std::size_t j = 0; j < n_; ++j)
        products_(j, o) = linalg::dot(vectors_.row(j), residuals_.row(o), j + 1);
    }
    for (std::size_t j = 0; j < n_; ++j)
      squares_[j] = linalg::dot(vectors_.row(j), vectors_.row(j), j + 1);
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
        fall += (product - offset) * ((product - offset) / squares_[j]);
      if (fall > most) std::tie(most, winner) = std::pair(fall, j);
    }
    return winner;
  }

  void take(std::size_t feature, std::size_t step) {
    double* const unit = vectors_.row(feature);
    coordinates_(feature, step) = std::sqrt(squares_[feature]);
    linalg::scale_vector(unit, 1.0 / coordinates_(feature, step), n_);
    squares_[feature] = -1.0;
    for (std::size_t o = 0; o < l_; ++o)
      target_coordinates_(o, step) = remove(unit, residuals_.row(o));
    runtime::run_team(threads_, [&](std::size_t member) {
      for (std::size_t j = n_ * member / threads_; j < n_ * (member + 1) / threads_; ++j) {
        if (squares_[j] < 0.0) continue;
        coordinates_(j, step) = remove(unit, vectors_.row(j));
        squares_[j] = linalg::dot(vectors_.row(j), vectors_.row(j), n_);
        for (std::size_t o = 0; o < l_; ++o)
          products_(j, o) -= coordinates_(j, step) * target_coordinates_(o, step);
      }
    });
  }

  [[nodiscard]] Core model_on(const std::vector<std::size_t>& features, const Core& full) const {
    const std::size_t count = features.size();
    Core core(count, l_,
              {.alpha = full.options.alpha,
               .fit_intercept = full.options.fit_intercept,
               .n_jobs = full.options.n_jobs});
    PaddedMatrix root(count, count);
    for (std::size_t k = 0; k < count; ++k) {
      std::copy_n(coordinates_.row(features[k]).data(), k + 1, root.row(k));
      core.arrays.mean_high[k] = full.arrays.mean_high[features[k]];
      core.arrays.mean_low[k] = full.arrays.mean_low[features[k]];
      core.penalty[k] = full.penalty[features[k]];
    }
    linalg::invert_lower(root.block(), threads_);
    core.set_inverse_root(root);
    for (std::size_t o = 0; o < l_; ++o) {
      std::ranges::copy(target_coordinates_.row(o), core.weights(o));
      linalg::multiply_lower_transposed(root, core.weights(o));
      core.arrays.outputs[o] = full.arrays.outputs[o];
      core.arrays.outputs[o].objective += linalg::dot(residuals_.row(o), residuals_.row(o), n_);
    }
    core.weight_sum = full.weight_sum;
    core.rows_seen = full.options.window != 0
                         ? std::min<std::uint64_t>(full.rows_seen, full.options.window)
                         : full.rows_seen;
    return core;
  }

 private:
  /// Takes the part along `unit` out of `vector`, and returns its size.
  double remove(const double* unit, double* vector) const {
    const double size = linalg::dot(unit, vector, n_);
    linalg::add_scaled(vector, -size, unit, n_);
    return size;
  }

  std::size_t n_;
  std::size_t l_;
  std::size_t threads_;
  PaddedMatrix vectors_;
  PaddedMatrix residuals_;
  Matrix products_;
  /// Negative once a feature is taken.
  std::vector<double> squares_;
  Matrix coordinates_;
  Matrix target_coordinates_;
};

}  // namespace

RidgeSelection select_from_state(const Core& core, std::size_t count, bool indicators) {
  GreedyBasis basis(core, count);
  std::vector<std::size_t> features;
  for (std::size_t step = 0; step < count; ++step) {
    features.push_back(basis.best(indicators));
    basis.take(features.back(), step);
  }
  return {features, OnlineRidge(Learner(basis.model_on(features, core)))};
}

}  // namespace fitlet::ridge
