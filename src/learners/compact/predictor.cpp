#include <algorithm>
#include <cmath>
#include <numeric>

#include "fitlet/compact.hpp"
#include "fitlet/embedded/last_layer.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "learners/common/targets.hpp"
#include "learners/compact/conversion.hpp"
#include "learners/compact/rounding.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace {

using compact::panel_rows;

/// partial_fit() holds the kernel values of this many rows at a time.
constexpr std::size_t adapted_rows = 4096;

CompactModel corrected(CompactModel model, const OnlineRidge& correction) {
  if (correction.features() != model.n_centers() ||
      correction.outputs() != model.intercepts.size() ||
      correction.options().random_features != 0) {
    throw InvalidInput("the compact model is not valid: its correction is that of another model");
  }
  const Matrix coef = correction.coef();
  const std::span<double> weights = model.map.weights.values();
  // The correction applies to the tables' kernel values, and the weights to ones that peak at 1.
  // The attenuation counts 128ths of an octave.
  const double peak = model.tables ? std::exp2(-model.tables->attenuation / 128.0) : 1;
  std::ranges::transform(weights, coef.values(), weights.begin(),
                         [peak](double weight, double change) { return weight + peak * change; });
  std::ranges::transform(model.intercepts, correction.intercept(), model.intercepts.begin(),
                         std::plus());
  if (model.tables) compact::round_weights(model);
  return model;
}

}  // namespace

/// A valid model, with its real numbers laid out for the panel steps.
struct CompactSvm::Prepared {
  explicit Prepared(CompactModel valid) : model(std::move(valid)) {
    if (model.tables) return;
    // The intercepts are added, and the targets' unit applied, in float64, which has their range.
    for (const double weight : model.map.weights.values()) unit = std::max(unit, std::abs(weight));
    standardiser = {model.map.offsets, model.map.multipliers};
    network = compact::to_network(model, model.map.multipliers, 0, unit);
    network.bias.for_each([&](std::size_t at) { network.values[at] = 0; });
    exponents.refresh(network);
  }

  /// Rows by the lines that `pick` takes from a pass, given its scores.
  template <class Pick>
  Matrix evaluate(const Samples& x, std::size_t lines, int n_jobs, const Pick& pick) const {
    const runtime::Context context(n_jobs);
    linalg::require_columns(x, model.features());
    linalg::require_valid_samples(x, "X", context);
    Matrix result = Matrix::unset(x.rows(), lines);
    const auto evaluate_panels = [&](std::size_t first, std::size_t end, std::size_t /*member*/) {
      compact::Pass pass(network, exponents);
      compact::Floats panel = compact::blank_panel(model.features());
      for (std::size_t row = first * panel_rows; row < end * panel_rows; row += panel_rows) {
        context.poll();
        const std::size_t count = std::min(panel_rows, x.rows() - row);
        standardiser.load(x, linalg::row_range(row, row + count), panel.data());
        const float* const scores = pass.forward(panel.data(), count);
        for (std::size_t r = 0; r < count; ++r) {
          for (std::size_t k = 0; k < lines; ++k) result(row + r, k) = pick(pass, scores, k, r);
        }
      }
    };
    const std::size_t panels = runtime::divide_up(x.rows(), panel_rows);
    const double work = static_cast<double>(x.rows()) * network.shape.cost() / 2;
    runtime::for_each_share(panels, context.for_work(work).at_most(panels), evaluate_panels);
    return result;
  }

  [[nodiscard]] Matrix scores(const Samples& x, int n_jobs, std::uint64_t* clamped) const {
    if (model.tables) return compact_scores(*model.tables, x, n_jobs, clamped);
    return evaluate(x, model.intercepts.size(), n_jobs,
                    [&](const compact::Pass&, const float* lines, std::size_t k, std::size_t r) {
                      return model.intercepts[k] + unit * lines[k * panel_rows + r];
                    });
  }

  CompactModel model;
  double unit = std::numeric_limits<double>::min();
  compact::Standardiser standardiser;
  compact::Network network;
  compact::Exponents exponents;
};

CompactSvm::CompactSvm(CompactModel model, int n_jobs, std::optional<OnlineRidge> correction)
    : n_jobs_(n_jobs) {
  validate(model);
  prepared_ = trained_ = std::make_shared<const Prepared>(std::move(model));
  if (correction) take(std::move(*correction));
}

void CompactSvm::take(OnlineRidge correction) {
  auto shared = std::make_shared<const OnlineRidge>(std::move(correction));
  CompactModel model = corrected(trained(), *shared);
  validate(model);
  prepared_ = std::make_shared<const Prepared>(std::move(model));
  correction_ = std::move(shared);
}

const CompactModel& CompactSvm::trained() const { return trained_->model; }
const CompactModel& CompactSvm::model() const { return prepared_->model; }

Matrix CompactSvm::decision_function(const Samples& x, std::uint64_t* clamped) const {
  return prepared_->scores(x, n_jobs_, clamped);
}

Matrix CompactSvm::kernel_values(const Samples& x) const {
  if (model().tables) return compact_kernels(*trained().tables, x, n_jobs_);
  return trained_->evaluate(x, model().n_centers(), n_jobs_,
                            [](const compact::Pass& pass, const float*, std::size_t i,
                               std::size_t r) { return pass.activations()[i * panel_rows + r]; });
}

std::vector<double> CompactSvm::predict(const Samples& x, std::uint64_t* clamped) const {
  const Matrix scores = decision_function(x, clamped);
  const std::vector<double>& classes = model().classes;
  std::vector<double> result(x.rows());
  for (std::size_t row = 0; row < x.rows(); ++row) {
    const std::span<const double> own = scores.row(row);
    const auto place = own.size() > 1 ? std::ranges::max_element(own) - own.begin() : own[0] > 0;
    result[row] = classes.empty() ? own[0] : classes[static_cast<std::size_t>(place)];
  }
  return result;
}

Matrix CompactSvm::predict_proba(const Samples& x, std::uint64_t* clamped) const {
  const CompactModel& fitted = model();
  if (fitted.prob_a.empty()) {
    throw InvalidInput("the model has no probabilities; train a classifier with " +
                       spelled("probability", "true"));
  }
  const Matrix scores = decision_function(x, clamped);
  Matrix result(x.rows(), fitted.classes.size());
  for (std::size_t row = 0; row < x.rows(); ++row) {
    const std::span<double> shares = result.row(row);
    const std::span<double> scored = shares.last(scores.columns());
    for (std::size_t k = 0; k < scored.size(); ++k) {
      scored[k] = -(fitted.prob_a[k] * scores(row, k) + fitted.prob_b[k]);
    }
    const double top = std::ranges::max(shares);
    for (double& share : shares) share = std::exp(share - top);
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share /= total;
  }
  return result;
}

void CompactSvm::partial_fit(const Samples& x, std::span<const double> y,
                             std::span<const double> sample_weight) {
  const CompactModel& base = trained();
  linalg::require_columns(x, base.features());
  learners::require_valid_targets(x.rows(), y, sample_weight);
  linalg::require_valid_samples(x, "X");
  const bool regression = base.classes.empty();
  OnlineRidge correction =
      correction_ ? *correction_
                  : OnlineRidge(base.n_centers(), base.intercepts.size(),
                                {.alpha = regression ? embedded::regression_correction_alpha
                                                     : embedded::correction_alpha,
                                 .fit_intercept = regression,
                                 .huber = regression ? embedded::wild_target_errors : 0});
  correction.set_n_jobs(n_jobs_);
  for (std::size_t first = 0; first < x.rows(); first += adapted_rows) {
    const std::size_t end = std::min(x.rows(), first + adapted_rows);
    const SampleMatrix rows = linalg::select_rows(x, linalg::row_range(first, end));
    Matrix shortfalls = trained_->scores(rows, n_jobs_, nullptr);
    std::vector<double> weights(end - first, 1.0);
    for (std::size_t row = first; row < end; ++row) {
      const std::size_t place = regression ? 0 : compact::class_index(base.classes, y[row]);
      const std::span<double> scores = shortfalls.row(row - first);
      if (regression) scores[0] = y[row] - scores[0];
      if (!regression) embedded::to_shortfall<double>(scores, place);
      if (!sample_weight.empty()) weights[row - first] = sample_weight[row];
      if (!regression) weights[row - first] *= base.class_weights[place];
    }
    correction.partial_fit(kernel_values(rows), shortfalls, weights);
  }
  take(std::move(correction));
}

}  // namespace fitlet
