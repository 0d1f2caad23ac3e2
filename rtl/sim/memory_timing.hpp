#pragma once

namespace fitlet::fpga {

/// The simulated external memory, in cycles of the core: an SDRAM and its controller at 50 MHz.
struct MemoryTiming {
  /// From a burst's address to its first beat, uniformly. Bursts overlap, and end in order.
  static constexpr unsigned least_latency = 20;
  static constexpr unsigned most_latency = 60;
  /// 350 ns without data in every 7.8 us.
  static constexpr unsigned refresh_period = 390;
  static constexpr unsigned refresh_cycles = 18;
  /// One burst in four, at random, is followed by a change of row.
  static constexpr unsigned bursts_per_row_miss = 4;
  static constexpr unsigned row_miss_cycles = 4;
};

}  // namespace fitlet::fpga
