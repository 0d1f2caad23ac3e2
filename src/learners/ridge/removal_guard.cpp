#include "learners/ridge/removal_guard.hpp"

#include <algorithm>
#include <limits>

namespace fitlet::ridge {

void RemovalGuard::note_peaks(const Core& core) {
  const std::size_t n = core.features();
  peaks.resize(n + core.outputs() + 1);
  for (std::size_t j = 0; j < n; ++j) raise_peak(peaks[j], 1.0 / core.arrays.diagonal[j]);
  for (std::size_t o = 0; o < core.outputs(); ++o)
    raise_peak(peaks[n + o], core.arrays.outputs[o].objective);
  raise_peak(peaks.back(), core.weight_sum);
}

double RemovalGuard::amplification(const Core& core, TargetKind targets) const {
  constexpr double lost = std::numeric_limits<double>::infinity();
  const std::size_t n = core.features();
  double worst = 0.0;
  const auto note = [&](double ratio) { worst = std::max(worst, ratio > 0.0 ? ratio : lost); };
  for (std::size_t j = 0; j < n; ++j) note(peaks[j] * core.arrays.diagonal[j]);
  for (std::size_t o = 0; o < core.outputs(); ++o) {
    const OutputState& output = core.arrays.outputs[o];
    // The objective of a perfect fit is all rounding. A class or label may lose all its rows, and
    // its scores still count against 1. One centred row has only its mean.
    const double floor = targets == TargetKind::amounts ? 1e-16 * output.spread : 1.0;
    const bool one_row =
        core.rows_seen == 1 && core.options.fit_intercept && targets == TargetKind::amounts;
    if (peaks[n + o] > 0.0)
      note(one_row ? peaks[n + o] / (output.mean_high * output.mean_high)
                   : peaks[n + o] / (output.objective + floor));
  }
  if (peaks.back() > 0.0) note(peaks.back() / core.weight_sum);
  return worst;
}

}  // namespace fitlet::ridge
