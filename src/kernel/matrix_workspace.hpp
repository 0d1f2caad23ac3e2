#pragma once

#include <tuple>

#include "kernel/kernel_space.hpp"
#include "runtime/context.hpp"

namespace fitlet::kernel {

/// What a KernelMatrix may use: threads, and memory that passes from call to call.
struct MatrixWorkspace {
  runtime::Context context;
  /// The bytes of kernel values and packed rows that may be kept.
  double cache_bytes;
  std::tuple<KernelPoints<float>, KernelPoints<double>> packed{};

  template <class T>
  KernelPoints<T>& points() {
    return std::get<KernelPoints<T>>(packed);
  }
};

}  // namespace fitlet::kernel
