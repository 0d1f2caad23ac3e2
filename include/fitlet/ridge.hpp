#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "fitlet/lineage.hpp"
#include "fitlet/matrix.hpp"
#include "fitlet/path.hpp"
#include "fitlet/random_features.hpp"
#include "fitlet/samples.hpp"
#include "fitlet/time.hpp"

namespace fitlet {

namespace ridge {
class Backlog;
struct Engine;
class PackedPosterior;
}  // namespace ridge
namespace paths {
class Follower;
}  // namespace paths

struct RidgeOptions {
  /// Penalty on the weights, from 1e-100 to 1e100. Raise it when features are nearly collinear.
  double alpha = 1.0;

  /// Learn an intercept, which is not penalised.
  bool fit_intercept = true;

  /// Decay per row, from 1e-6 to 1. Below 1, the model remembers about 1 / (1 - forgetting) rows.
  double forgetting = 1.0;

  /// If not 0, the model is that of this many latest rows, which it stores.
  std::size_t window = 0;

  /// If not 0, learn on this many random Fourier features of x, which approximate the kernel
  /// exp(-gamma |a - b|^2). They are drawn from `random_state`.
  std::size_t random_features = 0;
  double gamma = 1.0;
  std::uint64_t random_state = 0;

  /// Most threads to use; 0 means every core that the process may use, as far as they help.
  int n_jobs = 0;

  /// In place of `window`, keeps the rows of a span of time. Only path() and partial_fit_at() can
  /// then learn, since the other calls take no times.
  TimeWindow time_window{};

  /// If not 0, a row whose residual r passes huber times the noise has its weight multiplied by
  /// huber * noise / r. The noise is a robust scale of the latest residuals. For regression only.
  double huber = 0.0;

  [[nodiscard]] bool has_window() const { return window != 0 || time_window.span != 0.0; }
};

/// Everything that an OnlineRidge has learned, as plain arrays for storage. Here n counts the
/// features that the weights apply to, which are the random ones if there are any.
struct RidgeState {
  RidgeOptions options;
  std::uint64_t rows_seen = 0;
  double weight_sum = 0.0;
  Matrix coef;                   ///< l by n.
  Matrix means;                  ///< Two rows, whose sum is the n + l means.
  std::vector<double> upper;     ///< U above its diagonal, column by column.
  std::vector<double> diagonal;  ///< D. Both are empty after a wide fit.
  /// The diagonal of the inverse of U D U'. It is empty with D, and may be left so for an estimate.
  std::vector<double> information;
  std::vector<double> penalty;
  /// After a wide fit: rows [R G] of n + l values in echelon form, where R'R and R'G are the
  /// centred X'X and X'Y. The objective in `sums` is then only the part that they leave out.
  Matrix factor;
  Matrix sums;                 ///< Two rows of l: the objective's minimum, and the targets' spread.
  std::vector<double> peaks;   ///< What decides whether a row can still be taken out accurately.
  Matrix kept_rows;            ///< The window, oldest first: features, targets, weight.
  std::uint64_t removals = 0;  ///< Rows that have left the window since it was last refitted.
  Matrix kept_times;           ///< For a time window, the two parts of each kept row's Time.
  Matrix frequencies;          ///< Those of the random features.
  std::vector<double> phases;
  /// With random features, a power of two that no learned input exceeds; 0 if unknown.
  double largest_input = 0.0;
  Lineage lineage;
  /// With huber: the sizes of the latest residuals, oldest first, in a column for each output.
  Matrix residuals;
  /// With huber: all the rows, laid out as kept_rows, until there are enough to judge them by.
  Matrix first_rows;
};

/// How a block of rows was solved. Every route gives the same model, up to rounding.
enum class RidgeRoute : std::uint8_t {
  /// No block has been learned since the model was made or loaded.
  none,
  /// X'X was added to the inverse covariance, and that was factored again.
  gram,
  /// The same, with further passes over the rows to win back digits.
  refined_gram,
  /// The covariance was updated for each row in turn.
  row_by_row,
  /// XX' was factored, for one unknown a row.
  dual,
  conjugate_gradients
};

/// What the solver has done since the model was made, loaded or last given to fit().
struct RidgeReport {
  /// That of the latest block, or of a window's latest refit.
  RidgeRoute route = RidgeRoute::none;
  /// Updates that took the slower sweep, for collinear columns or a wild cell.
  std::uint64_t careful_rows = 0;
  std::uint64_t window_refits = 0;
};

/// How many rows to give partial_fit at a time, for a model of n weights an output, if each row
/// takes `values_per_row` numbers to hold. A block costs O(n^3) beside its rows' O(n^2) each, so it
/// has several times n rows, unless they would take much more memory than the model.
[[nodiscard]] std::size_t ridge_block_rows(std::size_t n, std::size_t values_per_row);

struct RidgeSelection;

/// Ridge regression, learned one row or one block at a time.
///
/// With forgetting b and row weights s, after any sequence of calls that learned t rows, W and c
/// minimise, up to rounding,
///
///     sum_i b^(t-i) s_i |y_i - c - W' x_i|^2  +  sum_j penalty_j |W_j|^2,
///
/// where each penalty_j is alpha, or within a factor 2 of it when b < 1. `huber` lowers the s_i.
///
/// For n features and l outputs a row takes O(n^2 + nl) time to learn and O(nl) to predict, and
/// memory is O(n^2 + nl) however many rows there are. Empty `weights` mean 1 for every row.
///
/// A wrong size, a negative weight, or a value that is NaN or beyond +-1e100 throws InvalidInput
/// and leaves the model unchanged. So does a row with several wild cells, each over 1e11 times the
/// other values of its column. Const methods may run concurrently.
///
/// Reference: Pahikkala et al., "A Parallel Online Regularized Least-Squares Machine Learning
/// Algorithm for Future Multi-Core Processors".
class OnlineRidge {
 public:
  /// The state of more features than this would pass 4 GB. Only a wide fit() can have more.
  static constexpr std::size_t most_online_features = 32768;
  /// A fit() that finds no covariance can go on learning only up to this many features.
  static constexpr std::size_t most_features_to_go_on = 8192;

  OnlineRidge(std::size_t features, std::size_t outputs, const RidgeOptions& options = {});
  /// Throws InvalidInput if the arrays do not fit together.
  explicit OnlineRidge(const RidgeState& state);
  explicit OnlineRidge(ridge::Engine fitted);
  OnlineRidge(const OnlineRidge& other);
  OnlineRidge(OnlineRidge&& other) noexcept;
  OnlineRidge& operator=(OnlineRidge other) noexcept;
  ~OnlineRidge();

  /// Learns one row. It allocates only to refit a window, or to finish what fit or partial_fit
  /// has put off.
  void learn_one(std::span<const double> x, std::span<const double> y, double weight = 1.0);

  /// Writes c + W' x to `y`. It allocates only to finish a run of partial_fit.
  void predict_one(std::span<const double> x, std::span<double> y) const;

  /// Learns a block of rows by the fastest route that keeps the answer. In a run of calls with no
  /// other between them, small blocks are checked and copied, and the next other call learns what
  /// is left.
  void partial_fit(const Samples& x, const MatrixView& y, std::span<const double> weights = {});

  /// Forgets everything, then learns the block. Fewer rows than features, or many sparse features,
  /// are solved without an n by n matrix; past 8192 features, that model cannot learn more.
  void fit(const Samples& x, const MatrixView& y, std::span<const double> weights = {});

  /// Learns the block, and returns what was predicted for each row just before it was learned.
  Matrix prequential(const Samples& x, const MatrixView& y, std::span<const double> weights = {});

  /// Learns the block, and returns the model just after each row and its prediction from just
  /// before. A time window needs `times`, which must not decrease. A row with a NaN among its
  /// features, targets or time is passed over: it repeats the model of the row before.
  RidgePath path(const Samples& x, const MatrixView& y, std::span<const double> weights = {},
                 std::span<const Time> times = {});

  /// partial_fit() for a time window. It passes over rows with gaps, as path() does.
  void partial_fit_at(std::span<const Time> times, const Samples& x, const MatrixView& y,
                      std::span<const double> weights = {});

  [[nodiscard]] Matrix predict(const Samples& x) const;

  /// The standard deviation of a new target about predict(x): the noise and the uncertainty of the
  /// weights together. O(n^2) a row.
  [[nodiscard]] Matrix predict_std(const Samples& x) const;

  /// The noise of each output: the root of the residual sum of squares over its degrees of
  /// freedom. Infinite while there is less than one of those. A fit without residuals may be
  /// chance, so its noise falls toward 0 only as rows confirm it.
  [[nodiscard]] std::vector<double> noise_std() const;

  /// The covariance of coef(): the noise's variance times C = (centred X'X + penalty)^-1, less
  /// under forgetting. It has n rows for each output in turn, and is infinite while the noise is.
  [[nodiscard]] Matrix covariance() const;
  /// The standard errors of coef(): the roots of that covariance's diagonal.
  [[nodiscard]] Matrix coef_std() const;
  /// x'Cx for each row. With an intercept, x is centred and 1 / weight_sum() is added.
  [[nodiscard]] std::vector<double> leverage(const Samples& x) const;
  /// Normal draws about coef() with that covariance: a row for each draw, of n values for each
  /// output. A `noise_std` above 0 takes the place of the measured noise.
  [[nodiscard]] Matrix sample_coef(std::size_t size, std::uint64_t random_state,
                                   double noise_std = 0.0) const;

  /// predict_std() for one row.
  void predict_one_std(std::span<const double> x, std::span<double> deviations) const;
  /// prequential(), and the predict_std() of each row from just before it was learned.
  std::pair<Matrix, Matrix> prequential_with_std(const Samples& x, const MatrixView& y,
                                                 std::span<const double> weights = {});

  /// Takes out rows that were learned before, and leaves nothing in the state that gives them away.
  /// The state cannot prove that they were learned. Throws InvalidInput if the model has
  /// forgetting, a window or huber, or if the result would keep fewer than about nine digits.
  void unlearn(const Samples& x, const MatrixView& y, std::span<const double> weights = {});

  /// Adds the rows that `other` has learned, counting the penalty once. Throws InvalidInput if the
  /// models differ in size or options, have forgetting, a window or huber, or hold the same shard:
  /// one is a copy of the other, at whatever age, or both have merged such copies.
  ///
  /// Models that began with the same rows pass for such copies. With `same_start` they are merged
  /// all the same, and those rows count once for each. Only a model that was merged in this way
  /// before, and has not changed since, is then refused.
  void merge(const OnlineRidge& other, bool same_start = false);

  /// Picks `count` features greedily by the regularised objective, from the state alone.
  [[nodiscard]] RidgeSelection select(std::size_t count) const;

  /// The exact model on these features, in this order. It keeps the forgetting and huber, and so
  /// can go on learning, but has no window.
  [[nodiscard]] OnlineRidge narrowed(std::span<const std::size_t> features) const;

  /// The same model on `features` features, with feature j at places[j] and the others 0 in every
  /// row so far. It lets shards whose columns differ be merged, and has merge()'s limits.
  [[nodiscard]] OnlineRidge rearranged(std::size_t features,
                                       std::span<const std::size_t> places) const;

  /// The exact model on all the features but those `dropped`. It has merge()'s limits.
  [[nodiscard]] OnlineRidge without_features(std::span<const std::size_t> dropped) const;

  /// As rearranged(), for `places` that increase; but in O(n^2) time, and for any options but
  /// random features.
  [[nodiscard]] OnlineRidge widened(std::size_t features,
                                    std::span<const std::size_t> places) const;

  /// Adds an output at `position`, as if its target had been 0 in every row so far.
  void insert_output(std::size_t position);
  /// Removes an output, and leaves the others as they are.
  void erase_output(std::size_t position);

  /// Throws what learning another row would, if this is a wide fit that cannot go on.
  void require_online() const;

  /// The size of x.
  [[nodiscard]] std::size_t features() const;
  [[nodiscard]] std::size_t outputs() const;
  [[nodiscard]] std::uint64_t rows_seen() const;
  [[nodiscard]] const RidgeOptions& options() const;
  void set_n_jobs(int n_jobs);
  [[nodiscard]] RidgeReport report() const;
  /// Whether state(), and so a file or a pickle, holds training rows: a window's, or with huber
  /// the first ones.
  [[nodiscard]] bool holds_training_rows() const;

  /// The rows' total weight, as far as forgetting has left it.
  [[nodiscard]] double weight_sum() const;
  /// The weighted mean of each feature or random feature; zeros without an intercept.
  [[nodiscard]] std::vector<double> feature_means() const;
  /// The same for each output.
  [[nodiscard]] std::vector<double> target_means() const;
  /// The features' root mean squares about those means; zeros if the model cannot go on learning.
  [[nodiscard]] std::vector<double> feature_spreads() const;
  /// See RidgeState::largest_input.
  [[nodiscard]] double largest_input() const;

  /// W': a row for each output, and a column for each feature or random feature.
  [[nodiscard]] Matrix coef() const;
  [[nodiscard]] std::vector<double> intercept() const;
  [[nodiscard]] std::vector<double> penalty() const;
  /// Null if the model has none.
  [[nodiscard]] const RandomFeatures* random_features() const;
  /// After a wide fit this factors the rows, which takes a few times as long as the fit.
  [[nodiscard]] RidgeState state() const;
  /// The state with U and D in place of a wide fit's factor.
  [[nodiscard]] RidgeState state_with_covariance() const;

  /// The shards whose rows the model holds.
  [[nodiscard]] const Lineage& lineage() const { return lineage_; }
  void set_lineage(Lineage lineage) { lineage_ = std::move(lineage); }

 private:
  friend class OnlineRidgeClassifier;
  friend class OnlineRidgeMultiLabel;
  friend class paths::Follower;
  friend class ridge::PackedPosterior;
  [[nodiscard]] ridge::Engine& engine();
  [[nodiscard]] const ridge::Engine& engine() const;

  void name_by_rows(const Samples& x, const MatrixView& y, std::span<const double> weights);
  void name_by_weights();
  void learn_first_row(std::span<const double> x, std::span<const double> y, double weight);

  std::unique_ptr<ridge::Backlog> backlog_;
  Lineage lineage_;
};

struct RidgeSelection {
  /// In the order picked.
  std::vector<std::size_t> features;
  /// See OnlineRidge::narrowed.
  OnlineRidge model;
};

}  // namespace fitlet
