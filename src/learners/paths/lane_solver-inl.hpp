// Solves the normal equations of as many windows as a vector has lanes, one in each. Included once
// for each target, after window_sums-inl.hpp.
#if defined(FITLET_LANE_SOLVER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_LANE_SOLVER_INL
#undef FITLET_LANE_SOLVER_INL
#else
#define FITLET_LANE_SOLVER_INL
#endif

#include <array>
#include <cstddef>
#include <limits>
#include <numbers>

#include "learners/paths/sliding_path.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::paths::HWY_NAMESPACE {

/// A window whose estimated error passes this share of its largest weight is solved again, in more
/// digits. A lower value takes that slower route more often. A higher one risks the ninth digit,
/// since true errors come close to the estimate.
inline constexpr double most_estimated_error = 3e-10;

/// Eliminates A = X'X + alpha I without pivoting, with the targets' products as further columns.
///
/// The sums are off by some roundings of sqrt(A_jj A_kk). That moves w_j by about as many roundings
/// of inflation * |sqrt(A_kk) w_k| / sqrt(A_jj), where the inflation is the sum of the variance
/// inflation factors. The pivots show most of it. What lies across many features is shown by one
/// more column p of irregular values, whose p' A^-1 p is about that sum.
template <class Layout>
class LaneSolver {
 public:
  /// The values that it works on: a vector for each place of the sums, and four for each feature.
  static constexpr std::size_t scratch_size(const Layout& layout) {
    return (layout.weight() + 4 * layout.features()) * lanes;
  }

  /// Factors what WindowSums::total() wrote for each lane. `rounding` is that of those sums.
  HWY_INLINE LaneSolver(const Layout& layout, const double* totals, double alpha, double rounding,
                        double* scratch)
      : layout_(layout),
        values_(scratch),
        diagonal_(layout.weight()),
        inverse_pivots_(diagonal_ + layout.features()),
        multipliers_(inverse_pivots_ + layout.features()),
        weights_(multipliers_ + layout.features()) {
    linalg::HWY_NAMESPACE::transpose_rows(totals, static_cast<std::ptrdiff_t>(layout.size()), lanes,
                                          layout.weight(), scratch, lanes);
    VecF64 inflation = hn::Zero(f64);
    for (std::size_t j = 0; j < layout.features(); ++j) {
      const std::size_t pivot = layout.column(j) + j * lanes;
      const std::size_t probe = layout.column(layout.spare()) + j * lanes;
      const VecF64 diagonal = get(pivot) + hn::Set(f64, alpha);
      put(diagonal_ + j, diagonal);
      put(pivot, diagonal);
      put(probe, hn::Sqrt(diagonal) * hn::Set(f64, irregular_values[j]));
      if (j > 0) eliminate(j);
      const VecF64 inverse = hn::Set(f64, 1.0) / get(pivot);
      put(inverse_pivots_ + j, inverse);
      inflation =
          hn::MulAdd(hn::MulAdd(get(probe), get(probe), diagonal), hn::Abs(inverse), inflation);
    }
    doubt_ = inflation * hn::Set(f64, rounding / most_estimated_error);
  }

  struct Solution {
    VecF64 intercept;
    /// For the next row.
    VecF64 predicted;
    hn::Mask<linalg::HWY_NAMESPACE::F64> accurate;
  };

  /// Solves for one output, and calls take(feature, weight) for each feature.
  template <class Take>
  HWY_INLINE Solution solve(std::size_t output, const Take& take) {
    const std::size_t n = layout_.features();
    const std::size_t target = layout_.column(n + output);
    VecF64 intercept = get(n + output);
    VecF64 change = hn::Zero(f64);
    VecF64 scaled_squares = hn::Zero(f64);
    VecF64 largest = hn::Zero(f64);
    VecF64 least_diagonal = hn::Set(f64, std::numeric_limits<double>::max());
    for (std::size_t j = n; j-- > 0;) {
      const VecF64 weight = substitute(j, get(target + j * lanes)) * get(inverse_pivots_ + j);
      put(weights_ + j, weight);
      take(j, weight);
      intercept = hn::NegMulAdd(weight, get(j), intercept);
      change = hn::MulAdd(weight, get(layout_.width() + j), change);
      const VecF64 diagonal = get(diagonal_ + j);
      scaled_squares = hn::MulAdd(weight * diagonal, weight, scaled_squares);
      largest = hn::Max(largest, hn::Abs(weight));
      // A stuck column's weight is exactly 0, however small its diagonal.
      least_diagonal = hn::IfThenElse(weight == hn::Zero(f64), least_diagonal,
                                      hn::Min(least_diagonal, diagonal));
    }
    return {intercept, get(n + output) + change,
            hn::And(doubt_ <= hn::Set(f64, 1.0),
                    doubt_ * doubt_ * scaled_squares <= largest * largest * least_diagonal)};
  }

 private:
  /// Multiples of an irrational number have no pattern that the columns of real data could share.
  /// These lie evenly within 1.5 of 0, so their mean square is near 1.
  static constexpr auto irregular_values = [] {
    std::array<double, most_sliding_features> values{};
    for (std::size_t j = 0; j < values.size(); ++j) {
      const auto multiple = static_cast<double>((j + 1) * (j + 1)) * std::numbers::phi;
      values[j] = 3 * (multiple - static_cast<int>(multiple) - 0.5);
    }
    return values;
  }();

  [[nodiscard]] HWY_INLINE VecF64 get(std::size_t place) const {
    return hn::Load(f64, values_ + place * lanes);
  }
  HWY_INLINE void put(std::size_t place, VecF64 vector) {
    hn::Store(vector, f64, values_ + place * lanes);
  }

  /// Takes the rows above out of row j, a strip at a time, which stays in registers.
  HWY_INLINE void eliminate(std::size_t j) {
    const std::size_t column = layout_.column(j);
    for (std::size_t i = 0; i < j; ++i)
      put(multipliers_ + i, get(column + i * lanes) * get(inverse_pivots_ + i));
    std::size_t top = column - j % lanes;
    for (std::size_t first = j - j % lanes; first < layout_.width(); first += lanes) {
      VecF64 strip[lanes];
      FITLET_UNROLL
      for (std::size_t k = 0; k < lanes; ++k) strip[k] = get(top + j * lanes + k);
      for (std::size_t i = 0; i < j; ++i) {
        const VecF64 multiplier = get(multipliers_ + i);
        FITLET_UNROLL
        for (std::size_t k = 0; k < lanes; ++k)
          strip[k] = hn::NegMulAdd(multiplier, get(top + i * lanes + k), strip[k]);
      }
      FITLET_UNROLL
      for (std::size_t k = 0; k < lanes; ++k) put(top + j * lanes + k, strip[k]);
      top += layout_.height(first) * lanes;
    }
  }

  /// `rest` less row j's products with the later weights. The newest of those comes last, so that
  /// the other products need not wait for it.
  [[nodiscard]] HWY_INLINE VecF64 substitute(std::size_t j, VecF64 rest) const {
    for (std::size_t end = layout_.features(); end > j + 1;) {
      const std::size_t first = (end - 1) / lanes * lanes;
      const std::size_t row = layout_.column(first) + j * lanes - first;
      for (const std::size_t last = std::max(first, j + 1); end > last; --end)
        rest = hn::NegMulAdd(get(row + end - 1), get(weights_ + end - 1), rest);
    }
    return rest;
  }

  /// The rounding of the sums times the inflation, over most_estimated_error.
  VecF64 doubt_;
  Layout layout_;
  double* values_;
  /// Places in values_, after the sums.
  std::size_t diagonal_;
  std::size_t inverse_pivots_;
  std::size_t multipliers_;
  std::size_t weights_;
};

}  // namespace fitlet::paths::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
