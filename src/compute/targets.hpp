#pragma once

// Included before any Highway header, so that every kernel is built for the same targets:
// AVX-512, AVX2 and plain C++ on x86; NEON and plain C++ on Arm. The kernels need vectors of a
// size known at compile time, and gain nothing from the others.
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | FITLET_NEON | HWY_EMU128 | HWY_SCALAR)
#ifdef __aarch64__
#define FITLET_NEON (HWY_NEON | HWY_BASELINE_NEON)
#else
#define FITLET_NEON 0
#endif

#include <cstdint>
#include <string>
#include <vector>

namespace fitlet::compute {

/// An instruction set that the kernels are built for.
struct Target {
  std::int64_t id;
  std::string name;
};

/// The targets that this processor can run, best first.
[[nodiscard]] std::vector<Target> runnable_targets();

/// Makes the whole process use one target; id 0 goes back to the best. For tests and benchmarks.
void force_target(std::int64_t id);

}  // namespace fitlet::compute
