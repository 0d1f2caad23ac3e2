#pragma once

// Included before any Highway header, so that every kernel is built for the same targets: the
// compiler's own (plain C++ on x86, NEON on Arm), AVX2 and AVX-512. The kernels need vectors of a
// size known at compile time, and gain nothing from the others.
#ifdef __x86_64__
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR)
#else
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
// Highway's assertions would need its library; see FITLET_DISPATCH.
#define HWY_IS_DEBUG_BUILD 0

#include <array>
#include <cstddef>
#include <string>
#include <vector>

/// A kernel's version for the chosen target. It stands in for HWY_DYNAMIC_DISPATCH, whose shared
/// library calibrates a timer when loaded, which takes longer than a small command's whole work.
#define FITLET_DISPATCH(kernel)                              \
  (std::array<decltype(&HWY_STATIC_DISPATCH(kernel)), 3>{    \
      &HWY_STATIC_DISPATCH(kernel), HWY_CHOOSE_AVX2(kernel), \
      HWY_CHOOSE_AVX3(kernel)}[::fitlet::linalg::chosen_target()])

namespace fitlet::linalg {

/// An instruction set that the kernels are built for.
struct Target {
  /// Its place in FITLET_DISPATCH.
  std::size_t id;
  std::string name;
};

/// The targets that this processor can run, best first.
[[nodiscard]] std::vector<Target> runnable_targets();

/// The id of the best target, or of the one that the variable FITLET_SIMD names. Throws
/// InvalidInput if that cannot run here.
[[nodiscard]] std::size_t chosen_target();

/// Makes the whole process use one target, and returns the one before. For tests.
std::size_t force_target(std::size_t id);

}  // namespace fitlet::linalg
