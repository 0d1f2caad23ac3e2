#include "learners/paths/precise_path.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/paths/precise_path.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitlet::paths::HWY_NAMESPACE {

/// A number of about 32 digits, as the sum of two doubles (Dekker, 1971).
struct Wide {
  double high = 0.0;
  double low = 0.0;
};

HWY_INLINE Wide operator-(Wide a) { return {-a.high, -a.low}; }

HWY_INLINE Wide operator+(Wide a, Wide b) {
  const double sum = a.high + b.high;
  const double from_b = sum - a.high;
  const double lost = (a.high - (sum - from_b)) + (b.high - from_b) + (a.low + b.low);
  const double high = sum + lost;
  return {high, lost - (high - sum)};
}

HWY_INLINE Wide operator*(Wide a, Wide b) {
  const double high = a.high * b.high;
  return {high, std::fma(a.high, b.high, -high) + (a.high * b.low + a.low * b.high)};
}

HWY_INLINE Wide inverse_of(Wide a) {
  const double guess = 1.0 / a.high;
  return {guess, guess * (Wide{1.0} + -(a * Wide{guess})).high};
}

/// A row of them. Its blocks keep the two parts apart, so that the compiler can vectorise.
class WideRow {
 public:
  explicit WideRow(std::size_t size) : blocks_(runtime::divide_up(size, block)) {}

  [[nodiscard]] HWY_INLINE Wide operator[](std::size_t k) const {
    return {blocks_[k / block].high[k % block], blocks_[k / block].low[k % block]};
  }
  HWY_INLINE void set(std::size_t k, Wide value) {
    blocks_[k / block].high[k % block] = value.high;
    blocks_[k / block].low[k % block] = value.low;
  }

  /// Adds `scale` times `other`, from the block that holds column `first`.
  HWY_INLINE void add(Wide scale, const WideRow& other, std::size_t first) {
    for (std::size_t at = first / block; at < blocks_.size(); ++at) {
      Block& sums = blocks_[at];
      const Block& terms = other.blocks_[at];
#pragma omp simd
      for (std::size_t k = 0; k < block; ++k) {
        const auto [high, low] =
            Wide{sums.high[k], sums.low[k]} + scale * Wide{terms.high[k], terms.low[k]};
        sums.high[k] = high;
        sums.low[k] = low;
      }
    }
  }

 private:
  static constexpr std::size_t block = runtime::padded(1);
  struct Block {
    double high[block];
    double low[block];
  };

  runtime::AlignedVector<Block> blocks_;
};

/// The normal equations of z = (1, x - anchor, y - anchor) over a window. With so many digits, a
/// row can leave by subtraction.
class PreciseWindow {
 public:
  PreciseWindow(const ridge::Engine& model, const PathRows& rows)
      : model_(model),
        rows_(rows),
        n_(rows.x.columns()),
        l_(rows.y.columns()),
        centred_(model.estimate.options.fit_intercept),
        loaded_(n_ + l_),
        anchor_(n_ + l_),
        z_(1 + n_ + l_),
        solution_(1 + n_),
        inverse_pivots_(1 + n_) {}

  /// Moves to the window after `row`.
  void move_to(std::size_t row, const runtime::Context& context) {
    bool sound = !sums_.empty() && row - next_ < window_.size();
    if (!sound) {
      const PathRows::Reach reach = rows_.window_before(row + 1);
      window_ = ridge::KeptRows(n_, l_, 0);
      const ridge::KeptRows& kept = model_.window;
      for (std::size_t age = kept.size() - reach.kept_rows; age < kept.size(); ++age)
        window_.push(kept.at(age));
      next_ = reach.first_row;
    }
    for (; next_ <= row; ++next_) {
      context.poll();
      if (!rows_.is_complete(next_)) continue;
      window_.push(load(next_));
      if (sound) add(window_.at(window_.size() - 1), 1.0);
    }
    for (; window_.size() > rows_.held_after(row); window_.drop(1))
      sound = sound && add(window_.at(0), -1.0) && ++removals_ < window_.size();
    if (!sound) sum_afresh(context);
  }

  /// Writes what slide() does for that row, unless even these digits are too few.
  bool solve(std::size_t row, RidgePath& path) {
    if (!factor()) return false;
    const bool has_next = row + 1 < rows_.size();
    if (has_next) set_z(load(row + 1));
    for (std::size_t output = 0; output < l_; ++output) {
      Wide intercept{anchor_[n_ + output]};
      Wide predicted = intercept;
      for (std::size_t j = n_ + 1; j-- > 0;) {
        Wide rest = factors_[j][1 + n_ + output];
        for (std::size_t k = n_; k > j; --k) rest = rest + -(factors_[j][k] * solution_[k]);
        solution_[j] = rest * inverse_pivots_[j];
        intercept = intercept + solution_[j] * Wide{j == 0 ? 1.0 : -anchor_[j - 1]};
        predicted = predicted + solution_[j] * z_[j];
        if (j > 0) path.coef(row, output * n_ + j - 1) = solution_[j].high + solution_[j].low;
      }
      path.intercept(row, output) = intercept.high;
      if (has_next) path.predicted(row + 1, output) = predicted.high;
    }
    return true;
  }

 private:
  /// The weights are off by about 1e-32 times a variance inflation factor. A higher limit would
  /// cost the ninth digit; a lower one leaves more rows to the model's update, which has fewer
  /// digits.
  static constexpr double most_inflation = 1e22;
  /// The window is summed afresh once a column's squares have fallen to this share of their peak,
  /// whose rounding stays in the sums. A lower value costs digits, and a higher one time.
  static constexpr double deepest_fall = 1e-2;

  ridge::RowView load(std::size_t row) {
    rows_.load(row, {loaded_.data(), 1, loaded_.size(), loaded_.size()});
    return {loaded_.data(), &loaded_[n_], rows_.weight(row)};
  }

  void set_z(const ridge::RowView& row) {
    z_.set(0, {centred_ ? 1.0 : 0.0});
    for (std::size_t k = 0; k < n_ + l_; ++k)
      z_.set(1 + k, Wide{k < n_ ? row.x[k] : row.y[k - n_]} + Wide{-anchor_[k]});
  }

  /// Returns whether the sums are still accurate.
  bool add(const ridge::RowView& row, double sign) {
    set_z(row);
    const double weight = sign * row.weight;
    for (std::size_t j = 0; j <= n_; ++j) sums_[j].add(Wide{weight} * z_[j], z_, j);
    bool sound = true;
    for (std::size_t k = 0; k < squares_.size(); ++k) {
      squares_[k] += weight * z_[k].high * z_[k].high;
      peaks_[k] = std::max(peaks_[k], squares_[k]);
      sound = sound && squares_[k] >= deepest_fall * peaks_[k];
    }
    return sound;
  }

  void sum_afresh(const runtime::Context& context) {
    sums_.assign(1 + n_, WideRow(1 + n_ + l_));
    squares_.assign(1 + n_ + l_, 0.0);
    peaks_ = squares_;
    removals_ = 0;
    // The anchor is the latest of the heaviest rows.
    double heaviest = 0.0;
    for (std::size_t age = window_.size(); centred_ && age-- > 0;) {
      const ridge::RowView row = window_.at(age);
      if (row.weight <= heaviest) continue;
      heaviest = row.weight;
      std::copy_n(row.y, l_, std::copy_n(row.x, n_, anchor_.begin()));
    }
    for (std::size_t age = 0; age < window_.size(); ++age) {
      context.poll();
      add(window_.at(age), 1.0);
    }
  }

  bool factor() {
    factors_ = sums_;
    // Without an intercept, the first column is all zeros, and any pivot gives it a weight of 0.
    if (!centred_) factors_[0].set(0, {1.0});
    const Wide alpha{model_.estimate.options.alpha};
    for (std::size_t j = 0; j <= n_; ++j) {
      const Wide pivot = j == 0 ? factors_[0][0] : factors_[j][j] + alpha;
      if (!(pivot.high * most_inflation > peaks_[j])) return false;
      inverse_pivots_[j] = inverse_of(pivot);
      for (std::size_t i = j + 1; i <= n_; ++i)
        factors_[i].add(-(factors_[j][i] * inverse_pivots_[j]), factors_[j], i);
    }
    return true;
  }

  const ridge::Engine& model_;
  const PathRows& rows_;
  std::size_t n_;
  std::size_t l_;
  bool centred_;
  ridge::KeptRows window_;
  /// The first row that has not joined the window.
  std::size_t next_ = 0;
  /// Since the window was last summed.
  std::size_t removals_ = 0;
  std::vector<double> loaded_;
  std::vector<double> anchor_;
  WideRow z_;
  std::vector<WideRow> sums_;
  std::vector<WideRow> factors_;
  std::vector<Wide> solution_;
  std::vector<Wide> inverse_pivots_;
  std::vector<double> squares_;
  std::vector<double> peaks_;
};

void solve_in_wide_numbers(const ridge::Engine& model, const PathRows& rows,
                           std::vector<std::size_t>& doubtful, RidgePath& path,
                           const runtime::Context& context) {
  PreciseWindow window(model, rows);
  std::size_t left = 0;
  for (const std::size_t row : doubtful) {
    window.move_to(row, context);
    if (!window.solve(row, path)) doubtful[left++] = row;
  }
  doubtful.resize(left);
}

}  // namespace fitlet::paths::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::paths {

void solve_precisely(const ridge::Engine& model, const PathRows& rows,
                     std::vector<std::size_t>& doubtful, RidgePath& path,
                     const runtime::Context& context) {
  if (doubtful.empty()) return;
  FITLET_DISPATCH(solve_in_wide_numbers)(model, rows, doubtful, path, context);
}

}  // namespace fitlet::paths
#endif
