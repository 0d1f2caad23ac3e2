// Bierman's update (embedded/udu.hpp) for rows on which its rounding would decide the weights.
//
// Collinear columns. If column j is a combination of those before it, U_j is that null vector but
// for a part of size alpha / |x_j|^2, and d_j stays near 1 / alpha. The projection f_j = U_j'x then
// cancels to rounding, which d_j magnifies. Its true value is known from elsewhere: the gain g of a
// ridge model has no part along a null vector, so f_j = -U_j'P g, for the diagonal penalty P and
// the gain of the columns before j. Where the two values differ by no more than rounding, the sweep
// takes the second. That changes the row by no more than rounding either, so it is safe whether or
// not the columns really are collinear.
//
// A wild cell. If x_p dwarfs the rest of its column, the update cancels row p of U and of the
// weights from their old size down to 1 / x_p, and leaves only rounding. Those entries are instead
// solved for from what the update must make of the row itself: the new U_j'x is f_j r / t_(j-1),
// and the new residual is the old one times r / t.
#if defined(FITLET_CAREFUL_SWEEP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_CAREFUL_SWEEP_INL
#undef FITLET_CAREFUL_SWEEP_INL
#else
#define FITLET_CAREFUL_SWEEP_INL
#endif

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "fitlet/embedded/udu.hpp"
#include "learners/ridge/column_group-inl.hpp"
#include "learners/ridge/ridge_kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::ridge::HWY_NAMESPACE {

class CarefulSweep {
 public:
  /// `x` is centred and padded. Nothing may be pending, and `information` must not yet include x.
  CarefulSweep(RidgeArrays& arrays, const double* x, const Observation& observation,
               const double* penalty)
      : arrays_(arrays),
        observation_(observation),
        x_(x),
        gain_(arrays.scratch_gain.data()),
        norms_(arrays.scratch_coefficients.data()),
        penalty_(norms_ + arrays.width),
        total_(observation.variance) {
    const double precision = 1.0 / std::fabs(observation.variance);
    const double* const information = arrays.information.data();
    std::fill(std::copy_n(penalty, arrays.features, penalty_), penalty_ + arrays.width, 0.0);
    const VecF64 least = hn::Set(f64, std::numeric_limits<double>::min());
    VecF64 largest = hn::Zero(f64);
    for (std::size_t i = 0; i < arrays.width; i += f64_lanes) {
      const VecF64 values = hn::Load(f64, x + i);
      const VecF64 before = hn::Max(hn::Load(f64, information + i), least);
      hn::Store(hn::Sqrt(hn::MulAdd(values * hn::Set(f64, precision), values, before)), f64,
                norms_ + i);
      largest = hn::Max(largest, values * values / before);
    }
    const double ratio = hn::GetLane(hn::MaxOfLanes(f64, largest));
    relative_size_ = std::sqrt(std::min(ratio, std::fabs(observation.variance)));
    // A row at the means still carries the rounding of the means, which is that of a typical row.
    if (observation.mean_step != 0.0) {
      relative_size_ = std::max(relative_size_,
                                std::sqrt(std::fabs(observation.mean_step / observation.weight)));
    }
    if (observation.variance > 0.0 && ratio > least_wild_ratio * observation.variance)
      find_wild_cell();
  }

  /// Updates U and D, leaves C x in gain(), and returns variance + x'Cx.
  double run() {
    constexpr std::size_t width = ColumnGroup::width;
    double* const d = arrays_.diagonal.data();
    double* const v = penalty_ + arrays_.width;
    double* const lambda = v + width;
    double* f = lambda + width;
    ColumnGroup(arrays_.upper.data(), 0).project(x_, f);
    for (std::size_t first = 0; first < arrays_.width; first += width, f += width) {
      const ColumnGroup group(arrays_.upper.data(), first);
      // The next group's projection fills the wait for this one's divisions.
      if (first + width < arrays_.width)
        ColumnGroup(arrays_.upper.data(), first + width).project(x_, f + width);
      extend_gain(gain_, first);
      const bool plain = wild_ >= first + width && !magnifies_rounding(first);
      if (plain) {
        total_ = embedded::advance_columns<VectorSweep>(f, d + first, total_, observation_.growth,
                                                        v, lambda);
        // Broadcasts from memory are free, and the compiler would rather divide lane by lane.
        std::atomic_signal_fence(std::memory_order_seq_cst);
        group.update<Then::stop>(v, lambda, gain_, {}, {}, group);
        continue;
      }
      for (std::size_t j = first; j < std::min(first + width, arrays_.features); ++j)
        update_column(j, f[j - first]);
    }
    return total_;
  }

  [[nodiscard]] const double* gain() const { return gain_; }

  /// Sets the wild cell's weight, if there is one, so that weights'x = fitted.
  void solve_for_wild_weight(double* weights, double fitted) const {
    if (wild_ == none) return;
    weights[wild_] = 0.0;
    VecF64 sum = hn::Zero(f64);
    for (std::size_t i = 0; i < arrays_.width; i += f64_lanes)
      sum = hn::MulAdd(hn::Load(f64, weights + i), hn::Load(f64, x_ + i), sum);
    weights[wild_] = (fitted - sum_lanes(sum)) / x_[wild_];
  }

 private:
  static constexpr std::size_t none = SIZE_MAX;

  /// The rounding in f_j grows with the row's leverage on the columns before j, and is allowed for
  /// up to this factor. With less, a null vector that the first few rows fix poorly goes unnoticed;
  /// with more, real differences between nearly collinear columns would pass for rounding.
  static constexpr double most_leverage_factor = 1e3;

  /// Below this, data_share() is mostly rounding.
  static constexpr double least_data_share = 1e-14;

  /// A feature that has been constant so far has no weight to cancel, so it ranks last.
  void find_wild_cell() {
    std::pair<bool, double> wildest{false, 0.0};
    for (std::size_t j = 0; j < arrays_.features; ++j) {
      const double information = arrays_.information[j];
      const std::pair rank{has_varied(information, penalty_[j]), x_[j] * x_[j] / information};
      if (rank.second <= least_wild_ratio * observation_.variance || rank <= wildest) continue;
      wildest = rank;
      wild_ = j;
    }
  }

  [[nodiscard]] double inflation_of(std::size_t j) const {
    return norms_[j] * norms_[j] * arrays_.diagonal[j];
  }

  /// 1 - g'Pg / t after `columns` columns. It is near 0 if the row has met a direction that only
  /// the penalty bounds. That direction then takes nearly all of the update.
  [[nodiscard]] double data_share(std::size_t columns) const {
    VecF64 sum = hn::Zero(f64);
    for (std::size_t i = 0; i < columns; i += f64_lanes) {
      const VecF64 g = hn::Load(f64, gain_ + i);
      sum = hn::MulAdd(hn::Load(f64, penalty_ + i) * g, g, sum);
    }
    return 1.0 - sum_lanes(sum) / total_;
  }

  /// Whether the plain update would, in the group of columns from `first`.
  [[nodiscard]] bool magnifies_rounding(std::size_t first) const {
    VecF64 largest = hn::Zero(f64);
    FITLET_UNROLL
    for (std::size_t j = first; j < first + ColumnGroup::width; j += f64_lanes) {
      const VecF64 norms = hn::Load(f64, norms_ + j);
      largest = hn::Max(largest, norms * norms * hn::Load(f64, &arrays_.diagonal[j]));
    }
    const double inflation = hn::GetLane(hn::MaxOfLanes(f64, largest));
    return inflation > most_plain_inflation &&
           inflation * std::max(data_share(first), least_data_share) > most_plain_inflation;
  }

  /// Calls visit(row, pointer into U) for each vector of column j.
  template <class Visit>
  HWY_INLINE void visit_column(std::size_t j, const Visit& visit) const {
    double* tile = arrays_.upper.data() + column_offset(j);
    for (std::size_t top = 0; top <= j; top += tile_rows, tile += tile_size) {
      FITLET_UNROLL
      for (std::size_t i = 0; i < tile_rows; i += f64_lanes) visit(top + i, tile + i);
    }
  }

  template <class Term>
  [[nodiscard]] HWY_INLINE double sum_over_column(std::size_t j, const Term& term) const {
    VecF64 sum = hn::Zero(f64);
    visit_column(j, [&](std::size_t row, const double* u)
                        HWY_ATTR { sum = sum + term(row, hn::Load(f64, u)); });
    return sum_lanes(sum);
  }

  /// U_j'x without the wild cell, whose entry of U_j it sets to zero.
  double project_without_wild(std::size_t j) {
    arrays_.upper[upper_offset(wild_, j)] = 0.0;
    return sum_over_column(
        j, [&](std::size_t row, VecF64 u) HWY_ATTR { return u * hn::Load(f64, x_ + row); });
  }

  /// The projection that a collinear column would have, if that is within rounding of f, and
  /// otherwise f. It also takes out of U_j and f any rounding that the wild cell would magnify.
  double without_rounding(std::size_t j, double& f) {
    const bool after_wild = wild_ < j;
    // U_j got its rounding errors before the wild cell came.
    const double norm_with_wild =
        after_wild ? std::exchange(norms_[wild_], std::sqrt(arrays_.information[wild_])) : 0.0;
    const double terms = sum_over_column(j, [&](std::size_t row, VecF64 u) HWY_ATTR {
      return hn::Abs(u) * hn::Load(f64, norms_ + row);
    });
    const double negligible = collinearity_tolerance * terms;
    const VecF64 least_term = hn::Set(f64, least_null_term(inflation_of(j)) * terms);
    const double penalised = sum_over_column(j, [&](std::size_t row, VecF64 u) HWY_ATTR {
      const auto real = hn::Abs(u) * hn::Load(f64, norms_ + row) > least_term;
      return hn::IfThenElseZero(real, u) *
             (hn::Load(f64, penalty_ + row) * hn::Load(f64, gain_ + row));
    });
    const double leverage_factor =
        std::min(std::sqrt(std::fabs(total_ / observation_.variance)), most_leverage_factor);
    double rounding = negligible * relative_size_ * leverage_factor;
    double if_collinear = -penalised;
    if (after_wild) {
      const double norm = std::exchange(norms_[wild_], norm_with_wild);
      if (std::fabs(arrays_.upper[upper_offset(wild_, j)]) * norm <= negligible)
        f = project_without_wild(j);
      // The null vector is U_j after the update, which moves it by -g f / t.
      const double share = data_share(j);
      if_collinear += (1.0 - share) * f;
      if (share > least_data_share) rounding += share * negligible * std::fabs(x_[wild_]) / norm;
    }
    return std::fabs(f - if_collinear) <= rounding ? if_collinear : f;
  }

  void update_column(std::size_t j, double f) {
    double& d = arrays_.diagonal[j];
    const double informative = inflation_of(j) > most_plain_inflation ? without_rounding(j, f) : f;
    const double before = total_;
    const VecF64 v = hn::Set(f64, d * informative);
    // U_j follows the computed f, which keeps it the null vector of all the rows so far.
    const VecF64 lambda = hn::Set(f64, -f / before);
    total_ += d * informative * informative;
    d = (d * observation_.growth) * (before / total_);
    visit_column(j, [&](std::size_t row, double* u) HWY_ATTR {
      const VecF64 old = hn::Load(f64, u);
      const VecF64 g = hn::Load(f64, gain_ + row);
      hn::Store(hn::MulAdd(lambda, g, old), f64, u);
      hn::Store(hn::MulAdd(v, old, g), f64, gain_ + row);
    });
    if (wild_ >= j) return;
    const double rest = project_without_wild(j);
    arrays_.upper[upper_offset(wild_, j)] =
        (f * (observation_.variance / before) - rest) / x_[wild_];
  }

  RidgeArrays& arrays_;
  const Observation& observation_;
  const double* x_;
  double* gain_;
  /// The root of each feature's information, with this row's.
  double* norms_;
  double* penalty_;
  /// t, after the columns taken so far.
  double total_;
  /// The row's largest cell, over the norm of its column.
  double relative_size_ = 0.0;
  std::size_t wild_ = none;
};

}  // namespace fitlet::ridge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
