#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "fitlet/error.hpp"
#include "fitlet/svm.hpp"
#include "learners/common/pairs.hpp"
#include "learners/svm/formulations.hpp"
#include "learners/svm/inputs.hpp"
#include "learners/svm/probability.hpp"
#include "learners/svm/select_rows.hpp"
#include "learners/svm/weighted_rows.hpp"
#include "platform/memory.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace svm {
namespace {

// The rows of positive weight, class by class. Without classes there is one group.
struct Groups {
  std::vector<double> classes;
  std::vector<std::vector<Row>> rows;
};

// A class keeps its place even if none of its rows has weight.
Groups group_rows(std::span<const double> y, const WeightedRows& kept, const SvmOptions& options) {
  Groups groups;
  auto& classes = groups.classes;
  for (std::size_t row = 0; row < y.size() && classifies(options.type); ++row) {
    const auto place = std::ranges::lower_bound(classes, y[row]);
    if (place != classes.end() && *place == y[row]) continue;
    if (classes.size() == svm_class_limit) {
      throw InvalidInput(fmt::format(
          "y has more than {} classes; if it is a quantity, use regression", svm_class_limit));
    }
    classes.insert(place, y[row]);
  }
  groups.rows.resize(std::max<std::size_t>(1, classes.size()));
  for (Row row = 0; row < kept.origins().size(); ++row) {
    const auto group =
        classes.empty() ? 0 : std::ranges::lower_bound(classes, kept.y()[row]) - classes.begin();
    groups.rows[group].push_back(row);
  }
  return groups;
}

void require_solvable(const Groups& groups, std::span<const double> weights,
                      const SvmOptions& options) {
  std::vector<std::pair<double, std::size_t>> totals;
  for (std::size_t group = 0; group < groups.rows.size(); ++group) {
    double total = 0;
    for (const Row row : groups.rows[group]) total += weights[row];
    if (total > 0) totals.emplace_back(total, group);
  }

  if (!classifies(options.type)) return;
  if (groups.classes.size() == 1) {
    throw InvalidInput("y has only 1 class, and a classifier needs two or more");
  }
  if (totals.size() == 1) {
    throw InvalidInput(
        "all samples with positive weights belong to the same class, and a classifier needs two");
  }
  const auto [least, most] = std::ranges::minmax(totals);
  const double largest_nu = 2 * least.first / (least.first + most.first);
  if (options.type == SvmType::nu_svc && options.nu > largest_nu * (1 + 1e-12)) {
    throw InvalidInput(fmt::format(
        "specified nu is infeasible: classes of {:g} and {:g} rows, by weight, allow nu up to "
        "{:.4g}, got {}",
        least.first, most.first, largest_nu, options.nu));
  }
}

std::string likely_cause(const TrainingSet& set) {
  const SvmOptions& options = set.options;
  const bool has_c = options.type != SvmType::nu_svc && options.type != SvmType::one_class;
  if (set.matrix.largest_value() > 1e3) {
    return fmt::format("kernel values reach {:.2g}; scale the features{}",
                       set.matrix.largest_value(), has_c ? ", or lower C" : "");
  }
  if (has_c && options.C > 1e3) return fmt::format("C = {:g} is too large; lower it", options.C);
  return fmt::format("tol = {:g} is too small{}", options.tol,
                     regresses(options.type) ? " for the targets; scale them" : "; raise it");
}

std::string shortfall(Outcome outcome, const TrainingSet& set) {
  if (outcome == Outcome::converged) return {};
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

class Fit {
 public:
  Fit(const WeightedRows& kept, std::size_t features, const SvmOptions& options, Groups groups)
      : x_(kept.x()),
        origins_(kept.origins()),
        options_(options),
        groups_(std::move(groups)),
        kernel_(kernel_for(x_, options, kept.sample_weights())),
        // Where the betas sum to zero, moving the origin only changes the intercept.
        matrix_(x_, kernel_, options.type != SvmType::one_class, options.n_jobs),
        set_{matrix_, options, kept.y(), kept.weights(), kept.sample_weights()},
        coef_(std::max<std::size_t>(2, groups_.classes.size()) - 1, x_.rows()) {
    model_.type = options.type;
    model_.kernel = kernel_;
    model_.features = features;
    model_.break_ties = options.break_ties && classifies(options.type);
    model_.classes = groups_.classes;
  }

  void start_from(const SvmModel& earlier) {
    validate(earlier);
    if (earlier.classes != model_.classes) return;
    for (std::size_t i = 0; i < earlier.support.size(); ++i) {
      const auto found = std::ranges::lower_bound(origins_, earlier.support[i]);
      if (found == origins_.end() || *found != earlier.support[i]) continue;
      const auto row = static_cast<std::size_t>(found - origins_.begin());
      for (std::size_t r = 0; r < coef_.rows(); ++r) coef_(r, row) = earlier.dual_coef(r, i);
      warm_ = true;
    }
  }

  SvmModel run() {
    const Outcome outcome = solve_all();
    const auto finite = [](double value) { return std::isfinite(value); };
    if (!std::ranges::all_of(coef_.values(), finite) ||
        !std::ranges::all_of(model_.intercept, finite)) {
      throw InvalidInput("the dual coefficients overflowed; scale the features, or lower C");
    }
    model_.warning = shortfall(outcome, set_);
    keep_support_vectors();
    if (kernel_.type == KernelType::linear) undo_centring();
    return std::move(model_);
  }

 private:
  struct Pair {
    std::size_t first;
    std::size_t second;
    std::size_t rows;
  };

  // The largest come first, so that the threads end together.
  [[nodiscard]] std::vector<Pair> pairs() const {
    const auto& rows = groups_.rows;
    if (rows.size() == 1) return {{0, 0, rows[0].size()}};
    std::vector<Pair> all;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = i + 1; j < rows.size(); ++j) {
        all.push_back({i, j, rows[i].size() + rows[j].size()});
      }
    }
    std::ranges::sort(all, std::greater(), [](const Pair& pair) {
      return std::tie(pair.rows, pair.first, pair.second);
    });
    return all;
  }

  Outcome solve_all() {
    const std::vector<Pair> all = pairs();
    const bool folds = options_.probability && options_.type != SvmType::one_class;
    const std::size_t fits_each = folds ? 1 + probability_folds : 1;
    model_.intercept.resize(all.size());
    model_.reports.resize(all.size());
    if (options_.probability && classifies(options_.type)) {
      model_.prob_a.resize(all.size());
      model_.prob_b.resize(all.size());
    }

    double work = 0;
    for (const Pair& pair : all) {
      work += static_cast<double>(fits_each * pair.rows * pair.rows) * (50 + matrix_.cost()) / 4;
    }
    // Threads take a problem each, or share the rows of one.
    const std::size_t threads = runtime::threads_for(work, options_.n_jobs);
    const std::size_t team = all.size() >= threads ? threads : 1;
    Monitor monitor(options_.progress, all.size() * fits_each);
    std::vector<Workspace> workspaces;
    workspaces.reserve(team);
    for (std::size_t member = 0; member < team; ++member) {
      workspaces.push_back(
          {monitor, threads / team, options_.cache_size * (1 << 20) / static_cast<double>(team)});
    }
    std::vector<Outcome> outcomes(all.size());
    monitor.run_tasks(all.size(), team, [&](std::size_t index, std::size_t member) {
      outcomes[index] = solve_pair(all[index], workspaces[member]);
    });
    return std::ranges::max(outcomes);
  }

  Outcome solve_pair(const Pair& pair, Workspace& workspace) {
    const bool two_classes = classifies(options_.type);
    Problem problem{groups_.rows[pair.first]};
    if (two_classes) {
      problem.positives = problem.rows.size();
      const auto& negatives = groups_.rows[pair.second];
      problem.rows.insert(problem.rows.end(), negatives.begin(), negatives.end());
    }
    const auto coef_of = [&](std::size_t i) -> double& {
      if (!two_classes) return coef_(0, problem.rows[i]);
      return coef_(i < problem.positives ? learners::coef_row(pair.first, pair.second)
                                         : learners::coef_row(pair.second, pair.first),
                   problem.rows[i]);
    };
    std::vector<double> start(warm_ ? pair.rows : 0);
    for (std::size_t i = 0; i < start.size(); ++i) start[i] = coef_of(i);

    const Solution solution = solve_problem(set_, problem, start, workspace);
    workspace.monitor.finish_problem();
    for (std::size_t i = 0; i < pair.rows; ++i) coef_of(i) = solution.coef[i];
    const std::size_t index =
        two_classes ? learners::pair_index(pair.first, pair.second, groups_.classes.size()) : 0;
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
  [[nodiscard]] std::uint64_t seed_for(const Pair& pair) const {
    const auto place = [&](std::size_t group) {
      return static_cast<std::size_t>(std::ranges::count_if(
          std::span(groups_.rows).first(group), [](const auto& rows) { return !rows.empty(); }));
    };
    return options_.random_state +
           learners::pair_index(place(pair.first), place(pair.second), place(groups_.rows.size()));
  }

  void keep_support_vectors() {
    std::vector<char> supports(x_.rows());
    for (std::size_t r = 0; r < coef_.rows(); ++r) {
      for (std::size_t row = 0; row < x_.rows(); ++row) {
        if (coef_(r, row) != 0) supports[row] = 1;
      }
    }
    std::vector<Row> support;
    for (const auto& rows : groups_.rows) {
      const auto before = std::ssize(support);
      std::ranges::copy_if(rows, std::back_inserter(support), [&](Row i) { return supports[i]; });
      if (classifies(options_.type)) model_.n_support.push_back(std::ssize(support) - before);
    }
    for (const Row row : support) model_.support.push_back(origins_[row]);
    model_.dual_coef = Matrix(coef_.rows(), support.size());
    for (std::size_t r = 0; r < coef_.rows(); ++r) {
      for (std::size_t i = 0; i < support.size(); ++i)
        model_.dual_coef(r, i) = coef_(r, support[i]);
    }
    if (matrix_.space()) model_.support_vectors = select_rows(x_, support, options_.n_jobs);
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
  std::span<const Row> origins_;
  const SvmOptions& options_;
  Groups groups_;
  Kernel kernel_;
  KernelMatrix matrix_;
  TrainingSet set_;
  // Laid out as dual_coef, with a column for every training row.
  Matrix coef_;
  bool warm_ = false;
  SvmModel model_;
};

}  // namespace
}  // namespace svm

SvmModel fit_svm(const Samples& x, std::span<const double> y, const SvmOptions& options,
                 std::span<const double> sample_weight, const SvmModel* warm_start) {
  svm::require_valid_options(options);
  svm::require_valid_training_set(x, y, sample_weight, options);
  const SvmOptions plain = resolve(options, y, sample_weight);
  const svm::WeightedRows kept(x, y, sample_weight, plain);
  svm::Groups groups = svm::group_rows(y, kept, plain);
  svm::require_solvable(groups, kept.weights(), plain);
  const auto classes = static_cast<double>(groups.classes.size());
  platform::require_memory(
      2 * sizeof(double) * classes * static_cast<double>(x.rows()) + 64 * classes * classes,
      "the coefficients for this many classes and rows", "use fewer of either");
  svm::Fit fit(kept, x.columns(), plain, std::move(groups));
  if (warm_start) fit.start_from(*warm_start);
  return fit.run();
}

}  // namespace fitlet
