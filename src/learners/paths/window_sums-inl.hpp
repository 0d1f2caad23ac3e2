// The centred sums of a sliding window, without a subtraction. Included once for each target, after
// highway.h and simd-inl.hpp.
//
// The window has a newer part, whose sums grow row by row, and an older part, for which the sums
// from each row to its end are known. A row leaves by stepping to the next of those. When the older
// part is used up, the newer one takes its place. So a spike is in no sum once it has left.
//
// Reference: Chan, Golub and LeVeque's formula for joining the centred sums of two sets.
#if defined(FITLET_WINDOW_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_WINDOW_SUMS_INL
#undef FITLET_WINDOW_SUMS_INL
#else
#define FITLET_WINDOW_SUMS_INL
#endif

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "runtime/aligned.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::paths::HWY_NAMESPACE {

using linalg::HWY_NAMESPACE::f64;
using linalg::HWY_NAMESPACE::VecF64;
namespace hn = hwy::HWY_NAMESPACE;
inline constexpr std::size_t lanes = linalg::HWY_NAMESPACE::f64_lanes;

/// Where things lie in the sums of some rows z = (x, y). `Features` is 0 unless the model has that
/// many and one output, for which the compiler can unroll every loop.
///
/// Two rows of width() come first. Then come the products of the features with z, in strips a
/// vector wide, each down to the end of its diagonal block. The rows' weight is last.
template <std::size_t Features>
struct SumsLayout {
  static constexpr bool fixed = Features != 0;

  std::size_t given_features = Features;
  std::size_t given_outputs = 1;

  [[nodiscard]] constexpr std::size_t features() const {
    return Features != 0 ? Features : given_features;
  }
  [[nodiscard]] constexpr std::size_t outputs() const { return Features != 0 ? 1 : given_outputs; }
  /// A column after z, which is the solver's to use.
  [[nodiscard]] constexpr std::size_t spare() const { return features() + outputs(); }
  [[nodiscard]] constexpr std::size_t width() const {
    return runtime::round_up(spare() + 1, lanes);
  }

  /// The rows of the strip that starts at this column.
  [[nodiscard]] constexpr std::size_t height(std::size_t first) const {
    return std::min(features(), first + lanes);
  }
  /// The product of z_j and z_k lies at column(k) + j * lanes.
  [[nodiscard]] constexpr std::size_t column(std::size_t k) const {
    const std::size_t strips = k / lanes;
    const std::size_t growing = std::min(strips, features() / lanes);
    const std::size_t rows = lanes * growing * (growing + 1) / 2 + (strips - growing) * features();
    return 2 * width() + rows * lanes + k % lanes;
  }
  [[nodiscard]] constexpr std::size_t weight() const { return column(width()); }
  [[nodiscard]] constexpr std::size_t size() const { return weight() + lanes; }
};

/// In the sums that it keeps, the two rows are an anchor and the mean's offset from that. The
/// anchor is a row that outweighed all before it, so a large offset costs no digits and a stuck
/// column has sums of exactly 0.
template <class Layout>
class WindowSums {
 public:
  /// The window never holds more than `most_rows` between steps.
  WindowSums(const Layout& layout, bool centred, std::size_t most_rows)
      : layout_(layout),
        centred_(centred),
        run_(run_length(layout, most_rows + 1)),
        newer_sums_(layout.size()),
        deviation_(layout.width()) {
    for (Part* const part : {&newer_, &older_}) {
      part->values.resize((most_rows + 1) * layout.width());
      part->weights.resize(most_rows + 1);
    }
    run_sums_.resize((run_ + 1) * layout.size());
    std::fill_n(run_sums_.begin(), layout.size(), 0.0);
    checkpoints_.resize(runtime::divide_up(most_rows + 1, run_) * layout.size());
  }

  /// Adds a row of width() values.
  HWY_INLINE void push(const double* z, double weight) {
    const std::size_t width = layout_.width();
    double* const sums = newer_sums_.data();
    double* const kept = &newer_.values[newer_.rows * width];
    newer_.weights[newer_.rows++] = weight;
    for (std::size_t k = 0; k < width; k += lanes) hn::Store(hn::Load(f64, z + k), f64, kept + k);
    add_row(sums, z, weight, sums);
  }

  /// Drops all but the latest `rows` rows.
  HWY_INLINE void keep(std::size_t rows) {
    if (rows < newer_.rows) turn_over();
    oldest_ = std::max(oldest_ + rows, older_.rows + newer_.rows) - rows;
    if (oldest_ > run_end_) sum_run();
  }

  /// Writes the whole window's sums. Their two rows are the mean, and the row `next` less that.
  HWY_INLINE void total(const double* next, double* HWY_RESTRICT out) {
    const std::size_t weight = layout_.weight();
    const double* heavy = &run_sums_[(oldest_ - run_first_) * (weight + lanes)];
    const double* light = newer_sums_.data();
    if (heavy[weight] < light[weight]) std::swap(heavy, light);
    const double step = share(light[weight], heavy[weight]);
    const std::size_t width = layout_.width();
    HWY_ALIGN double local[Layout().width()];
    double* const deviation = Layout::fixed ? local : deviation_.data();
    for (std::size_t k = 0; k < width; k += lanes) {
      const VecF64 anchor = hn::Load(f64, heavy + k);
      const VecF64 offset = hn::Load(f64, heavy + width + k);
      const VecF64 apart =
          (hn::Load(f64, light + k) - anchor) + (hn::Load(f64, light + width + k) - offset);
      const VecF64 moved = hn::MulAdd(hn::Set(f64, step), apart, offset);
      hn::Store(apart, f64, deviation + k);
      hn::Store(anchor + moved, f64, out + k);
      hn::Store((hn::Load(f64, next + k) - anchor) - moved, f64, out + width + k);
    }
    add_products<true>(heavy, light, deviation, heavy[weight] * step, out);
  }

 private:
  struct Part {
    runtime::UnsetVector<double> values;
    runtime::UnsetVector<double> weights;
    std::size_t rows = 0;
  };

  /// The older part's sums are made a run of rows at a time, from a checkpoint at the run's end.
  /// Shorter runs than fill a quarter of a second-level cache would sum a short window twice.
  /// Longer ones are taken only where they save more memory on checkpoints than they need.
  static std::size_t run_length(const Layout& layout, std::size_t rows) {
    constexpr std::size_t cached = (std::size_t{256} << 10U) / sizeof(double);
    return std::min(rows,
                    std::max(cached / layout.size(), static_cast<std::size_t>(std::sqrt(rows))));
  }

  /// How far the mean of rows that weigh `others` moves toward rows that weigh `weight`.
  [[nodiscard]] HWY_INLINE double share(double weight, double others) const {
    return centred_ && weight > 0.0 ? weight / (weight + others) : 0.0;
  }

  /// out's products = those of `sums`, and of `more` if `Joins`, plus factor d d' for the deviation
  /// d.
  template <bool Joins>
  HWY_INLINE void add_products(const double* sums, const double* more, const double* deviation,
                               double factor, double* out) const {
    // A vector's store may alias anything, so members would be read again after each.
    const Layout layout = layout_;
    std::size_t at = 2 * layout.width();
    for (std::size_t first = 0; first < layout.width(); first += lanes) {
      const VecF64 scaled = hn::Set(f64, factor) * hn::Load(f64, deviation + first);
      for (std::size_t j = 0; j < layout.height(first); ++j, at += lanes) {
        VecF64 sum = hn::Load(f64, sums + at);
        if constexpr (Joins) sum += hn::Load(f64, more + at);
        hn::Store(hn::MulAdd(scaled, hn::Set(f64, deviation[j]), sum), f64, out + at);
      }
    }
  }

  /// `out` may be `sums`.
  HWY_INLINE void add_row(const double* sums, const double* z, double weight, double* out) {
    const double before = sums[layout_.weight()];
    out[layout_.weight()] = before + weight;
    const double step = share(weight, before);
    const bool anchors = centred_ && weight > before;
    const std::size_t width = layout_.width();
    HWY_ALIGN double local[Layout().width()];
    double* const deviation = Layout::fixed ? local : deviation_.data();
    for (std::size_t k = 0; k < width; k += lanes) {
      const VecF64 row = hn::Load(f64, z + k);
      VecF64 anchor = hn::Load(f64, sums + k);
      VecF64 offset = hn::Load(f64, sums + width + k);
      const VecF64 apart = (row - anchor) - offset;
      if (anchors) [[unlikely]] {
        anchor = row;
        offset = hn::Set(f64, -share(before, weight)) * apart;
      } else {
        offset = hn::MulAdd(hn::Set(f64, step), apart, offset);
      }
      hn::Store(apart, f64, deviation + k);
      hn::Store(anchor, f64, out + k);
      hn::Store(offset, f64, out + width + k);
    }
    add_products<false>(sums, nullptr, deviation, centred_ ? before * step : weight, out);
  }

  HWY_INLINE void copy_sums(const double* sums, double* out) const {
    const std::size_t weight = layout_.weight();
    for (std::size_t at = 0; at < weight; at += lanes)
      hn::Store(hn::Load(f64, sums + at), f64, out + at);
    out[weight] = sums[weight];
  }

  HWY_INLINE void add_older_row(const double* sums, std::size_t row, double* out) {
    add_row(sums, &older_.values[row * layout_.width()], older_.weights[row], out);
  }

  /// Makes the newer part the older. Checkpoint c has the sums of the rows after run c.
  HWY_NOINLINE void turn_over() {
    std::swap(newer_, older_);
    newer_.rows = oldest_ = run_end_ = 0;
    std::ranges::fill(newer_sums_, 0.0);
    std::size_t run = (older_.rows - 1) / run_;
    double* sums = &checkpoints_[run * layout_.size()];
    std::fill_n(sums, layout_.size(), 0.0);
    for (std::size_t row = older_.rows; run > 0; --run) {
      const double* later = sums;
      sums -= layout_.size();
      for (; row > run * run_; later = sums) add_older_row(later, --row, sums);
    }
  }

  /// Finds the sums from each row of the oldest row's run, and from its end, to the part's end.
  HWY_NOINLINE void sum_run() {
    const std::size_t run = (oldest_ - 1) / run_;
    run_first_ = oldest_;
    run_end_ = std::min(older_.rows, (run + 1) * run_);
    double* sums = &run_sums_[(run_end_ - run_first_) * layout_.size()];
    copy_sums(&checkpoints_[run * layout_.size()], sums);
    if constexpr (Layout::fixed) {
      // In registers, a row need not wait for the stores of the one before.
      constexpr std::size_t size = Layout().size();
      HWY_ALIGN double running[size];
      copy_sums(sums, running);
      for (std::size_t row = run_end_; row > run_first_; sums -= size) {
        add_older_row(running, --row, running);
        copy_sums(running, sums - size);
      }
    } else {
      for (std::size_t row = run_end_; row > run_first_; sums -= layout_.size())
        add_older_row(sums, --row, sums - layout_.size());
    }
  }

  Layout layout_;
  bool centred_;
  std::size_t run_;
  Part newer_;
  Part older_;
  /// These count rows of the older part.
  std::size_t oldest_ = 0;
  std::size_t run_first_ = 0;
  std::size_t run_end_ = 0;
  runtime::AlignedVector<double> newer_sums_;
  runtime::UnsetVector<double> run_sums_;
  runtime::UnsetVector<double> checkpoints_;
  runtime::AlignedVector<double> deviation_;
};

}  // namespace fitlet::paths::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
