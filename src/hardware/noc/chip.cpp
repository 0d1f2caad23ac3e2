#include "hardware/noc/chip.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

namespace fitlet::noc {

Chip::Chip(const ChipOptions& options, std::vector<double> contents)
    : fabric_(options), dram_(std::move(contents)) {
  const std::size_t threads = thread_count(options);
  const std::size_t words = fabric_.line_words();
  const std::size_t first_flag = (dram_.size() + words - 1) / words;
  const std::size_t lines = first_flag + Core::flag_lines(threads);
  dram_.reserve(lines * words);  // Exactly, where resize() alone would double it.
  dram_.resize(lines * words);
  const Core::Team team{memory(), memory() + first_flag * words, threads};
  for (int tile = 0; tile < options.network.mesh.tiles(); ++tile) {
    directories_.emplace_back(options, tile, static_cast<Line>(lines), fabric_);
    if (cores_.size() < threads)
      cores_.push_back(std::make_unique<Core>(options, tile, team, fabric_));
  }
}

void Chip::run(const std::function<void(Core&)>& program) {
  for (const auto& core : cores_) {
    core->start([&program, &core] { program(*core); });
    schedule(*core, fabric_.now());
  }
  do {
    fabric_.deliver([&](const Message& message, const double* data) { receive(message, data); });
    if ((wheel_filled_ >> (fabric_.now() % wheel_size)) % 2 == 1) run_due_cores();
  } while (fabric_.advance(next_core_cycle()));
  if (!std::ranges::all_of(cores_, &Core::is_finished)) {
    throw std::logic_error("the simulated cores are deadlocked");
  }
  if (!fabric_.is_drained()) throw std::logic_error("the simulated network has not drained");
}

void Chip::receive(const Message& message, const double* data) {
  switch (receiver_of(message.kind)) {
    case Unit::cache:
      if (Core& core = *cores_[message.to]; core.receive(message, data)) {
        schedule(core, fabric_.now());
      }
      return;
    case Unit::directory:
      return directories_[message.to].receive(message, data);
    case Unit::memory:
      return access_dram(message, data);
  }
}

void Chip::access_dram(const Message& request, const double* data) {
  double* const line = &dram_[request.line * fabric_.line_words()];
  if (data != nullptr) std::copy_n(data, fabric_.line_words(), line);
  fabric_.post(Unit::memory, {Kind::memory_reply, request.line, request.to, request.from},
               data != nullptr ? nullptr : line);
}

// A core that is resumed too early asks again.
void Chip::schedule(Core& core, Cycle cycle) {
  const Cycle place = std::min(cycle, fabric_.now() + wheel_size - 1) % wheel_size;
  wheel_[place].push_back(&core);
  wheel_filled_ |= std::uint64_t{1} << place;
}

void Chip::run_due_cores() {
  const Cycle place = fabric_.now() % wheel_size;
  for (Core* const core : wheel_[place]) {
    if (const std::optional<Cycle> next = core->resume()) schedule(*core, *next);
  }
  wheel_[place].clear();
  wheel_filled_ &= ~(std::uint64_t{1} << place);
}

Cycle Chip::next_core_cycle() const {
  if (wheel_filled_ == 0) return Fabric::no_limit;
  const auto place = static_cast<int>(fabric_.now() % wheel_size);
  return fabric_.now() + std::countr_zero(std::rotr(wheel_filled_, place));
}

ChipResult Chip::result() const {
  ChipResult result{.threads = static_cast<int>(cores_.size())};
  for (const auto& core : cores_) core->add_counts(result);
  for (const Directory& directory : directories_) result.l2_misses += directory.misses();
  result.compute_cycles /= result.threads;
  result.memory_stall_cycles /= result.threads;
  // A thread that has ended waits for the others too.
  result.barrier_cycles = std::max(
      0.0, static_cast<double>(result.cycles) - result.compute_cycles - result.memory_stall_cycles);
  fabric_.report(result);
  return result;
}

}  // namespace fitlet::noc
