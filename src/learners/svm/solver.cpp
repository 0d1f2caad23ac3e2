#include "learners/svm/solver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "learners/svm/working_sets.hpp"

namespace fitlet::svm {
namespace {

// Each round starts from exact slopes, so one that can converge does so in two or three.
constexpr int most_rounds = 4;
constexpr std::size_t sample_size = 96;
// Up to here float32 saves next to nothing.
constexpr std::size_t too_small_for_float = 128;

template <class T>
constexpr double unit_roundoff = std::numeric_limits<T>::epsilon() / 2;

double absolute_sum(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += std::abs(value);
  return sum;
}

double length(std::span<const double> values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

// The variables whose slopes, if off by their errors, could make the violation reach `tol`.
std::vector<Row> doubtful_variables(const Dual& dual, double tol, std::span<const double> errors) {
  const GroupExtremes groups = extremes_of(dual);
  std::vector<Row> doubtful;
  for (Row i = 0; i < dual.size(); ++i) {
    const auto [best_rise, least_fall] = groups[i >= dual.split];
    const double reach = errors[i] - std::max(0.0, tol - (best_rise - least_fall)) / 2;
    if (reach > 0 && (dual.rise(i) + reach > best_rise || dual.fall(i) - reach < least_fall)) {
      doubtful.push_back(i);
    }
  }
  return doubtful;
}

// Whether float64 can tell the slopes of a group's free variables apart to `tol`. If not, they may
// be equal by rounding alone.
bool resolves(const Dual& dual, double tol) {
  std::array<int, 2> too_large{};
  for (Row i = 0; i < dual.size(); ++i) {
    if (unit_roundoff<double> * std::abs(dual.slope[i]) > tol && dual.is_free(i)) {
      ++too_large[i >= dual.split];
    }
  }
  return std::ranges::max(too_large) < 2;
}

}  // namespace

Solver::Solver(Dual& dual, const KernelMatrix& matrix, std::int64_t max_iter, Workspace& workspace)
    : dual_(dual), matrix_(matrix), workspace_(workspace), targets_(dual.slope) {
  const std::int64_t by_size = std::max<std::int64_t>(2'000'000, 300 * std::ssize(dual.rows));
  effort_.max_iterations = max_iter >= 0 ? max_iter : by_size;
  effort_.patience = 2000 + 10 * std::ssize(dual.rows);
}

bool Solver::float_suffices(double tol) const {
  if (dual_.size() <= too_small_for_float) return false;
  // Few wide rows tend to be all support vectors, whose slopes are then checked in float64 anyway.
  if (dual_.size() <= 3 * sample_size && matrix_.depth() > dual_.size()) return false;
  const double bound = std::max(largest_magnitude(dual_.lower), largest_magnitude(dual_.upper));
  // The errors of a slope's terms partly cancel, and rounding() is itself generous.
  const double noise = matrix_.rounding<float>() * bound * std::sqrt(dual_.size());
  const double slopes =
      largest_magnitude(targets_) + matrix_.largest_value() * absolute_sum(dual_.beta) / 16;
  return noise <= 200 * tol && 64 * unit_roundoff<float> * slopes <= tol && tol > 1e-10 &&
         tol < 1e6;
}

Outcome Solver::solve(double tol) {
  if (float_suffices(tol)) {
    // A problem that crawls for long is ill-conditioned enough for float32 to hold it back.
    const std::int64_t bound = effort_.max_iterations;
    allow_only(5 * effort_.patience);
    const Outcome outcome = solve_in<float>(tol);
    effort_.max_iterations = bound;
    if (outcome == Outcome::converged) return outcome;
  }
  return solve_in<double>(tol);
}

Outcome Solver::tighten(double tol) {
  Dual solution = dual_;
  std::vector<double> errors = errors_;
  const Outcome outcome = solve(tol);
  if (outcome != Outcome::converged) {
    dual_ = std::move(solution);
    errors_ = std::move(errors);
  }
  return outcome;
}

void Solver::refresh_slopes() {
  recompute<double>(row_range(0, dual_.size()));
  errors_.assign(dual_.size(), 0.0);
}

template <class T>
Outcome Solver::solve_in(double tol) {
  recompute<T>(row_range(0, dual_.size()));
  const double start_size = length(dual_.beta);
  const std::int64_t start = effort_.iterations;
  for (int round = 0; round < most_rounds; ++round) {
    descend<T>(dual_, matrix_, tol * std::pow(0.75, round), effort_, workspace_);
    errors_ = likely_errors<T>(start_size, effort_.iterations - start);
    if (rule_holds(tol)) return Outcome::converged;
    if (effort_.exhausted()) return Outcome::out_of_iterations;
  }
  return Outcome::rounding;
}

template <class T>
void Solver::recompute(std::span<const Row> variables) {
  std::vector<Row> rows(variables.size());
  for (std::size_t i = 0; i < variables.size(); ++i) rows[i] = dual_.rows[variables[i]];
  std::vector<double> products(variables.size());
  matrix_.add_products<T>(dual_.rows, dual_.beta, rows, products, workspace_);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    dual_.slope[variables[i]] = targets_[variables[i]] - products[i];
  }
}

// A generous estimate of the rounding that each slope has gathered: that of its kernel values,
// which add up like a random walk, and that of storing it at each of `steps` steps.
template <class T>
std::vector<double> Solver::likely_errors(double start_size, std::int64_t steps) const {
  const double size = std::min(16 * (start_size + length(dual_.beta)),
                               16 * start_size + 4 * absolute_sum(dual_.beta));
  const double storing = 4 * unit_roundoff<T> * (2 + std::sqrt(static_cast<double>(steps)));
  const double typical = largest_magnitude(targets_);
  std::vector<double> errors(dual_.size());
  for (std::size_t i = 0; i < dual_.size(); ++i) {
    errors[i] =
        matrix_.rounding<T>(dual_.rows[i]) * size + storing * (typical + std::abs(dual_.slope[i]));
  }
  return errors;
}

bool Solver::rule_holds(double tol) {
  if (!std::isfinite(absolute_sum(dual_.slope))) return false;
  for (bool measured = false;; measured = true) {
    std::vector<Row> doubtful = doubtful_variables(dual_, tol, errors_);
    if (doubtful.empty()) return violation_of(extremes_of(dual_)) < tol && resolves(dual_, tol);

    // The estimates are often a thousand times too large. If that matters, a sample shows by how
    // much, and they are lowered to 16 times its worst case.
    const bool sample = !measured && doubtful.size() > 2 * sample_size;
    if (sample) {
      for (std::size_t i = 0; i < sample_size; ++i) {
        doubtful[i] = doubtful[i * doubtful.size() / sample_size];
      }
      doubtful.resize(sample_size);
    }
    const std::vector<double> before = dual_.slope;
    recompute<double>(doubtful);
    double share = 0;
    for (const Row i : doubtful) {
      share = std::max(share, std::abs(dual_.slope[i] - before[i]) / std::exchange(errors_[i], 0));
    }
    if (!sample) continue;
    for (double& error : errors_) error *= 16 * share;
  }
}

double Solver::objective() const {
  double sum = 0;
  for (std::size_t i = 0; i < dual_.size(); ++i) {
    const double beta = dual_.beta[i];
    sum += dual_.epsilon * std::abs(beta) - beta * (targets_[i] + dual_.slope[i]) / 2;
  }
  return sum;
}

}  // namespace fitlet::svm
