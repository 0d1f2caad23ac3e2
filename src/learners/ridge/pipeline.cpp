#include "learners/ridge/pipeline.hpp"

#include <algorithm>
#include <cmath>

#include "learners/ridge/atomic_change.hpp"
#include "learners/ridge/null_vectors.hpp"
#include "learners/ridge/wild_cells.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {
namespace {

// Below these, blocks cost more than they save.
constexpr std::size_t least_width = 160;
constexpr std::size_t least_width_alone = 440;
constexpr std::size_t least_block = 8;
constexpr std::size_t least_columns_per_member = 32;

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
  team_ = runtime::Context(core.options.n_jobs)
              .for_work(work)
              .at_most(std::min(width / least_columns_per_member,
                                expected_observations / (2 * least_block)));
  const std::size_t members = team_.threads();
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
}

double Pipeline::observe(const double* x, const double* y, const Observation& observation,
                         double* predicted) {
  if (blocks_.empty()) return core_.observe(x, y, observation, predicted);
  // The state lags behind the blocks, when it knows less and so asks for care more often.
  if (would_need_care(core_.arrays, x, observation)) {
    finish();
    return core_.observe(x, y, observation, predicted);
  }
  busy_ = true;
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
  settle(core_.arrays);
  runtime::run_team(team_, [&](std::size_t member) {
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
  for (std::size_t member = 0; busy_ && member < blocks_.size(); ++member) step();
  busy_ = false;
}

double row_by_row_work(const Core& core, std::size_t rows) {
  const auto n = static_cast<double>(core.features());
  const auto l = static_cast<double>(core.outputs());
  // Measured: the sweep over U, its recurrence, the weights' update, and the call.
  return static_cast<double>(rows) * (2.0 * n * n + 150.0 * n + 6.0 * n * l + 1000.0);
}

namespace {

/// `sign` is -1 to take the rows out.
void take_in_turn(Core& core, const Batch& batch, double sign, Matrix* predictions) {
  const runtime::Context context(core.options.n_jobs);
  Pipeline pipeline(core, batch.rows());
  const bool polls_each_row = core.features() >= least_width;
  batch.visit_rows(0, context, [&](std::size_t row, const double* x, const double* y) {
    if (polls_each_row) context.poll();
    double* const predicted = predictions != nullptr ? predictions->row(row).data() : nullptr;
    core.learn_row(pipeline, x, y, sign * batch.weight(row), predicted);
  });
  pipeline.finish();
  if (batch.rows() > core.features()) project_out_null_vectors(core);
  core.report.route = RidgeRoute::row_by_row;
}

}  // namespace

void learn_in_turn(Core& core, const Batch& batch, Matrix* predictions) {
  require_learnable(core, batch, core.rows_seen);
  // Fewer rows than a block take no longer than a copy of the model.
  const bool takes_long =
      batch.rows() > least_block && row_by_row_work(core, batch.rows()) > most_uninterrupted_work;
  change_atomically(core, takes_long, [&] { take_in_turn(core, batch, 1.0, predictions); });
}

void remove_in_turn(Core& core, const Batch& batch) {
  batch.x.require_valid();
  take_in_turn(core, batch, -1.0, nullptr);
}

}  // namespace fitlet::ridge
