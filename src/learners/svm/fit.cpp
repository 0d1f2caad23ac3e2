#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/svm.hpp"
#include "learners/common/one_against_one.hpp"
#include "learners/common/pairs.hpp"
#include "learners/svm/formulations.hpp"
#include "learners/svm/inputs.hpp"
#include "learners/svm/linear_start.hpp"
#include "learners/svm/probability.hpp"
#include "learners/svm/weighted_rows.hpp"
#include "linalg/select_rows.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace svm {
namespace {

using learners::ClassPair;
using learners::OneAgainstOne;

// A problem of n rows computes about this share of its n^2 kernel values, and SMO's passes cost
// this many multiply-adds for each. They decide only when threads join in: too early, and waking
// them costs more than they save.
constexpr double computed_share = 0.25;
constexpr double smo_cost_per_value = 50;
// A nu on the limit of feasibility may be above it by this share, through rounding alone.
constexpr double nu_rounding = 1e-12;
// A warning blames the kernel's values, or C, above this. Features of ordinary size stay far below.
constexpr double suspiciously_large = 1e3;

void require_solvable(const OneAgainstOne& problems, std::span<const double> weights,
                      const SvmOptions& options) {
  std::vector<std::pair<double, std::size_t>> totals;
  for (std::size_t group = 0; group < problems.members().size(); ++group) {
    double total = 0;
    for (const RowIndex row : problems.members()[group]) total += weights[row];
    if (total > 0) totals.emplace_back(total, group);
  }

  if (!classifies(options.type)) return;
  if (problems.classes().size() == 1) {
    throw InvalidInput("y has only 1 class, and a classifier needs two or more");
  }
  if (totals.size() == 1) {
    throw InvalidInput(
        "all samples with positive weights belong to the same class, and a classifier needs two");
  }
  const auto [least, most] = std::ranges::minmax(totals);
  const double largest_nu = 2 * least.first / (least.first + most.first);
  if (options.type == SvmType::nu_svc && options.nu > largest_nu * (1 + nu_rounding)) {
    throw InvalidInput(fmt::format(
        "specified nu is infeasible: classes of {:g} and {:g} rows, by weight, allow nu up to "
        "{:.4g}, got {}",
        least.first, most.first, largest_nu, options.nu));
  }
}

std::string likely_cause(const TrainingSet& set) {
  const SvmOptions& options = set.options;
  const bool has_c = options.type != SvmType::nu_svc && options.type != SvmType::one_class;
  if (set.matrix.largest_value() > suspiciously_large) {
    return fmt::format("kernel values reach {:.2g}; scale the features{}",
                       set.matrix.largest_value(), has_c ? ", or lower C" : "");
  }
  if (has_c && options.C > suspiciously_large)
    return fmt::format("C = {:g} is too large; lower it", options.C);
  return fmt::format("tol = {:g} is too small{}", options.tol,
                     regresses(options.type) ? " for the targets; scale them" : "; raise it");
}

std::string shortfall(Outcome outcome, const TrainingSet& set) {
  if (outcome == Outcome::converged) return {};
  if (outcome == Outcome::no_margin && set.options.type == SvmType::one_class) {
    return "the fit found no margin between the rows and the origin, so its predictions mean "
           "little: centred rows surround the origin; use the rbf kernel, or do not centre them";
  }
  if (outcome == Outcome::no_margin) {
    return "the fit found no margin between the classes, so its predictions mean little: they "
           "overlap by more than nu allows; raise nu";
  }
  if (outcome == Outcome::out_of_iterations && set.options.max_iter >= 0) {
    return fmt::format("solver terminated early (max_iter={}); raise it, or scale the features",
                       set.options.max_iter);
  }
  return fmt::format("solver terminated early, {}. Likely cause: {}",
                     outcome == Outcome::lowered_c  ? "at the largest C that float64 can bear here"
                     : outcome == Outcome::rounding ? "as rounding errors exceed tol"
                                                    : "at its bound on iterations",
                     likely_cause(set));
}

class ModelBuilder {
 public:
  ModelBuilder(const WeightedRows& kept, std::size_t features, const SvmOptions& options,
               const OneAgainstOne& problems)
      : x_(kept.x()),
        origins_(kept.origins()),
        options_(options),
        problems_(problems),
        coef_(problems),
        kernel_(kernel_for(x_, options, kept.sample_weights())),
        // Where the betas sum to zero, moving the origin only changes the intercept.
        matrix_(x_, kernel_, options.type != SvmType::one_class, runtime::Context(options.n_jobs)),
        linear_start_(LinearStart::for_fit(x_, matrix_, options)),
        set_{matrix_,
             options,
             kept.y(),
             kept.weights(),
             kept.sample_weights(),
             linear_start_.get()} {
    model_.type = options.type;
    model_.kernel = kernel_;
    model_.features = features;
    model_.break_ties = options.break_ties && classifies(options.type);
  }

  void start_from(const SvmModel& earlier) {
    validate(earlier);
    if (earlier.classes != problems_.classes()) return;
    Matrix& start = coef_.values();
    for (std::size_t i = 0; i < earlier.support.size(); ++i) {
      const auto found = std::ranges::lower_bound(origins_, earlier.support[i]);
      if (found == origins_.end() || *found != earlier.support[i]) continue;
      const auto row = static_cast<std::size_t>(found - origins_.begin());
      for (std::size_t r = 0; r < start.rows(); ++r) start(r, row) = earlier.dual_coef(r, i);
      warm_ = true;
    }
  }

  SvmModel run() {
    const Outcome outcome = solve_all();
    const auto finite = [](double value) { return std::isfinite(value); };
    if (!std::ranges::all_of(coef_.values().values(), finite) ||
        !std::ranges::all_of(model_.intercept, finite)) {
      throw InvalidInput("the dual coefficients overflowed; scale the features, or lower C");
    }
    model_.warning = shortfall(outcome, set_);
    keep_support_vectors();
    if (kernel_.type == KernelType::linear) undo_centring();
    return std::move(model_);
  }

 private:
  Outcome solve_all() {
    const std::vector<ClassPair> all = problems_.largest_first();
    const bool folds = options_.probability && options_.type != SvmType::one_class;
    const std::size_t fits_each = folds ? 1 + probability_folds : 1;
    model_.intercept.resize(all.size());
    model_.reports.resize(all.size());
    if (options_.probability && classifies(options_.type)) {
      model_.prob_a.resize(all.size());
      model_.prob_b.resize(all.size());
    }

    double work = 0;
    for (const ClassPair& pair : all) {
      const std::size_t rows = problems_.rows_in(pair);
      work += static_cast<double>(fits_each * rows * rows) * (smo_cost_per_value + matrix_.cost()) *
              computed_share;
    }
    const runtime::Context team = runtime::Context(options_.n_jobs).for_work(work);
    const std::size_t at_once = team.at_most(all.size()).threads();
    Monitor monitor(options_.progress, all.size() * fits_each);
    std::vector<Workspace> workspaces;
    workspaces.reserve(at_once);
    for (std::size_t member = 0; member < at_once; ++member) {
      workspaces.push_back(
          {{{}, options_.cache_size * (1 << 20) / static_cast<double>(at_once)}, monitor});
    }
    std::vector<Outcome> outcomes(all.size());
    monitor.run_tasks(all.size(), team,
                      [&](std::size_t index, std::size_t member, const runtime::Context& own) {
                        workspaces[member].context = own;
                        outcomes[index] = solve_pair(all[index], workspaces[member]);
                      });
    return std::ranges::max(outcomes);
  }

  Outcome solve_pair(const ClassPair& pair, Workspace& workspace) {
    const bool two_classes = classifies(options_.type);
    Problem problem{problems_.members()[pair.first]};
    if (two_classes) {
      problem.positives = problem.rows.size();
      const auto& negatives = problems_.members()[pair.second];
      problem.rows.insert(problem.rows.end(), negatives.begin(), negatives.end());
    }
    const auto coef_of = [&](std::size_t i) -> double& {
      return coef_.at(pair, i < problem.positives, problem.rows[i]);
    };
    std::vector<double> start(warm_ ? problem.rows.size() : 0);
    for (std::size_t i = 0; i < start.size(); ++i) start[i] = coef_of(i);

    const Solution solution = solve_problem(set_, problem, start, workspace);
    workspace.monitor.finish_problem();
    for (std::size_t i = 0; i < problem.rows.size(); ++i) coef_of(i) = solution.coef[i];
    const std::size_t index = pair.index;
    model_.intercept[index] = solution.intercept;
    model_.reports[index] = solution.report;

    if (options_.probability && two_classes) {
      const auto [a, b] = fit_sigmoid(set_, problem, solution, seed_for(pair), workspace);
      model_.prob_a[index] = a;
      model_.prob_b[index] = b;
    } else if (options_.probability && regresses(options_.type)) {
      model_.prob_a = {fit_residual_scale(set_, problem, solution, workspace)};
    } else if (options_.probability) {
      model_.prob_a = fit_density_marks(set_, problem, solution, workspace);
    }
    return solution.outcome;
  }

  // Classes without rows are not counted, so that they do not change the other pairs' folds.
  [[nodiscard]] std::uint64_t seed_for(const ClassPair& pair) const {
    const std::span members(problems_.members());
    const auto place = [&](std::size_t own) {
      return static_cast<std::size_t>(std::ranges::count_if(
          members.first(own), [](const auto& rows) { return !rows.empty(); }));
    };
    return options_.random_state +
           learners::pair_index(place(pair.first), place(pair.second), place(members.size()));
  }

  void keep_support_vectors() {
    const std::vector<RowIndex> support = coef_.store_in(model_);
    for (std::int64_t& row : model_.support) row = origins_[row];
    if (matrix_.space())
      model_.support_vectors = linalg::select_rows(x_, support, runtime::Context(options_.n_jobs));
  }

  // w'(x - c) + b = w'x + (b - w'c). The predictor's own w is used, so that its rounding cancels.
  void undo_centring() {
    const SparseMatrix centre = matrix_.space()->coordinates().centre(x_.columns());
    SvmModel without_intercept = model_;
    std::ranges::fill(without_intercept.intercept, 0.0);
    const Matrix shift = SvmPredictor(std::move(without_intercept), 1).decision_function(centre);
    for (std::size_t i = 0; i < shift.columns(); ++i) model_.intercept[i] -= shift(0, i);
  }

  Samples x_;
  std::span<const RowIndex> origins_;
  const SvmOptions& options_;
  const OneAgainstOne& problems_;
  learners::PairCoefficients coef_;
  Kernel kernel_;
  KernelMatrix matrix_;
  std::unique_ptr<LinearStart> linear_start_;
  TrainingSet set_;

  bool warm_ = false;
  SvmModel model_;
};

}  // namespace
}  // namespace svm

SvmModel fit_svm(const Samples& x, std::span<const double> y, const SvmOptions& options,
                 std::span<const double> sample_weight, const SvmModel* warm_start) {
  svm::require_valid_options(options);
  svm::require_valid_training_set(x, y, sample_weight, options);
  const SvmOptions plain = resolve(options, y, sample_weight, &x);
  const svm::WeightedRows kept(x, y, sample_weight, plain);
  // A class keeps its place even if none of its rows has weight.
  const learners::OneAgainstOne problems(
      classifies(plain.type) ? learners::classes_in(y) : std::vector<double>(), kept.y(),
      kept.origins().size());
  svm::require_solvable(problems, kept.weights(), plain);
  svm::ModelBuilder builder(kept, x.columns(), plain, problems);
  if (warm_start) builder.start_from(*warm_start);
  return builder.run();
}

}  // namespace fitlet
