#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "model/metadata_keys.hpp"
#include "pipeline/emptied.hpp"
#include "pipeline/ledger.hpp"
#include "pipeline/online_learner.hpp"
#include "pipeline/refill.hpp"
#include "pipeline/shard_names.hpp"

namespace fitlet {
namespace {

using pipeline::refuse_unlearning;

/// The values in a block of rows. Fewer would pay more often for the learner's checks, which take
/// O(n^2) a block; more would only take memory.
constexpr std::size_t values_in_a_block = std::size_t{1} << 21U;

constexpr std::string_view why_not_refillable =
    "a model with random features or class weights cannot refill them";

/// Whether the schema has anything that came from the rows, and only a ledger can put right.
bool needs_ledger(const Schema& schema) {
  const auto is_category = [](const Column& column) { return !column.categories.empty(); };
  return pipeline::has_fills(schema) || std::ranges::any_of(schema.columns, is_category) ||
         (schema.task == Task::multilabel && !schema.labels.empty());
}

/// Takes rows out of a copy of a model. The schema stays as it is until the last of them.
class Unlearning {
 public:
  explicit Unlearning(const Model& model) : before_(model), model_(model) {
    require_online(model);
    model_.ledger = pipeline::true_ledger(model);
  }

  void take(const Rows& rows) {
    if (model_.ledger)
      pipeline::require_recordable(*model_.ledger, model_.schema, pipeline::RowRun(rows));
    pipeline::release_shard(model_, rows);
    pipeline::with_online_learner(model_, [&](auto& kind) {
      kind.unlearn(rows.x, pipeline::targets_for(kind, rows.y), rows.weights);
    });
    if (!model_.ledger && !needs_ledger(model_.schema)) return;
    if (!model_.ledger || (!model_.ledger->complete && !rows.gaps.empty())) {
      refuse_unlearning(
          "the model has no record of which cells were missing and how they were filled (fitlet "
          "0.1.0 kept none)");
    }
    Ledger less = pipeline::blank_ledger(model_).value();
    pipeline::record(less, model_.schema, pipeline::RowRun(rows));
    if (!pipeline::subtract(*model_.ledger, less)) {
      require_none_pinned();
      refuse_unlearning(
          "they have missing cells where the rows that the model has learned had none");
    }
    if (!less.refillable) require_digits_left(*less.all_rows);
  }

  [[nodiscard]] bool may_have_unrecorded_gaps() const {
    return model_.ledger && !model_.ledger->complete;
  }

  Model finish() && {
    require_none_pinned();
    pipeline::drop_emptied(model_, before_);
    refill_gaps();
    for (Column& column : model_.schema.columns) {
      if (column.role != ColumnRole::number) column.fill = 0.0;
    }
    model_.metadata.erase(model::fitted_in_python_key);
    return std::move(model_);
  }

 private:
  /// Their fill is a mean that the removed rows had a share in.
  void require_none_pinned() const {
    if (!model_.ledger || model_.ledger->pinned.empty()) return;
    refuse_unlearning(
        fmt::format("the missing cells of \"{}\" cannot take the mean of the other rows, since {}",
                    model_.schema.feature_names()[model_.ledger->pinned.front().feature],
                    model_.ledger->refillable ? pipeline::why_pinned : why_not_refillable));
  }

  /// The learner cannot see that a wild cell has swamped a sum: random features are bounded, and a
  /// class may be light.
  void require_digits_left(const RowSums& less) const {
    // Leaves about nine digits of a fill.
    constexpr double most_amplification = 1e7;
    const std::vector<double>& left = model_.ledger->all_rows->present;
    for (std::size_t j = 0; j < left.size() && pipeline::has_fills(model_.schema); ++j) {
      if (std::fabs(less.present[j]) > most_amplification * std::max(1.0, std::fabs(left[j])))
        refuse_unlearning(
            "they outweigh the rest so far that too few digits of a fill would be left");
    }
  }

  void refill_gaps() {
    if (!pipeline::has_fills(model_.schema)) return;
    Ledger* const ledger = &model_.ledger.value();
    const RowSums all = pipeline::sums_of_all_rows(model_).value();
    if (pipeline::move_gaps(model_, {&ledger, 1}, pipeline::means_of_present(all))) return;
    refuse_unlearning(
        ledger->refillable
            ? "too few digits would be left once the other rows' missing cells had "
              "their new fill"
            : fmt::format("other rows have missing cells, and {}", why_not_refillable));
  }

  const Model& before_;
  Model model_;
};

}  // namespace

void unlearn(Model& model, const Rows& rows) {
  Unlearning unlearning(model);
  if (rows.size() == 0) return;
  unlearning.take(rows);
  model = std::move(unlearning).finish();
}

DataSummary unlearn(Model& model, const DataInput& input, const DataOptions& options) {
  Unlearning unlearning(model);
  DataReader reader = weighted_reader(model, input, Reading::labelled, options);
  const std::size_t block = 1 + values_in_a_block / (model.schema.features + model.schema.outputs);
  for (Rows rows; reader.read(rows, block);) {
    // A selection drops categories that the model did learn.
    if (const std::string unseen = reader.summary().first_dropped;
        !unseen.empty() && !model.schema.narrowed) {
      throw InvalidInput(unseen +
                         ", so it cannot unlearn this row\n"
                         "  hint: if it learned the row without that value, leave the value out");
    }
    unlearning.take(rows);
  }
  if (reader.summary().rows == 0) throw InvalidInput(input.name() + ": no row has a target");
  DataSummary summary = reader.summary();
  if (unlearning.may_have_unrecorded_gaps()) {
    summary.warnings.emplace_back(
        "the model has no record of missing cells (fitlet 0.1.0 kept none); if its other rows had "
        "any, those keep their earlier fill");
  }
  model = std::move(unlearning).finish();
  return summary;
}

}  // namespace fitlet
