#pragma once

#include <cstddef>

namespace fitlet::svm {

/// SMO's view of its variables. gradient + rise is the gain from raising a variable, and gradient +
/// fall the loss from lowering it; an offset is infinite where a bound is in the way. Every array,
/// kernel rows included, has a cache line of padding after its end.
template <class T>
struct SmoArrays {
  T* gradient;
  const T* rise;
  const T* fall;
  const T* diagonal;
};

template <class T>
struct SmoScan {
  T best_rise;
  T least_fall;
  /// The last variable that has `best_rise`.
  std::size_t riser;
};

/// SMO's passes over the variables from `first` up to `last`, for one instruction set.
template <class T>
struct SmoPasses {
  /// gradient -= step (raised - lowered), for two kernel rows; then scans the new gradients.
  SmoScan<T> (*update_and_scan)(const SmoArrays<T>& arrays, std::size_t first, std::size_t last,
                                T step, const T* raised, const T* lowered);
  /// The variable whose fall, paired with the scan's riser, gains most at second order; the last
  /// on a tie. `row` is the riser's kernel row.
  std::size_t (*best_partner)(const SmoArrays<T>& arrays, std::size_t first, std::size_t last,
                              const SmoScan<T>& scan, const T* row);
};

/// Stands in for a pair's curvature where that is not positive, as in LIBSVM.
inline constexpr double least_curvature = 1e-12;

template <class T>
const SmoPasses<T>& smo_passes();
template <>
const SmoPasses<float>& smo_passes();
template <>
const SmoPasses<double>& smo_passes();

}  // namespace fitlet::svm
