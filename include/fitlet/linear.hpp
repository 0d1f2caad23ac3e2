#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/samples.hpp"

// Linear SVMs, with the objective of LIBLINEAR and scikit-learn:
//
//     const fitlet::LinearSvm svm(fitlet::fit_linear(x, y, {.C = 10}));
//     const std::vector<double> labels = svm.predict(new_x);

namespace fitlet {

/// With score f, the hinge is max(0, 1 - y f) for a label y of +1 or -1, and the
/// epsilon-insensitive loss is max(0, |y - f| - epsilon) for a target y.
enum class LinearLoss : std::uint8_t {
  hinge,
  squared_hinge,
  epsilon_insensitive,
  squared_epsilon_insensitive
};

/// |w|^2 / 2, or the sum of the |w_j|, which leaves many weights exactly 0.
enum class Penalty : std::uint8_t { l2, l1 };

/// Indexed by the enumerators' values.
inline constexpr std::array<std::string_view, 4> linear_loss_names = {
    "hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive"};
inline constexpr std::array<std::string_view, 2> penalty_names = {"l2", "l1"};

/// These throw InvalidOption that lists the names.
[[nodiscard]] LinearLoss linear_loss_named(std::string_view name);
[[nodiscard]] Penalty penalty_named(std::string_view name);

constexpr bool classifies(LinearLoss loss) {
  return loss == LinearLoss::hinge || loss == LinearLoss::squared_hinge;
}
constexpr bool is_squared(LinearLoss loss) {
  return loss == LinearLoss::squared_hinge || loss == LinearLoss::squared_epsilon_insensitive;
}

struct LinearOptions {
  /// It also says whether to classify or to regress.
  LinearLoss loss = LinearLoss::squared_hinge;
  /// l1 needs a squared loss.
  Penalty penalty = Penalty::l2;
  /// The price of the loss, > 0. Larger values fit the rows more closely.
  double C = 1.0;
  /// Regression errors up to this size are free.
  double epsilon = 0.0;

  /// The intercept is the weight of one more feature, whose value is always `intercept_scaling`.
  /// So it is penalised too, and the less so the larger that value is.
  bool fit_intercept = true;
  double intercept_scaling = 1.0;

  /// Multiplies C for the rows of a label; other labels have weight 1. With more than two classes
  /// it counts only in that class's own problem, as in LIBLINEAR.
  std::map<double, double> class_weight{};
  /// Also multiplies each class's C so that all classes weigh the same, counting sample weights.
  bool balance_classes = false;

  /// Also fits probabilities, by five-fold cross-validation. They change no label.
  bool probability = false;
  /// Shuffles those folds, and the rows in coordinate descent.
  std::uint64_t random_state = 0;

  /// A problem is solved once its duality gap proves that the objective is within this share of
  /// its minimum.
  double tol = 1e-4;
  /// Passes over all rows, or Newton steps, allowed for each problem; -1 allows 1000.
  std::int64_t max_iter = -1;
  /// 0 uses the cores that the process may use, as far as they help.
  int n_jobs = 0;
};

/// Throws InvalidOption for options that no data could suit.
void validate(const LinearOptions& options);

/// How one problem ended.
struct LinearReport {
  std::int64_t iterations = 0;
  double objective = 0.0;
  /// The duality gap as a share of the objective.
  double gap = 0.0;
  bool converged = true;

  bool operator==(const LinearReport&) const = default;
};

/// A fitted linear SVM as plain data.
///
/// A regression has one score. So have two classes, and it is positive for the second. More classes
/// have a score each, from a problem of that class against the rest.
struct LinearModel {
  LinearLoss loss = LinearLoss::squared_hinge;
  Penalty penalty = Penalty::l2;
  /// A classifier's labels, in increasing order.
  std::vector<double> classes;
  /// Features by scores.
  Matrix weights;
  /// One for each score.
  std::vector<double> intercept;

  /// Empty without probabilities. Score f gives its class the probability
  /// 1 / (1 + exp(prob_a f + prob_b)); those of more than two classes are then scaled to sum to 1.
  std::vector<double> prob_a;
  std::vector<double> prob_b;

  /// Roughly where the training data lay, so that an export can choose its origin and check its
  /// precision there. Each row holds a feature's number, a centre and a spread. Features without a
  /// row lay around 0, or have no weight.
  Matrix extents = Matrix(0, 3);

  /// One for each score. Empty if that is not known.
  std::vector<LinearReport> reports;
  /// Empty if the fit converged; otherwise it says how far it came.
  std::string warning;

  [[nodiscard]] std::size_t features() const { return weights.rows(); }
  [[nodiscard]] bool converged() const { return warning.empty(); }
  /// The largest over the problems.
  [[nodiscard]] std::int64_t iterations() const;
  [[nodiscard]] double gap() const;

  bool operator==(const LinearModel&) const = default;
};

/// Throws InvalidInput if the parts of `model` do not fit together or a value is not finite.
void validate(const LinearModel& model);

/// Minimises  penalty(w) + C sum_i weight_i loss(y_i, w'x_i).
///
/// `y` holds labels or targets. `sample_weight`, if given, multiplies each row's C. `warm_start`,
/// if given, is a model with the same features and classes, whose weights the solver starts from.
///
/// Sparse rows, and dense rows of float64 or float32 that lie one after another, are read in place.
/// Beside them a fit takes the weights, a few numbers a row for each class that is being solved,
/// and a Hessian if there are few features. Throws InvalidInput and Cancelled.
[[nodiscard]] LinearModel fit_linear(const Samples& x, std::span<const double> y,
                                     const LinearOptions& options = {},
                                     std::span<const double> sample_weight = {},
                                     const LinearModel* warm_start = nullptr);

/// One model for each of `Cs`. Each fit goes on from the one before it,
/// which is quickest if the values increase, and meets the same stopping rule as a fit of its own.
[[nodiscard]] std::vector<LinearModel> fit_linear_path(const Samples& x, std::span<const double> y,
                                                       std::span<const double> Cs,
                                                       const LinearOptions& options = {},
                                                       std::span<const double> sample_weight = {});

/// x weights + intercept, as rows by scores. `weights` is features by scores, in row-major float64.
[[nodiscard]] Matrix linear_scores(const Samples& x, const MatrixView& weights,
                                   std::span<const double> intercept, int n_jobs = 0);

/// For each row, the place of the class that those scores choose.
[[nodiscard]] std::vector<std::int64_t> linear_classes(const Samples& x, const MatrixView& weights,
                                                       std::span<const double> intercept,
                                                       int n_jobs = 0);

/// Rows by classes, from a classifier's scores. See LinearModel::prob_a.
[[nodiscard]] Matrix linear_probabilities(const Matrix& scores, std::span<const double> prob_a,
                                          std::span<const double> prob_b);

/// A valid model, ready to predict. It takes dense or sparse rows, whatever it was fitted on.
/// Copies are cheap, and const methods may run concurrently.
class LinearSvm {
 public:
  explicit LinearSvm(LinearModel model, int n_jobs = 0);

  /// For each row, the label with the highest score, or a target.
  [[nodiscard]] std::vector<double> predict(const Samples& x) const;
  /// Rows by scores.
  [[nodiscard]] Matrix decision_function(const Samples& x) const;
  /// Rows by classes. The most probable class need not be the one that predict() gives.
  [[nodiscard]] Matrix predict_proba(const Samples& x) const;

  [[nodiscard]] const LinearModel& model() const { return *model_; }
  void set_n_jobs(int n_jobs) { n_jobs_ = n_jobs; }

 private:
  std::shared_ptr<const LinearModel> model_;
  int n_jobs_;
};

}  // namespace fitlet
