#include "pipeline/ledger.hpp"

#include <algorithm>
#include <cmath>

#include "fitlet/error.hpp"
#include "linalg/dense.hpp"
#include "pipeline/online_learner.hpp"

namespace fitlet::pipeline {
namespace {

bool has_means(const RidgeOptions& options) {
  return options.fit_intercept && options.random_features == 0;
}

auto place_for(auto& gaps, std::size_t feature) {
  return std::ranges::lower_bound(gaps, feature, {}, &GapSums::feature);
}

bool has_gaps_at(const Ledger& ledger, auto place, std::size_t feature) {
  return place != ledger.gaps.end() && place->feature == feature;
}

void for_all_sums(Ledger& ledger, const auto& change) {
  if (ledger.all_rows) change(*ledger.all_rows);
  for (GapSums& gaps : ledger.gaps) {
    if (ledger.refillable) change(gaps.sums);
  }
}

/// What recording a row needs. Each thread keeps one, so that a stream's rows allocate nothing.
struct Scratch {
  /// The row with zeros in its gaps, and their features.
  std::vector<double> present;
  std::vector<std::size_t> features;
  /// Where in Ledger::gaps each feature was last found, which spares a search for every gap.
  std::vector<std::size_t> last_found;

  static Scratch& for_width(std::size_t features) {
    thread_local Scratch scratch;
    scratch.present.resize(features);
    scratch.last_found.resize(features);
    return scratch;
  }

  /// Null if the ledger has no gaps in that feature.
  auto* find(auto& ledger, std::size_t feature) {
    std::size_t& at = last_found[feature];
    const auto is_there = [&] {
      return at < ledger.gaps.size() && ledger.gaps[at].feature == feature;
    };
    if (!is_there())
      at = static_cast<std::size_t>(place_for(ledger.gaps, feature) - ledger.gaps.begin());
    return is_there() ? &ledger.gaps[at] : nullptr;
  }
};

/// `gaps` are places in the block, of which `start` is the row's first.
void record_row(Ledger& ledger, const Schema& schema, TalliedRow row,
                std::span<const std::size_t> gaps, std::size_t start) {
  Scratch& scratch = Scratch::for_width(row.x.size());
  const std::span<const double> filled = row.x;
  std::ranges::copy(filled, scratch.present.begin());
  scratch.features.clear();
  for (const std::size_t place : gaps) {
    scratch.features.push_back(place - start);
    scratch.present[place - start] = 0.0;
  }
  row.x = scratch.present;
  row.gaps = scratch.features;
  for (const std::size_t feature : scratch.features) {
    GapSums* known = scratch.find(ledger, feature);
    if (known == nullptr) {
      const GapSums first{feature, filled[feature],
                          ledger.refillable ? blank_sums(schema) : RowSums()};
      known = &*ledger.gaps.insert(place_for(ledger.gaps, feature), first);
    }
    add_row(known->sums, row, schema.task);
  }
  if (ledger.all_rows) add_row(*ledger.all_rows, row, schema.task);
}

}  // namespace

bool has_fills(const Schema& schema) {
  return std::ranges::any_of(schema.columns, [](const Column& column) {
    return column.role == ColumnRole::number && !std::isnan(column.fill);
  });
}

std::optional<Ledger> blank_ledger(const Schema& schema, const RidgeOptions& options) {
  if (options.forgetting < 1.0 || options.has_window() || options.huber != 0.0) return std::nullopt;
  if (schema.task == Task::classify && schema.labels.empty()) return std::nullopt;
  const bool named_outputs = schema.task == Task::multilabel && !schema.labels.empty();
  if (schema.columns.empty() && !named_outputs) return std::nullopt;
  Ledger ledger{.refillable = options.random_features == 0};
  if (!has_means(options)) ledger.all_rows = blank_sums(schema);
  return ledger;
}

std::optional<Ledger> true_ledger(const Model& model) {
  if (weighs_classes(model)) return std::nullopt;
  const OnlineRidge& regression = regression_of(model);
  std::optional<Ledger> blank = blank_ledger(model.schema, regression.options());
  if (!blank || regression.rows_seen() == 0) return blank;
  if (const std::optional<Ledger>& kept = model.ledger;
      kept && kept->rows_seen == regression.rows_seen() && kept->refillable == blank->refillable &&
      kept->all_rows.has_value() == blank->all_rows.has_value()) {
    return kept;
  }
  if (has_fills(model.schema) || blank->all_rows) return std::nullopt;
  blank->rows_seen = regression.rows_seen();
  return blank;
}

RowRun::RowRun(const Rows& all, std::size_t row, std::size_t width)
    : rows(all), first(row), end(row + 1) {
  const auto first_gap = std::ranges::lower_bound(all.gaps, row * width);
  gaps = {first_gap, std::find_if(first_gap, all.gaps.end(),
                                  [&](std::size_t gap) { return gap >= end * width; })};
}

void require_recordable(const Ledger& ledger, const Schema& schema, const RowRun& run) {
  const Rows& rows = run.rows;
  if (!ledger.all_rows && run.gaps.empty()) return;
  const auto refuse = [](const std::string& what) {
    throw InvalidInput("these rows were not read by the model's present schema: " + what);
  };
  for (std::size_t row = run.first; schema.task == Task::classify && row < run.end; ++row) {
    if (!(rows.y(row, 0) >= 0 && rows.y(row, 0) < static_cast<double>(schema.labels.size())))
      refuse("it lacks one of their classes");
  }
  const auto* const x = std::get_if<Matrix>(&rows.x);
  const std::size_t width = schema.features;
  if (run.gaps.empty()) return;
  if (x == nullptr || x->columns() != width || run.gaps.back() >= x->values().size())
    return refuse("their gaps are not among its features");
  Scratch& scratch = Scratch::for_width(width);
  for (const std::size_t gap : run.gaps) {
    const GapSums* const known = scratch.find(ledger, gap % width);
    if (known != nullptr && known->fill != x->values()[gap])
      refuse("their missing cells have another fill");
  }
}

void record(Ledger& ledger, const Schema& schema, const RowRun& run) {
  const Rows& rows = run.rows;
  ledger.rows_seen += run.end - run.first;
  if (!ledger.all_rows && run.gaps.empty()) return;
  const auto* const dense = std::get_if<Matrix>(&rows.x);
  const std::size_t width = schema.features;
  auto gap = run.gaps.begin();
  Matrix unpacked(1, 0);
  for (std::size_t row = run.first; row < run.end; ++row) {
    const auto first_gap = gap;
    while (gap != run.gaps.end() && *gap < (row + 1) * width) ++gap;
    const double weight = rows.weights.empty() ? 1.0 : rows.weights[row];
    if (weight == 0.0 || (gap == first_gap && !ledger.all_rows)) continue;
    if (dense == nullptr && !schema.columns.empty())
      unpacked = linalg::dense_rows(std::get<SparseMatrix>(rows.x), row, 1);
    const TalliedRow tallied{.x = dense != nullptr ? dense->row(row) : unpacked.row(0),
                             .y = rows.y.row(row),
                             .weight = weight};
    if (gap == first_gap) {
      add_row(*ledger.all_rows, tallied, schema.task);
    } else {
      record_row(ledger, schema, tallied, {first_gap, gap}, row * width);
    }
  }
}

void add(Ledger& ledger, const Ledger& more) {
  ledger.rows_seen += more.rows_seen;
  if (ledger.all_rows) add(*ledger.all_rows, more.all_rows.value());
  for (const GapSums& gaps : more.gaps) {
    const auto place = place_for(ledger.gaps, gaps.feature);
    if (has_gaps_at(ledger, place, gaps.feature)) {
      add(place->sums, gaps.sums);
    } else {
      ledger.gaps.insert(place, gaps);
    }
  }
}

bool subtract(Ledger& ledger, const Ledger& less) {
  ledger.rows_seen -= less.rows_seen;
  if (ledger.all_rows) subtract(*ledger.all_rows, less.all_rows.value());
  for (const GapSums& gaps : less.gaps) {
    const auto place = place_for(ledger.gaps, gaps.feature);
    if (!has_gaps_at(ledger, place, gaps.feature) || place->sums.rows < gaps.sums.rows)
      return false;
    subtract(place->sums, gaps.sums);
    if (place->sums.weight < 0.0) return false;
    if (place->sums.weight == 0.0) ledger.gaps.erase(place);
  }
  return true;
}

void move_features(Ledger& ledger, std::size_t features, std::span<const std::size_t> places) {
  for_all_sums(ledger, [&](RowSums& sums) {
    if (sums.present.empty()) return;
    rearrange(sums.present, features, places);
    rearrange(sums.missing, features, places);
  });
  for (GapSums& gaps : ledger.gaps) gaps.feature = places[gaps.feature];
  std::erase_if(ledger.gaps, [](const GapSums& gaps) { return gaps.feature == dropped; });
  std::ranges::sort(ledger.gaps, {}, &GapSums::feature);
}

void move_targets(Ledger& ledger, std::size_t targets, std::span<const std::size_t> places) {
  for_all_sums(ledger, [&](RowSums& sums) { rearrange(sums.targets, targets, places); });
}

void record_absence(Ledger& ledger, RowSums& all, std::size_t feature, double fill) {
  const auto mark = [&](RowSums& sums) {
    sums.present[feature] = 0.0;
    sums.missing[feature] = sums.weight;
  };
  mark(all);
  for_all_sums(ledger, mark);
  if (all.weight > 0.0) ledger.gaps.insert(place_for(ledger.gaps, feature), {feature, fill, all});
}

std::optional<RowSums> sums_of_all_rows(const Model& model) {
  if (model.ledger && model.ledger->all_rows) return model.ledger->all_rows;
  const OnlineRidge& regression = regression_of(model);
  if (!has_means(regression.options())) return std::nullopt;
  const RidgeState state = regression.state();
  const auto total = [&](std::size_t at) {
    return state.weight_sum * (state.means(0, at) + state.means(1, at));
  };
  RowSums all = blank_sums(model.schema);
  all.rows = state.rows_seen;
  all.weight = state.weight_sum;
  for (std::size_t feature = 0; feature < all.present.size(); ++feature)
    all.present[feature] = total(feature);
  const std::vector<std::size_t> places = targets_of_outputs(model);
  for (std::size_t output = 0; output < places.size() && !all.targets.empty(); ++output)
    all.targets[places[output]] = total(model.schema.features + output);
  if (!model.ledger) return all;
  for (const GapSums& gaps : model.ledger->gaps) {
    all.present[gaps.feature] -= gaps.sums.weight * gaps.fill;
    all.missing[gaps.feature] = gaps.sums.weight;
  }
  return all;
}

}  // namespace fitlet::pipeline
