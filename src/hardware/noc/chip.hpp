#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "hardware/noc/core.hpp"
#include "hardware/noc/directory.hpp"
#include "hardware/noc/fabric.hpp"

namespace fitlet::noc {

[[nodiscard]] inline std::size_t thread_count(const ChipOptions& options) {
  return options.threads != 0 ? options.threads : options.network.mesh.tiles();
}

/// Tiles of a core, an L1, an L2 bank and a router, with DRAM behind the corners.
class Chip {
 public:
  /// DRAM starts with `contents`, and the caches empty. The options must be valid.
  Chip(const ChipOptions& options, std::vector<double> contents);
  Chip(const Chip&) = delete;
  Chip& operator=(const Chip&) = delete;

  /// Address 0, for Core::load() and Core::store(). What lies there is DRAM's, and may be stale.
  [[nodiscard]] double* memory() { return dram_.data(); }

  /// Runs `program` on each thread's core, until all have ended and no message is under way.
  /// Throws std::logic_error if they wait for each other for ever, or the network loses a credit.
  void run(const std::function<void(Core&)>& program);

  /// Of the first run.
  [[nodiscard]] ChipResult result() const;
  [[nodiscard]] const Cache& cache(std::size_t thread) const { return cores_[thread]->cache(); }

 private:
  /// A cycle of the timing wheel is a bit of one word.
  static constexpr Cycle wheel_size = 64;

  void receive(const Message& message, const double* data);
  void access_dram(const Message& request, const double* data);
  void schedule(Core& core, Cycle cycle);
  void run_due_cores();
  [[nodiscard]] Cycle next_core_cycle() const;

  Fabric fabric_;
  std::vector<double> dram_;
  std::vector<std::unique_ptr<Core>> cores_;
  std::vector<Directory> directories_;
  /// The cores to resume in each of the next cycles, and a bit for each cycle that has any.
  std::array<std::vector<Core*>, wheel_size> wheel_;
  std::uint64_t wheel_filled_ = 0;
};

}  // namespace fitlet::noc
