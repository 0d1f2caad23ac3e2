#include "learners/ridge/removal_guard.hpp"

#include <algorithm>
#include <limits>

namespace fitlet::ridge {

void RemovalGuard::note_peaks(const Estimate& estimate) {
  const std::size_t n = estimate.features();
  peaks.resize(n + estimate.outputs() + 1);
  for (std::size_t j = 0; j < n; ++j) {
    // A window comes here twice a row, and a peak seldom rises, so the division is put off.
    const double variance = estimate.arrays.diagonal[j];
    if (peaks[j] * variance < 1.0) raise_peak(peaks[j], 1.0 / variance);
  }
  for (std::size_t o = 0; o < estimate.outputs(); ++o)
    raise_peak(peaks[n + o], estimate.arrays.outputs[o].objective);
  raise_peak(peaks.back(), estimate.weight_sum);
}

double RemovalGuard::amplification(const Estimate& estimate, TargetKind targets) const {
  constexpr double lost = std::numeric_limits<double>::infinity();
  constexpr double rounding = 1e-16;
  const std::size_t n = estimate.features();
  double worst = 0.0;
  const auto note = [&](double ratio) { worst = std::max(worst, ratio > 0.0 ? ratio : lost); };
  for (std::size_t j = 0; j < n; ++j) note(peaks[j] * estimate.arrays.diagonal[j]);
  for (std::size_t o = 0; o < estimate.outputs(); ++o) {
    const OutputState& output = estimate.arrays.outputs[o];
    // The objective of a perfect fit is all rounding. A class or label may lose all its rows, and
    // its scores still count against 1. One centred row has only its mean.
    const double floor = targets == TargetKind::amounts ? rounding * output.spread : 1.0;
    const bool one_row =
        estimate.rows_seen == 1 && estimate.options.fit_intercept && targets == TargetKind::amounts;
    if (peaks[n + o] > 0.0)
      note(one_row ? peaks[n + o] / (output.mean_high * output.mean_high)
                   : peaks[n + o] / (output.objective + floor));
  }
  if (peaks.back() > 0.0) note(peaks.back() / estimate.weight_sum);
  return worst;
}

}  // namespace fitlet::ridge
