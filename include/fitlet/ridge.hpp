#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "fitlet/lineage.hpp"
#include "fitlet/matrix.hpp"
#include "fitlet/random_features.hpp"
#include "fitlet/samples.hpp"

namespace fitlet {

namespace ridge {
class Backlog;
struct Learner;
}  // namespace ridge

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
  std::vector<double> penalty;
  Matrix sums;                ///< Two rows of l: the objective's minimum, and the targets' spread.
  std::vector<double> peaks;  ///< What decides whether a row can still be taken out accurately.
  Matrix kept_rows;  ///< The window or a wide fit, oldest first: features, targets, weight.
  std::uint64_t removals = 0;  ///< Rows that have left the window since it was last refitted.
  Matrix frequencies;          ///< Those of the random features.
  std::vector<double> phases;
  Lineage lineage;
};

struct RidgeSelection;

/// Ridge regression, learned one row or one block at a time.
///
/// With forgetting b and row weights s, after any sequence of calls that learned t rows, W and c
/// minimise, up to rounding,
///
///     sum_i b^(t-i) s_i |y_i - c - W' x_i|^2  +  sum_j penalty_j |W_j|^2,
///
/// where each penalty_j is alpha, or within a factor 2 of it when b < 1.
///
/// For n features and l outputs a row takes O(n^2 + nl) time to learn and O(nl) to predict, and
/// memory is O(n^2 + nl) however many rows there are. Empty `weights` mean 1 for every row.
///
/// A wrong size, a negative weight, or a value that is NaN or beyond +-1e100 throws InvalidInput
/// and leaves the model unchanged. Const methods may run concurrently.
///
/// Reference: Pahikkala et al., "A Parallel Online Regularized Least-Squares Machine Learning
/// Algorithm for Future Multi-Core Processors".
class OnlineRidge {
 public:
  /// The state of more features than this would pass 4 GB. Only a wide fit() can have more.
  static constexpr std::size_t most_online_features = 32768;

  OnlineRidge(std::size_t features, std::size_t outputs, const RidgeOptions& options = {});
  /// Throws InvalidInput if the arrays do not fit together.
  explicit OnlineRidge(const RidgeState& state);
  explicit OnlineRidge(ridge::Learner fitted);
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

  [[nodiscard]] Matrix predict(const Samples& x) const;

  /// The standard deviation of a new target about predict(x): the noise and the uncertainty of the
  /// weights together. O(n^2) a row.
  [[nodiscard]] Matrix predict_std(const Samples& x) const;

  /// The noise of each output: the root of the residual sum of squares over its degrees of
  /// freedom. Infinite while there is less than one of those.
  [[nodiscard]] std::vector<double> noise_std() const;

  /// Takes out rows that were learned before. Throws InvalidInput if the model has forgetting or
  /// a window, or if the result would keep fewer than about eight digits.
  void unlearn(const Samples& x, const MatrixView& y, std::span<const double> weights = {});

  /// Adds the rows that `other` has learned, counting the penalty once. Throws InvalidInput if the
  /// models differ in size or options, have forgetting or a window, or hold the same shard: one
  /// is a copy of the other, at whatever age, or both have merged such copies.
  void merge(const OnlineRidge& other);

  /// Picks `count` features greedily by the regularised objective, from the state alone.
  [[nodiscard]] RidgeSelection select(std::size_t count) const;

  /// The same model on `features` features, with feature j at places[j] and the others 0 in every
  /// row so far. It lets shards whose columns differ be merged, and has merge()'s limits.
  [[nodiscard]] OnlineRidge rearranged(std::size_t features,
                                       std::span<const std::size_t> places) const;

  /// Adds an output at `position`, as if its target had been 0 in every row so far.
  void insert_output(std::size_t position);

  /// Throws what learning another row would, if this is a wide fit that cannot go on.
  void require_online() const;

  /// The size of x.
  [[nodiscard]] std::size_t features() const;
  [[nodiscard]] std::size_t outputs() const;
  [[nodiscard]] std::uint64_t rows_seen() const;
  [[nodiscard]] const RidgeOptions& options() const;
  void set_n_jobs(int n_jobs);

  /// W': a row for each output, and a column for each feature or random feature.
  [[nodiscard]] Matrix coef() const;
  [[nodiscard]] std::vector<double> intercept() const;
  [[nodiscard]] std::vector<double> penalty() const;
  /// Null if the model has none.
  [[nodiscard]] const RandomFeatures* random_features() const;
  [[nodiscard]] RidgeState state() const;

  /// The shards whose rows the model holds.
  [[nodiscard]] const Lineage& lineage() const { return lineage_; }
  void set_lineage(Lineage lineage) { lineage_ = std::move(lineage); }

 private:
  friend class OnlineRidgeClassifier;
  [[nodiscard]] ridge::Learner& learner();
  [[nodiscard]] const ridge::Learner& learner() const;

  void name_by_rows(const Samples& x, const MatrixView& y, std::span<const double> weights);
  void name_by_weights();
  void learn_first_row(std::span<const double> x, std::span<const double> y, double weight);

  std::unique_ptr<ridge::Backlog> backlog_;
  Lineage lineage_;
};

struct RidgeSelection {
  /// In the order picked.
  std::vector<std::size_t> features;
  /// The exact model on those features, in that order. It has no forgetting and no window.
  OnlineRidge model;
};

}  // namespace fitlet
