// Solves the normal equations of as many windows as a vector has lanes, one in each. Included once
// for each target, after window_sums-inl.hpp.
#if defined(FITLET_LANE_SOLVER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_LANE_SOLVER_INL
#undef FITLET_LANE_SOLVER_INL
#else
#define FITLET_LANE_SOLVER_INL
#endif

#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>
#include <vector>

#include "runtime/aligned.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::paths::HWY_NAMESPACE {

/// A window whose estimated error passes this share of its largest weight is left to the model's
/// own update. The estimate is generous, so a lower value only takes that slower route more often;
/// a higher one would break the promise of nine digits.
inline constexpr double most_estimated_error = 1e-9;

/// Eliminates A = X'X + alpha I without pivoting, with the targets' products as further columns.
///
/// The sums are off by some roundings of sqrt(A_jj A_kk). That moves w_j by about as many roundings
/// of inflation * |sqrt(A_kk) w_k| / sqrt(A_jj), where the inflation is the sum of the variance
/// inflation factors. The pivots show most of it. What lies across many features is shown by one
/// more column p of irregular values, whose p' A^-1 p is about that sum.
template <class Layout>
class LaneSolver {
 public:
  /// No window has more than `most_rows`.
  LaneSolver(const Layout& layout, double alpha, std::size_t most_rows)
      : layout_(layout),
        alpha_(alpha),
        // A sum's roundings add up as a random walk does. A few more come from the elimination.
        rounding_(std::numeric_limits<double>::epsilon() * (2 + std::sqrt(most_rows) / 4)),
        probe_(layout.features()) {
    for (auto* const values : {&diagonal_, &inverse_pivots_, &multipliers_, &weights_})
      values->resize(layout.features() * lanes);
    sums_.resize(layout.weight() * lanes);
    // Multiples of an irrational number have no pattern that the columns of real data could share.
    for (std::size_t j = 0; j < probe_.size(); ++j) {
      const auto multiple = static_cast<double>((j + 1) * (j + 1)) * std::numbers::phi;
      probe_[j] = 3 * (multiple - std::round(multiple));
    }
  }

  /// Takes what WindowSums::total() wrote for each lane.
  HWY_INLINE void factor(const double* totals) {
    linalg::HWY_NAMESPACE::transpose_rows(totals, static_cast<std::ptrdiff_t>(layout_.size()),
                                          lanes, layout_.weight(), sums_.data(), lanes);
    VecF64 inflation = hn::Zero(f64);
    for (std::size_t j = 0; j < layout_.features(); ++j) {
      const std::size_t row = layout_.products(j);
      const VecF64 diagonal = get(sums_, row + j) + hn::Set(f64, alpha_);
      put(diagonal_, j, diagonal);
      put(sums_, row + j, diagonal);
      put(sums_, row + layout_.spare(), hn::Sqrt(diagonal) * hn::Set(f64, probe_[j]));
      eliminate(j);
      const VecF64 inverse = hn::Set(f64, 1.0) / get(sums_, row + j);
      const VecF64 probe = get(sums_, row + layout_.spare());
      put(inverse_pivots_, j, inverse);
      inflation = hn::MulAdd(hn::MulAdd(probe, probe, diagonal), hn::Abs(inverse), inflation);
    }
    hn::Store(inflation * hn::Set(f64, rounding_ / most_estimated_error), f64, doubt_);
  }

  /// Finds one output's weights(), and writes its intercepts and predictions for the next rows.
  /// Returns the lanes that are accurate.
  HWY_INLINE hn::Mask<linalg::HWY_NAMESPACE::F64> solve(std::size_t output, double* intercepts,
                                                        double* predictions) {
    const std::size_t n = layout_.features();
    VecF64 intercept = get(sums_, n + output);
    VecF64 change = hn::Zero(f64);
    VecF64 scaled_squares = hn::Zero(f64);
    VecF64 largest = hn::Zero(f64);
    VecF64 least_diagonal = hn::Set(f64, std::numeric_limits<double>::max());
    for (std::size_t j = n; j-- > 0;) {
      const std::size_t row = layout_.products(j);
      VecF64 rest = get(sums_, row + n + output);
      for (std::size_t k = n - 1; k > j; --k)
        rest = hn::NegMulAdd(get(sums_, row + k), get(weights_, k), rest);
      const VecF64 weight = rest * get(inverse_pivots_, j);
      put(weights_, j, weight);
      intercept = hn::NegMulAdd(weight, get(sums_, j), intercept);
      change = hn::MulAdd(weight, get(sums_, layout_.width() + j), change);
      const VecF64 diagonal = get(diagonal_, j);
      scaled_squares = hn::MulAdd(weight * diagonal, weight, scaled_squares);
      largest = hn::Max(largest, hn::Abs(weight));
      // A stuck column's weight is exactly 0, however small its diagonal.
      least_diagonal = hn::IfThenElse(weight == hn::Zero(f64), least_diagonal,
                                      hn::Min(least_diagonal, diagonal));
    }
    hn::Store(intercept, f64, intercepts);
    hn::Store(get(sums_, n + output) + change, f64, predictions);
    const VecF64 doubt = hn::Load(f64, doubt_);
    return hn::And(doubt <= hn::Set(f64, 1.0),
                   doubt * hn::Sqrt(scaled_squares / least_diagonal) <= largest);
  }

  [[nodiscard]] double weight(std::size_t feature, std::size_t lane) const {
    return weights_[feature * lanes + lane];
  }

 private:
  using Vectors = runtime::UnsetVector<double>;

  static HWY_INLINE VecF64 get(const Vectors& vectors, std::size_t place) {
    return hn::Load(f64, &vectors[place * lanes]);
  }
  static HWY_INLINE void put(Vectors& vectors, std::size_t place, VecF64 vector) {
    hn::Store(vector, f64, &vectors[place * lanes]);
  }

  /// Takes the rows above out of row j, a strip of columns at a time, which stays in registers.
  HWY_INLINE void eliminate(std::size_t j) {
    if (j == 0) return;
    const std::size_t width = layout_.width();
    const auto next_row = [&](std::size_t i) { return width - Layout::first_column(i + 1); };
    for (std::size_t i = 0, above = 2 * width; i < j; above += next_row(i++))
      put(multipliers_, i, get(sums_, above + j) * get(inverse_pivots_, i));
    double* const sums = sums_.data();
    for (std::size_t first = Layout::first_column(j); first < width; first += lanes) {
      double* const row = sums + (layout_.products(j) + first) * lanes;
      VecF64 strip[lanes];
      FITLET_UNROLL
      for (std::size_t k = 0; k < lanes; ++k) strip[k] = hn::Load(f64, row + k * lanes);
      const double* above = sums + (2 * width + first) * lanes;
      for (std::size_t i = 0; i < j; above += next_row(i++) * lanes) {
        const VecF64 multiplier = get(multipliers_, i);
        FITLET_UNROLL
        for (std::size_t k = 0; k < lanes; ++k)
          strip[k] = hn::NegMulAdd(multiplier, hn::Load(f64, above + k * lanes), strip[k]);
      }
      FITLET_UNROLL
      for (std::size_t k = 0; k < lanes; ++k) hn::Store(strip[k], f64, row + k * lanes);
    }
  }

  /// The rounding of the sums times the inflation, over most_estimated_error.
  HWY_ALIGN double doubt_[lanes]{};
  Layout layout_;
  double alpha_;
  double rounding_;
  std::vector<double> probe_;
  /// These have a vector for each place of the layout, or for each feature.
  Vectors sums_;
  Vectors diagonal_;
  Vectors inverse_pivots_;
  Vectors multipliers_;
  Vectors weights_;
};

}  // namespace fitlet::paths::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
