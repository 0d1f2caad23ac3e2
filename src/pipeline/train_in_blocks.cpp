#include <limits>

#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "pipeline/by_group.hpp"
#include "pipeline/refill.hpp"
#include "pipeline/shard_names.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet {
namespace {

/// The fewest values in a block. With far fewer, narrow rows spend their time handing blocks from
/// the reader's threads to the learner's; with more, a block leaves the cache before it is learned.
constexpr std::size_t least_block_values = std::size_t{1} << 19U;

/// Feeds a ridge model the blocks of a file.
class BlockLearner {
 public:
  BlockLearner(Model model, bool blank, bool curve) : result_{{}, std::move(model)}, blank_(blank) {
    if (curve) result_.curve.emplace(result_.model.schema);
  }

  [[nodiscard]] Model& model() { return result_.model; }

  [[nodiscard]] std::size_t block_rows() const {
    const Schema& schema = result_.model.schema;
    const RidgeOptions& options = ridge_options_of(result_.model);
    const std::size_t n = options.random_features != 0 ? options.random_features : schema.features;
    const bool one_fit =
        blank_ && !result_.curve && options.forgetting == 1.0 && !options.has_window();
    // Sparse rows this wide are much smaller than the covariance, and are fitted without it.
    if (one_fit && schema.first_index && options.random_features == 0 &&
        n > OnlineRidge::most_features_to_go_on) {
      return std::numeric_limits<std::size_t>::max();
    }
    const std::size_t row_values = schema.features + schema.outputs;
    // A file with fewer rows than features must arrive as one block, to be fitted in the dual.
    return std::max({least_block_values / row_values, ridge_block_rows(n, row_values),
                     std::min(n, schema.features)});
  }

  void take(const Rows& rows) {
    if (result_.curve) {
      result_.curve->add(prequential(model(), rows), rows.y);
    } else if (blank_ && rows.size() < block_rows()) {
      fit(model(), rows);  // These are all the rows.
    } else {
      partial_fit(model(), rows);
    }
    blank_ = false;
  }

  [[nodiscard]] Training finish(DataSummary summary) {
    result_.summary = std::move(summary);
    if (const GroupedRidge* const grouped = pipeline::grouped_in(model())) {
      if (std::string warning = pipeline::lookalike_keys(*grouped); !warning.empty())
        result_.warnings.push_back(std::move(warning));
    }
    if (result_.curve) result_.curve->tally().add_facts("prequential", result_.facts);
    return std::move(result_);
  }

 private:
  Training result_;
  bool blank_;
};

}  // namespace

Training pipeline::train_in_blocks(const DataInput& input, const RidgeRecipe& learner,
                                   const DataOptions& options) {
  std::optional<BlockLearner> blocks;
  const auto start = [&](const Schema& schema) {
    blocks.reset();  // Frees the covariance of a first guess before the next is made.
    return blocks
        .emplace(blank_ridge(schema, learner.options, {}, learner.adaptive_std), true,
                 learner.curve)
        .block_rows();
  };
  RowSink sink{start, [&](Rows& rows) { blocks->take(rows); }};
  // A curve needs each row's prediction from the right fills.
  if (can_refill(learner.options) && !learner.curve) {
    sink.refill = [&](const Schema& schema) { return take_fills(blocks->model(), schema); };
  }
  // Groups learn nothing from a fill.
  if (!options.group.empty() && !learner.curve) sink.refill = [](const Schema&) { return true; };
  Dataset data = scan_training_data(input, options, sink);
  blocks->model().schema = std::move(data.schema);
  return blocks->finish(std::move(data.summary));
}

Training resume(Model model, const DataInput& input, const DataOptions& options, bool curve) {
  if (std::holds_alternative<CompactSvm>(model.learner) && !curve) {
    return pipeline::adapt(std::move(model), input, options);
  }
  require_online(model);
  BlockLearner blocks(std::move(model), false, curve);
  DataReader reader = learning_reader(blocks.model(), input, Reading::labelled, options);
  Lineage start;
  bool repeats = false;
  for (Rows rows; reader.read(rows, blocks.block_rows());) {
    grow(blocks.model(), reader.schema());
    // A program may well pass over a table in its memory several times.
    if (input.table() == nullptr)
      repeats = repeats || pipeline::starts_again(blocks.model(), pipeline::RowRun(rows), start);
    blocks.take(rows);
  }
  if (reader.summary().rows == 0) {
    throw InvalidInput(input.name() + ": no row has a target to learn");
  }
  const std::string warning = refill(blocks.model());
  remember_columns(blocks.model(), options);
  Training result = blocks.finish(reader.summary());
  if (repeats) result.warnings.emplace_back(pipeline::repeated_start);
  if (!warning.empty()) result.warnings.push_back(warning);
  return result;
}

}  // namespace fitlet
