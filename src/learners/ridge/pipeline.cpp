#include "learners/ridge/pipeline.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "runtime/threads.hpp"

namespace fitlet::ridge {
namespace {

// Below these, blocks cost more than they save.
constexpr std::size_t least_width = 160;
constexpr std::size_t least_width_alone = 440;
constexpr std::size_t least_block = 8;

/// Splits the columns so that each member has the same time, the last with the outputs too.
std::vector<std::size_t> split_columns(std::size_t width, std::size_t outputs,
                                       std::size_t members) {
  // In the time of one element of U: a column's recurrence, and a weight's update.
  constexpr double per_column = 60;
  constexpr double per_weight = 1.5;
  const auto columns = static_cast<double>(width);
  const double work =
      columns * (columns / 2 + per_column + per_weight * static_cast<double>(outputs));
  std::vector<std::size_t> bounds;
  for (std::size_t member = 0; member < members; ++member) {
    const double before = work * static_cast<double>(member) / static_cast<double>(members);
    const double column = std::sqrt(per_column * per_column + 2 * before) - per_column;
    bounds.push_back(std::min(width, static_cast<std::size_t>(std::lround(column / 8)) * 8));
  }
  bounds.push_back(width);
  return bounds;
}

}  // namespace

Pipeline::Pipeline(Core& core, std::size_t expected_observations) : core_(core) {
  core.start_factors();
  const std::size_t width = core.arrays.width;
  if (width < least_width || expected_observations < 4 * least_block) return;

  const double work = static_cast<double>(expected_observations * width * width);
  const std::size_t members = std::min({runtime::threads_for(work, core.options.n_jobs), width / 32,
                                        expected_observations / (2 * least_block)});
  if (members == 1 && width < least_width_alone) return;

  // A block's rows and gains stay in the second-level cache, and the pipeline is mostly full.
  constexpr std::size_t cached_values = 32768;
  block_size_ = std::clamp<std::size_t>(
      std::min(cached_values / width, expected_observations / (8 * members)), least_block, 64);
  bounds_ = split_columns(width, core.outputs(), members);
  blocks_.resize(members);
  for (RowBlock& block : blocks_) {
    block.entries.reserve(block_size_);
    block.rows.resize(block_size_ * width);
    block.gains.resize(block_size_ * width);
    block.targets.resize(block_size_ * core.outputs());
  }
  settle(core.arrays);
}

double Pipeline::observe(const double* x, const double* y, const Observation& observation,
                         double* predicted) {
  if (blocks_.empty()) return core_.observe(x, y, observation, predicted);
  RowBlock& block = blocks_.front();
  const std::size_t row = block.entries.size();
  const std::size_t outputs = core_.outputs();
  std::copy_n(x, core_.features(), &block.rows[row * core_.arrays.width]);
  for (std::size_t k = 0; k < outputs; ++k) {
    block.targets[row * outputs + k] = y != nullptr ? y[k] : 0.0;
  }
  block.entries.push_back({observation, observation.variance, predicted});
  if (block.entries.size() == block_size_) step();
  return observation.variance;
}

void Pipeline::step() {
  runtime::run_team(blocks_.size(), [&](std::size_t member) {
    RowBlock& block = blocks_[member];
    if (block.entries.empty()) return;
    if (member == 0) centre_block(core_.arrays, block);
    sweep_block_columns(core_.arrays, bounds_[member], bounds_[member + 1], block);
    if (member + 1 == blocks_.size()) finish_block(core_.arrays, block);
  });
  blocks_.back().entries.clear();
  std::rotate(blocks_.begin(), blocks_.end() - 1, blocks_.end());
}

void Pipeline::finish() {
  for (std::size_t member = 0; member < blocks_.size(); ++member) step();
}

void learn_in_turn(Core& core, const Batch& batch, Matrix* predictions, double sign) {
  batch.x.require_valid();
  const std::size_t threads = runtime::available_threads(core.options.n_jobs);
  const auto learn_through = [&](auto& observer) {
    batch.visit_rows(0, threads, [&](std::size_t row, const double* x, const double* y) {
      double* const predicted = predictions != nullptr ? predictions->row(row).data() : nullptr;
      core.learn_row(observer, x, y, sign * batch.weight(row), predicted);
    });
  };
  Pipeline pipeline(core, batch.rows());
  // A block shows a steep row only when it is too late, and then the batch starts over.
  std::optional<Core> before;
  if (pipeline.has_blocks() && core.options.fit_intercept) before = core;
  core.arrays.met_steep_row = false;
  learn_through(pipeline);
  pipeline.finish();
  if (before && core.arrays.met_steep_row) {
    core = std::move(*before);
    learn_through(core);
  }
}

}  // namespace fitlet::ridge
