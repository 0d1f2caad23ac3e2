#include "linalg/targets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/detect_targets.h>

#include <cstdlib>
#include <utility>

#include "fitlet/error.hpp"

namespace fitlet::linalg {
namespace {

std::size_t first_choice() {
  const char* const wanted = std::getenv("FITLET_SIMD");
  std::vector<std::string> names;
  for (const Target& target : runnable_targets()) {
    if (wanted == nullptr || *wanted == '\0' || target.name == wanted) return target.id;
    names.push_back(target.name);
  }
  throw InvalidInput(fmt::format("FITLET_SIMD is \"{}\", but this processor runs only {}", wanted,
                                 fmt::join(names, ", ")));
}

std::size_t& choice() {
  static std::size_t id = first_choice();
  return id;
}

}  // namespace

std::vector<Target> runnable_targets() {
  std::vector<Target> targets;
#ifdef __x86_64__
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (avx512 && (HWY_TARGETS & HWY_AVX3) != 0) targets.push_back({2, "avx512"});
  if (avx2 && (HWY_TARGETS & HWY_AVX2) != 0) targets.push_back({1, "avx2"});
#endif
  targets.push_back({0, HWY_ARCH_ARM_A64 ? "neon" : "baseline"});
  return targets;
}

std::size_t chosen_target() { return choice(); }

std::size_t force_target(std::size_t id) { return std::exchange(choice(), id); }

}  // namespace fitlet::linalg
