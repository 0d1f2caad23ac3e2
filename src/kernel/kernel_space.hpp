#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "fitlet/kernel.hpp"
#include "kernel/coordinates.hpp"
#include "kernel/scratch.hpp"

namespace fitlet::kernel {

/// What a kernel value costs beside its sum over the coordinates, in multiply-adds: an exponential,
/// or a look-up in a precomputed matrix. Every estimate of cost in the solver is on this scale.
inline constexpr double cost_per_value = 16;
/// What loading or packing one value of a row costs. It decides only when threads join in: too
/// early, and waking them costs more than they save.
inline constexpr double load_cost = 16;

/// The side of a kernel block that is read a few rows at a time, straight from the caller's data.
template <class T>
struct KernelRows : LoadedRows<T> {
  /// The non-zero values of `common`, on the sparse route.
  Lists<T> compressed;
  /// Each row's share of an exponential kernel's exponent.
  std::vector<T> terms;
  /// In place of the values, where ByteRows has loaded them.
  std::vector<std::uint32_t> bytes;
};

/// The side of a kernel block that is packed once and met by many rows.
template <class T>
struct KernelPoints {
  std::size_t count = 0;
  Scratch panels;
  /// For each rare column, the points that have it.
  Lists<T> rare;
  /// The same entries point by point, and each point's norm over them.
  Lists<T> rare_by_point;
  std::vector<double> rare_norms;
  runtime::AlignedVector<T> terms;
  /// The grid's step if ByteRows has packed them, and otherwise 0.
  double byte_step = 0;

  /// Sparse rows may have no common column, but the offsets into a panel need memory to point at.
  T* reserve_panels(std::size_t number, std::size_t depth) {
    return panels.template reserve<T>((depth > 0 ? number * depth : 1) * panel_width<T>);
  }
};

/// Turns sums over coordinates into kernel values, in place. Only the exponential kernels use
/// `exponent`.
template <class T>
void apply_kernel(const Kernel& kernel, BlockOf<T> sums, const Exponent<T>& exponent);

/// Computes blocks of a kernel's values, in float32 or float64, by the route that suits some data.
class KernelSpace {
 public:
  /// Throws InvalidInput if a value of dense `x` is not valid. The linear kernel is centred only
  /// on request, as that changes its values.
  KernelSpace(const Samples& x, const Kernel& kernel, bool centre_linear,
              const runtime::Context& context = {});

  /// Returns false if a dense value is not valid.
  template <class T>
  bool load(const Samples& x, std::span<const RowIndex> rows, KernelRows<T>& out) const;
  template <class T>
  void pack(const Samples& x, std::span<const RowIndex> rows, KernelPoints<T>& out,
            const runtime::Context& context = {}) const;

  /// Fills `out` with the values of `rows` against the points from `first`, which starts a
  /// panel. If chunk() is all the points, so must `out` be.
  template <class T>
  void evaluate(KernelRows<T>& rows, const KernelPoints<T>& points, std::size_t first,
                BlockOf<T> out) const;

  /// Like evaluate() for all the points, but leaves the kernel's argument: the product, or for an
  /// exponential kernel the exponent to base 2.
  void evaluate_inner(KernelRows<double>& rows, const KernelPoints<double>& points,
                      BlockOf<double> out) const;

  /// Calls use(first point, values) for successive chunks of the points.
  template <class T, class Use>
  void for_each_chunk(KernelRows<T>& rows, const KernelPoints<T>& points,
                      runtime::AlignedVector<T>& scratch, const Use& use) const {
    const std::size_t size = chunk<T>(points.count);
    const std::size_t stride = size + runtime::padded<T>(1);
    scratch.resize(std::max(scratch.size(), rows.count * stride));
    for (std::size_t first = 0; first < points.count; first += size) {
      const BlockOf<T> block{scratch.data(), rows.count, std::min(size, points.count - first),
                             stride};
      evaluate(rows, points, first, block);
      use(first, block);
    }
  }

  /// out[r] += the sum over the points of weights[p] K(r, p), for up to block_rows rows. `weights`
  /// is aligned, and padded with zeros to a whole panel and a cache line more.
  template <class T>
  void add_weighted(KernelRows<T>& rows, const KernelPoints<T>& points, const T* weights,
                    runtime::AlignedVector<T>& scratch, double* out) const;

  /// How many of `count` points to evaluate at once. Lists are not split, so with them it is all.
  template <class T>
  [[nodiscard]] std::size_t chunk(std::size_t count) const {
    const std::size_t all = runtime::round_up(count, panel_width<T>);
    // With fewer panels, the calls' overhead shows; with more, a block's values leave the core's
    // cache before they are used.
    constexpr std::size_t panels = 4;
    return coordinates_.rare_columns() > 0 ? all : std::min(all, panels * panel_width<T>);
  }

  /// The kernel's value for a row of the data with itself.
  [[nodiscard]] double diagonal(RowIndex row) const;
  /// No value among the data's rows is larger in magnitude.
  [[nodiscard]] double largest_value() const { return magnitude(largest_norm_); }

  /// A generous estimate of the rounding error in a value between a row with this norm and any
  /// row of the data. Infinite where T lacks the range.
  template <class T>
  [[nodiscard]] double rounding(double norm) const;
  [[nodiscard]] double norm(RowIndex row) const { return norms_[row]; }
  [[nodiscard]] double mean_norm() const { return mean_norm_; }

  /// The time that one value takes, in multiply-adds.
  [[nodiscard]] double cost() const;

  /// What is summed over the common columns, and whether the rows' zeros are skipped.
  template <class T>
  [[nodiscard]] PairTerm term() const;
  template <class T>
  [[nodiscard]] bool skips_zeros() const;
  [[nodiscard]] runtime::Context team_to_load(std::size_t rows,
                                              const runtime::Context& context) const;

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const Coordinates& coordinates() const { return coordinates_; }

 private:
  [[nodiscard]] bool exponential() const;
  [[nodiscard]] double magnitude(double norm) const;
  template <class T>
  [[nodiscard]] Exponent<T> exponent(const KernelRows<T>& rows, const KernelPoints<T>& points,
                                     std::size_t first) const;
  template <class T>
  void sum_terms(KernelRows<T>& rows, const KernelPoints<T>& points, std::size_t first,
                 BlockOf<T> out) const;
  template <class T>
  void write_terms(const LoadedRows<T>& rows, T* terms) const;

  Kernel kernel_;
  Coordinates coordinates_;
  /// In a sum over the coordinates of a typical row.
  double roundings_in_sum_;
  std::vector<double> norms_;
  double largest_norm_ = 0;
  double mean_norm_ = 0;
  /// Whether rare columns hold values so large that a distance cannot be found from the norms.
  bool rare_norms_cancel_ = false;
};

}  // namespace fitlet::kernel
