#include "learners/ridge/gram_route.hpp"

#include <algorithm>
#include <cmath>

#include "learners/ridge/moments.hpp"
#include "learners/ridge/pipeline.hpp"
#include "linalg/triangular.hpp"
#include "linalg/vectors.hpp"
#include "platform/memory.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {
namespace {

// Rounding in X'X reaches the solution magnified by about the largest A_jj C_jj, the variance
// inflation factor, whatever the features' scales.
constexpr double inflation_to_refine = 1e4;
constexpr double inflation_to_give_up = 1e7;
// An objective that falls further than this in one step has cancelled, and is found again.
constexpr double deepest_fall = 1e-8;
constexpr double faintest_weight = 1e-200;

/// One attempt at the Gram route. The core is untouched until commit().
class GramUpdate {
 public:
  GramUpdate(Core& core, const Batch& batch)
      : core_(core),
        n_(core.features()),
        l_(core.outputs()),
        rows_(batch.rows()),
        context_(runtime::Context(core.options.n_jobs)),
        decay_(std::pow(core.options.forgetting, static_cast<double>(batch.rows()))),
        moments_(batch, core.options.forgetting, core.options.fit_intercept, context_),
        weights_(core.arrays.weights),
        objectives_(l_),
        means_(n_ + l_) {}

  bool solve() {
    plan_penalty();
    if (core_.has_factors()) old_root_ = core_.information_root();
    inverse_root_ = moments_.gather(core_.has_factors() ? weights_.data() : nullptr, true);
    if (core_.has_factors()) target_squares_ = moments_.target_squares();
    // Without old weights, the residuals are the targets.
    for (std::size_t o = target_squares_.size(); o < l_; ++o)
      target_squares_.push_back(inverse_root_(n_ + o, n_ + o));
    const std::vector<double> magnitudes = add_old_information();
    centre(inverse_root_, 0);
    // Rows that have all but faded away still decide the intercept, and these sums have lost them.
    if (weight_sum_ < faintest_weight) return false;
    for (std::size_t j = 0; j < n_; ++j) information_.push_back(inverse_root_(j, j));
    PaddedMatrix gradients = take_gradients(inverse_root_);
    crop_to_features(inverse_root_);
    if (!linalg::invert_cholesky(inverse_root_.block(), context_)) return false;

    const std::vector<double> variances = linalg::column_squares(inverse_root_);
    double inflation = 0.0;
    for (std::size_t j = 0; j < n_; ++j) {
      if (!(magnitudes[j] * variances[j] <= inflation_to_give_up)) return false;
      inflation = std::max(inflation, magnitudes[j] * variances[j]);
    }
    bool settled = step(gradients) && inflation <= inflation_to_refine;
    for (int round = 0; round < 2 && !settled; ++round) {
      PaddedMatrix sums = moments_.gather(weights_.data(), false);
      centre(sums, n_);
      gradients = take_gradients(sums);
      settled = step(gradients);
      refined_ = true;
    }
    return settled &&
           std::ranges::all_of(objectives_, [](double value) { return std::isfinite(value); });
  }

  void commit() {
    core_.set_inverse_root(inverse_root_);
    RidgeArrays& arrays = core_.arrays;
    arrays.weights = std::move(weights_);
    std::ranges::copy(information_, arrays.information.begin());
    for (std::size_t j = 0; j < n_; ++j) {
      set_mean(arrays.mean_high[j], arrays.mean_low[j], moments_.x_shift()[j], means_[j]);
    }
    for (std::size_t o = 0; o < l_; ++o) {
      OutputState& output = arrays.outputs[o];
      const double old_mean = output.mean_high - moments_.y_shift()[o] + output.mean_low;
      const double about_shift =
          decay_ * (output.spread + core_.weight_sum * old_mean * old_mean) + target_squares_[o];
      set_mean(output.mean_high, output.mean_low, moments_.y_shift()[o], means_[n_ + o]);
      output.objective = std::max(0.0, objectives_[o]);
      output.spread =
          std::max(output.objective, about_shift - weight_sum_ * means_[n_ + o] * means_[n_ + o]);
    }
    core_.penalty = std::move(penalty_);
    core_.weight_sum = weight_sum_;
    core_.rows_seen += rows_;
    core_.seek_schedule();
    core_.report.route = refined_ ? RidgeRoute::refined_gram : RidgeRoute::gram;
  }

 private:
  /// Finds the penalty that learning the rows in turn would have ended with.
  void plan_penalty() {
    penalty_ = core_.penalty;
    const double forgetting = core_.options.forgetting;
    if (forgetting == 1.0) return;
    std::vector<std::size_t> ages(n_, rows_);
    embedded::TopUpSchedule schedule = core_.schedule;
    for (std::size_t age = rows_; age-- > 0;) {
      schedule.advance([&](std::size_t feature) {
        penalty_[feature] = embedded::TopUpSchedule::ceiling * core_.options.alpha;
        ages[feature] = age;
      });
    }
    for (std::size_t j = 0; j < n_; ++j)
      penalty_[j] *= std::pow(forgetting, static_cast<double>(ages[j]));
  }

  /// The part of the penalty that the old factors do not hold.
  [[nodiscard]] double new_penalty(std::size_t j) const {
    return penalty_[j] - (core_.has_factors() ? decay_ * core_.penalty[j] : 0.0);
  }

  /// Adds the old inverse covariance and the new penalty. Returns the diagonal before centring.
  std::vector<double> add_old_information() {
    if (core_.has_factors()) {
      // The product's padding lands on the outputs' rows, but it is all zeros.
      const linalg::Panels root(old_root_.view(), linalg::Shape::lower, context_);
      linalg::add_product(inverse_root_.block(), root, root,
                          {.scale = decay_, .result = linalg::Shape::lower, .context = context_});
    }
    const std::vector<double> old_mean = old_mean_row();
    std::vector<double> magnitudes(n_);
    for (std::size_t j = 0; j < n_; ++j) {
      inverse_root_(j, j) += new_penalty(j);
      magnitudes[j] = inverse_root_(j, j) + decay_ * core_.weight_sum * old_mean[j] * old_mean[j];
    }
    return magnitudes;
  }

  /// The old means as a row [z, r, 1], which stands for all the old rows' say on the intercept.
  [[nodiscard]] std::vector<double> old_mean_row() const {
    std::vector<double> row(n_ + l_ + 1, 1.0);
    const RidgeArrays& arrays = core_.arrays;
    for (std::size_t j = 0; j < n_; ++j) {
      row[j] = arrays.mean_high[j] - moments_.x_shift()[j] + arrays.mean_low[j];
    }
    for (std::size_t o = 0; o < l_; ++o) {
      row[n_ + o] = arrays.outputs[o].mean_high - moments_.y_shift()[o] +
                    arrays.outputs[o].mean_low - linalg::dot(weights(o), row.data(), n_);
    }
    return row;
  }

  /// Moves the sums, from `first_row` down, to the means of the old and new rows together.
  void centre(PaddedMatrix& sums, std::size_t first_row) {
    const std::size_t last = n_ + l_;
    const double old_weight = decay_ * core_.weight_sum;
    weight_sum_ = old_weight + sums(last, last);
    if (!core_.options.fit_intercept || weight_sum_ == 0.0) return;
    const std::vector<double> old_mean = old_mean_row();
    for (std::size_t i = first_row; old_weight != 0.0 && i <= last; ++i) {
      linalg::add_scaled(sums.row(i), old_weight * old_mean[i], old_mean.data(), i + 1);
    }
    for (std::size_t i = 0; i < last; ++i) means_[i] = sums(last, i) / weight_sum_;
    for (std::size_t i = first_row; i < last; ++i) {
      linalg::add_scaled(sums.row(i), -means_[i], sums.row(last), i + 1);
    }
    for (std::size_t o = 0; o < l_; ++o)
      means_[n_ + o] += linalg::dot(weights(o), means_.data(), n_);
  }

  /// Finds the objective at the current weights, and minus half its gradient.
  PaddedMatrix take_gradients(const PaddedMatrix& sums) {
    PaddedMatrix gradients(l_, n_);
    std::vector<double> moved(n_);
    for (std::size_t o = 0; o < l_; ++o) {
      objectives_[o] = sums(n_ + o, n_ + o) + decay_ * core_.arrays.outputs[o].objective;
      for (std::size_t j = 0; j < n_; ++j) {
        gradients(o, j) = sums(n_ + o, j) - new_penalty(j) * weights(o)[j];
        objectives_[o] += new_penalty(j) * weights(o)[j] * weights(o)[j];
        moved[j] = weights(o)[j] - core_.weights(o)[j];
      }
      if (!core_.has_factors() || !stepped_) continue;
      linalg::multiply_lower_transposed(old_root_, moved.data());
      objectives_[o] += decay_ * linalg::dot(moved.data(), moved.data(), n_);
      linalg::multiply_lower(old_root_, moved.data());
      linalg::add_scaled(gradients.row(o), -decay_, moved.data(), n_);
    }
    return gradients;
  }

  void crop_to_features(PaddedMatrix& sums) const {
    for (std::size_t i = 0; i < runtime::padded(n_); ++i) {
      std::fill(sums.row(i) + (i < n_ ? n_ : 0), sums.row(i) + runtime::padded(n_), 0.0);
    }
    sums.crop(n_, n_);
  }

  /// Takes the Newton step. Returns false if an objective was lost to cancellation.
  bool step(PaddedMatrix& gradients) {
    const runtime::Context context =
        runtime::Context(core_.options.n_jobs).for_work(4.0 * static_cast<double>(l_ * n_ * n_));
    linalg::multiply_lower(inverse_root_, gradients, context);
    bool kept = true;
    for (std::size_t o = 0; o < l_; ++o) {
      const double before = objectives_[o];
      objectives_[o] -= linalg::dot(gradients.row(o), gradients.row(o), n_);
      kept = kept && objectives_[o] >= deepest_fall * before;
    }
    linalg::multiply_lower_transposed(inverse_root_, gradients, context);
    for (std::size_t o = 0; o < l_; ++o)
      linalg::add_scaled(&weights_[o * core_.arrays.width], 1.0, gradients.row(o), n_);
    stepped_ = true;
    return kept;
  }

  [[nodiscard]] const double* weights(std::size_t output) const {
    return &weights_[output * core_.arrays.width];
  }

  Core& core_;
  std::size_t n_;
  std::size_t l_;
  std::size_t rows_;
  runtime::Context context_;
  double decay_;
  Moments moments_;
  PaddedMatrix old_root_;
  PaddedMatrix inverse_root_;
  runtime::AlignedVector<double> weights_;
  bool stepped_ = false;
  std::vector<double> objectives_;
  std::vector<double> target_squares_;
  std::vector<double> penalty_;
  std::vector<double> information_;
  bool refined_ = false;
  /// Relative to the shifts.
  std::vector<double> means_;
  double weight_sum_ = 0.0;
};

bool gram_route_pays(const Core& core, const Batch& batch) {
  const auto n = static_cast<double>(core.features());
  const auto l = static_cast<double>(core.outputs());
  const double in_turn = row_by_row_work(core, batch.rows());
  // The sums, the old factor and the room to factor them are several times the state.
  const double bytes = 32.0 * (n + l) * (n + l);
  return gram_work(core, batch) < in_turn &&
         (bytes < 1e8 || bytes < 0.5 * platform::memory_limit());
}

}  // namespace

double gram_work(const Core& core, const Batch& batch) {
  const auto n = static_cast<double>(core.features());
  const auto l = static_cast<double>(core.outputs());
  const double factoring = (core.has_factors() ? 1.2 : 0.6) * n * n * n + 200.0 * n * n + 1e5;
  return factoring + Moments::work(batch.x, core.outputs()) + l * (n * n + 20.0 * l);
}

void learn_batch(Core& core, const Batch& batch) {
  core.reserve_factors();
  if (gram_route_pays(core, batch)) {
    if (GramUpdate update(core, batch); update.solve()) return update.commit();
  }
  learn_in_turn(core, batch, nullptr);
}

}  // namespace fitlet::ridge
