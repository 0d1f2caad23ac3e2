#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "data/marks.hpp"
#include "data/reshaping.hpp"
#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/text.hpp"
#include "pipeline/by_group.hpp"
#include "pipeline/ledger.hpp"
#include "pipeline/online_learner.hpp"
#include "pipeline/refill.hpp"
#include "pipeline/reshape.hpp"

namespace fitlet {
namespace {

using pipeline::grouped_in;

double rows_in(const Model& model) {
  const GroupedRidge* const grouped = grouped_in(model);
  return static_cast<double>(grouped != nullptr ? grouped->rows_seen()
                                                : pipeline::regression_of(model).rows_seen());
}

Model in_schema(Model shard, const Schema& schema, std::span<const std::size_t> features,
                std::span<const std::size_t> classes) {
  pipeline::spread_features(shard, schema, features);
  pipeline::move_classes(shard, schema.labels, classes);
  return shard;
}

/// A model may have learned as a value what only the other takes for a missing cell.
void require_marks(const Model& model, const Model& other) {
  const data::MissingMarks marks(model.schema.missing);
  for (const std::string& mark : other.schema.missing) {
    const std::string_view text = data::trimmed(mark);
    if (rows_in(model) == 0 || marks.match({text, data::number_in_any_style(text)})) continue;
    throw InvalidInput(
        fmt::format("cannot merge models of which only one reads {} as a missing cell\n"
                    "  hint: train each shard with {}",
                    data::quote(mark), data::missing_option(mark)));
  }
}

/// Merges models that have one schema. Returns whether their gaps now have one fill.
bool merge_alike(Model& ours, Model& theirs, bool same_start) {
  if (GroupedRidge* const grouped = grouped_in(ours)) {
    grouped->merge(std::get<GroupedRidge>(theirs.learner), same_start);
    return true;
  }
  std::optional<RowSums> all;
  if (ours.ledger && theirs.ledger && ours.ledger->refillable == theirs.ledger->refillable) {
    all = pipeline::sums_of_all_rows(ours);
    model::add(*all, pipeline::sums_of_all_rows(theirs).value());
  }
  // One schema has one task, and so one kind of online learner.
  pipeline::with_online_learner(ours, [&]<class Kind>(Kind& kind) {
    kind.merge(std::get<Kind>(theirs.learner), same_start);
  });
  const bool filled = pipeline::has_fills(ours.schema);
  if (!all) {
    ours.ledger.reset();
    return !filled;
  }
  const std::array ledgers{&*ours.ledger, &*theirs.ledger};
  const std::vector<double> fills = pipeline::means_of_present(*all);
  // Gaps that cannot move are pinned, which leaves none to fail a second time.
  while (filled && all->weight > 0.0 && !pipeline::move_gaps(ours, ledgers, fills)) {
    for (Ledger* const ledger : ledgers) {
      while (!ledger->gaps.empty()) model::pin_gaps(*ledger, ledger->gaps.size() - 1);
    }
  }
  pipeline::add(*ours.ledger, *theirs.ledger);
  return ours.ledger->complete && ours.ledger->pinned.empty();
}

}  // namespace

bool merge(Model& model, const Model& other, bool same_start) {
  if ((grouped_in(model) == nullptr) != (grouped_in(other) == nullptr))
    throw InvalidInput("cannot merge a grouped model with one that has no groups");
  require_marks(model, other);
  require_marks(other, model);
  const double their_rows = rows_in(other);
  const double all_rows = their_rows + rows_in(model);
  const data::UnitedSchema united =
      data::unite(model.schema, other.schema, their_rows / std::max(all_rows, 1.0));
  std::vector<std::size_t> our_classes(model.schema.labels.size());
  std::iota(our_classes.begin(), our_classes.end(), 0);
  const std::vector<std::size_t> their_classes(united.second_classes.begin(),
                                               united.second_classes.end());
  Model ours = in_schema(model, united.schema, united.first_places, our_classes);
  Model theirs = in_schema(other, united.schema, united.second_places, their_classes);
  const bool exact = merge_alike(ours, theirs, same_start);
  model = std::move(ours);
  return exact;
}

MergedModel merge_files(std::span<const std::filesystem::path> paths, bool same_start) {
  if (paths.size() < 2) throw InvalidOption("merge needs two models or more");
  MergedModel merged{Model::load(paths.front())};
  for (std::size_t next = 1; next < paths.size(); ++next) {
    const Model other = Model::load(paths[next]);
    try {
      if (merge(merged.model, other, same_start)) continue;
    } catch (const InvalidInput& error) {
      throw InvalidInput(fmt::format("{}{} and {}: {}", paths.front().string(),
                                     next > 1 ? " to " + paths[next - 1].string() : "",
                                     paths[next].string(), error.what()));
    }
    merged.warning =
        "missing cells whose sums were not kept, such as those of a few rows, keep the fill of "
        "their own shard, so the model may differ a little from one fit";
  }
  return merged;
}

}  // namespace fitlet
