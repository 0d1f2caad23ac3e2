#pragma once

/// Unrolls the next loop on a Cortex-M with an FPU, where counting is a fifth of a short loop.
/// Without an FPU it would only cost flash, and a host makes vectors of the loop.
#if defined(__ARM_FP) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M' && \
    !defined(FITLET_NO_UNROLL)
#define FITLET_DEVICE_UNROLL _Pragma("GCC unroll 4")
#else
#define FITLET_DEVICE_UNROLL
#endif
