#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "fitlet/error.hpp"
#include "fitlet/linear_parts.hpp"
#include "fitlet/options.hpp"
#include "learners/linear/duality_gap.hpp"
#include "learners/linear/extents.hpp"
#include "learners/linear/lasso.hpp"
#include "learners/linear/smooth_problem.hpp"
#include "learners/linear/solver.hpp"
#include "learners/linear/training_set.hpp"
#include "linalg/samples.hpp"

namespace fitlet {
namespace linear {
namespace {

/// Up to this many features an answer holds the Hessian, which is then at most 4 MB. A larger one
/// takes longer to send than the conjugate gradients that it saves.
constexpr std::size_t most_features_for_hessian = 1000;

/// A step is shortened, at most so often, until it gains this share of what its gradient promises.
constexpr int most_shortenings = 40;
constexpr double least_gain_share = 1e-4;
/// The share of the objective that rounding may hide, and the steps in a row that may gain no more.
constexpr double summed_objective_rounding = 1e-12;
constexpr int most_idle_rounds = 5;

/// An answer about the loss holds its value; for each column the gradient, and then its rounding;
/// and last the lower triangle of the curved rows' Gram matrix, or only its diagonal.
struct Layout {
  std::size_t columns;

  [[nodiscard]] bool has_hessian() const { return columns - 1 <= most_features_for_hessian; }
  [[nodiscard]] static std::size_t gradient() { return 1; }
  [[nodiscard]] std::size_t rounding() const { return 1 + columns; }
  [[nodiscard]] std::size_t gram(std::size_t row = 0) const {
    return 1 + 2 * columns + row * (row + 1) / 2;
  }
  [[nodiscard]] std::size_t size() const {
    return has_hessian() ? gram(columns) : gram() + columns;
  }

  [[nodiscard]] Vector read(std::span<const double> values, std::size_t first = 0) const {
    Vector padded(runtime::padded(columns));
    std::ranges::copy(values.subspan(first, columns), padded.begin());
    return padded;
  }
  [[nodiscard]] std::vector<double> unpadded(const Vector& vector) const {
    return {vector.data(), vector.data() + columns};
  }
};

void require_suitable(const LinearOptions& options) {
  validate(options);
  if (!is_squared(options.loss)) {
    throw InvalidOption(
        fmt::format("rows in parts need a squared loss, got {}",
                    spelled("loss", linear_loss_names.at(static_cast<std::size_t>(options.loss)))));
  }
  if (options.probability || options.balance_classes) {
    throw InvalidOption(fmt::format("rows in parts allow neither {} nor {}",
                                    spelled("probability", "true"),
                                    spelled("class_weight", "balanced")));
  }
}

/// Newton's method with a backtracking line search, since each trial is a round over all parts.
class NewtonInParts {
 public:
  NewtonInParts(const AskParts& ask, Layout layout, std::size_t score, const LinearOptions& options)
      : ask_(ask), layout_(layout), score_(score), options_(options), context_(options.n_jobs) {}

  Solution solve() {
    Solution solution;
    Point here = evaluate(Vector(runtime::padded(layout_.columns)));
    for (int idle = 0; !solution.judge(here.objective, gap_at(here), options_.tol) &&
                       solution.report.iterations < iteration_limit(options_) &&
                       idle < most_idle_rounds && std::isfinite(here.objective);
         ++solution.report.iterations) {
      const double before = here.objective;
      here = descend(here);
      idle = here.objective < before * (1 - summed_objective_rounding) ? 0 : idle + 1;
    }
    solution.w = std::move(here.w);
    return solution;
  }

 private:
  struct Point {
    Vector w;
    std::vector<double> answer;
    /// The loss's.
    Vector gradient;
    double objective;
  };

  [[nodiscard]] bool is_l1() const { return options_.penalty == Penalty::l1; }
  [[nodiscard]] double penalty(const Vector& w) const {
    return is_l1() ? l1_norm(w) : dot(w, w) / 2;
  }

  [[nodiscard]] std::vector<double> ask(const LinearQuestion& question, std::size_t size) const {
    std::vector<double> answer = ask_(question);
    if (answer.size() == size) return answer;
    throw InvalidInput(
        fmt::format("the parts' answer has {} numbers, expected {}", answer.size(), size));
  }

  [[nodiscard]] Point evaluate(Vector w) const {
    std::vector<double> answer = ask({score_, layout_.unpadded(w)}, layout_.size());
    const double objective = penalty(w) + answer[0];
    Vector gradient = layout_.read(answer, Layout::gradient());
    return {std::move(w), std::move(answer), std::move(gradient), objective};
  }

  [[nodiscard]] double gap_at(const Point& point) const {
    const Vector rounding = layout_.read(point.answer, layout_.rounding());
    if (is_l1()) return l1_gap(point.w, point.gradient, rounding, point.answer[0]).gap;
    Vector gradient = point.gradient;
    add_scaled(gradient, 1.0, point.w);
    return l2_gap(gradient, rounding);
  }

  [[nodiscard]] Vector direction_at(const Point& point) const {
    const double curvature = 2 * options_.C;
    Vector gradient = point.gradient;
    add_scaled(gradient, 1.0, point.w);
    if (!layout_.has_hessian()) {
      const auto multiply = [&](const Vector& direction, Vector& product) {
        product = layout_.read(
            ask({score_, layout_.unpadded(point.w), layout_.unpadded(direction)}, layout_.columns));
      };
      const auto precondition =
          diagonal_preconditioner(layout_.read(point.answer, layout_.gram()), curvature);
      return conjugate_gradients(multiply, precondition, curvature, gradient).step;
    }
    linalg::PaddedMatrix gram(layout_.columns, layout_.columns);
    for (std::size_t i = 0; i < layout_.columns; ++i) {
      std::copy_n(&point.answer[layout_.gram(i)], i + 1, gram.row(i));
    }
    if (!is_l1()) {
      for (double& value : gradient) value = -value;
      InverseHessian(gram, curvature, context_).apply(gradient);
      return gradient;
    }
    Vector tolerance = layout_.read(point.answer, layout_.rounding());
    for (double& value : tolerance) value = (value + options_.tol) / 4;
    const std::vector<RowIndex> columns = linalg::row_range(0, layout_.columns);
    Vector direction =
        solve_lasso({columns, curvature, point.w, point.gradient, tolerance}, gram, context_);
    add_scaled(direction, -1.0, point.w);
    return direction;
  }

  [[nodiscard]] Point descend(const Point& here) const {
    const Vector direction = direction_at(here);
    const auto moved = [&](double step) {
      Vector w = here.w;
      add_scaled(w, step, direction);
      return w;
    };
    const double promised =
        dot(here.gradient, direction) +
        (is_l1() ? penalty(moved(1)) - penalty(here.w) : dot(here.w, direction));
    double step = 1;
    for (int trial = 0; trial < most_shortenings; ++trial) {
      Point there = evaluate(moved(step));
      const double change = there.objective - here.objective;
      if (change <= least_gain_share * step * promised + summed_objective_rounding * here.objective)
        return there;
      // The minimum of the parabola through what is known, within bounds that keep it going.
      const double share = -step * promised / (2 * (change - step * promised));
      step *= share > 0.1 ? std::min(share, 0.5) : 0.1;
    }
    return here;
  }

  const AskParts& ask_;
  Layout layout_;
  std::size_t score_;
  const LinearOptions& options_;
  runtime::Context context_;
};

}  // namespace
}  // namespace linear

std::vector<double> answer_linear(const LinearQuestion& question, const Samples& x,
                                  std::span<const double> y, std::span<const double> classes,
                                  const LinearOptions& options,
                                  std::span<const double> sample_weight) {
  linear::require_suitable(options);
  const linear::Layout layout{x.columns() + 1};
  const bool for_product = !question.direction.empty();
  if (question.weights.size() != layout.columns ||
      (for_product && question.direction.size() != layout.columns) ||
      question.score >= (classes.size() > 2 ? classes.size() : 1)) {
    throw InvalidInput(fmt::format("the question does not suit rows of {} features and {} classes",
                                   x.columns(), classes.size()));
  }
  if (x.rows() == 0) return std::vector<double>(for_product ? layout.columns : layout.size());
  const runtime::Context context(options.n_jobs);
  const linear::TrainingSet set(x, y, sample_weight, options, context, classes);
  const linear::Design& design = set.x();
  const linear::Terms terms = set.terms(question.score);
  linear::SmoothProblem smooth(design, terms, {2 * options.C, linear::unbounded}, context);
  smooth.start_at(layout.read(question.weights));
  const linear::WeightedRows curved = smooth.curved();
  linear::Vector sums = design.zeros();
  if (for_product) {
    design.add_projections(curved.rows, curved.weights, layout.read(question.direction), sums,
                           context);
    return layout.unpadded(sums);
  }

  std::vector<double> answer(layout.size());
  answer[0] = smooth.true_loss(options.C, true).loss;
  const linear::Vector rounding = smooth.gradient_rounding();
  for (std::size_t j = 0; j < layout.columns; ++j) {
    answer[linear::Layout::gradient() + j] = smooth.gradient()[j] - question.weights[j];
    answer[layout.rounding() + j] = rounding[j];
  }
  if (layout.has_hessian()) {
    linear::Gram gram(design);
    gram.update(curved, context);
    for (std::size_t i = 0; i < layout.columns; ++i) {
      std::copy_n(gram.matrix().row(i), i + 1, &answer[layout.gram(i)]);
    }
  } else {
    design.add_squares(curved.rows, curved.weights, sums, context);
    std::copy_n(sums.begin(), layout.columns, &answer[layout.gram()]);
  }
  return answer;
}

LinearModel fit_linear_in_parts(const AskParts& ask, std::size_t features,
                                std::span<const double> classes, const LinearOptions& options) {
  linear::require_suitable(options);
  const linear::Layout layout{features + 1};
  if (options.penalty == Penalty::l1 && !layout.has_hessian()) {
    throw InvalidInput(fmt::format("with {}, rows in parts may have at most {} features, got {}",
                                   spelled("penalty", "l1"), linear::most_features_for_hessian,
                                   features));
  }
  if (classifies(options.loss) && classes.size() < 2) {
    throw InvalidInput("a classifier needs rows of at least 2 classes, but y has only one class");
  }
  LinearModel model = linear::blank_model(features, classes, options);
  for (std::size_t score = 0; score < model.intercept.size(); ++score) {
    linear::store(linear::NewtonInParts(ask, layout, score, options).solve(), score, options,
                  model);
  }
  linear::conclude(model, options);
  return model;
}

Matrix linear_extents(const Samples& x, const MatrixView& weights) {
  linalg::require_columns(x, weights.rows());
  linalg::require_valid_samples(x, "X");
  return linear::measure_extents(x, {}, weights);
}

}  // namespace fitlet
