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

/// Adds rows to a ledger, one at a time.
class Recorder {
 public:
  Recorder(Ledger& ledger, const Schema& schema) : ledger_(ledger), schema_(schema) {}

  /// `gaps` are places in the block, of which `start` is the row's first.
  void take(TalliedRow row, std::span<const std::size_t> gaps, std::size_t start) {
    if (row.weight == 0.0) return;
    if (!gaps.empty()) {
      const std::span<const double> filled = row.x;
      present_.assign(filled.begin(), filled.end());
      features_.clear();
      for (const std::size_t place : gaps) {
        features_.push_back(place - start);
        present_[place - start] = 0.0;
      }
      row.x = present_;
      row.gaps = features_;
      for (const std::size_t feature : features_)
        add_row(sums_for(feature, filled[feature]), row, schema_.task);
    }
    if (ledger_.all_rows) add_row(*ledger_.all_rows, row, schema_.task);
  }

 private:
  RowSums& sums_for(std::size_t feature, double fill) {
    const auto place = place_for(ledger_.gaps, feature);
    if (has_gaps_at(ledger_, place, feature)) return place->sums;
    const RowSums blank = ledger_.refillable ? blank_sums(schema_) : RowSums();
    return ledger_.gaps.insert(place, {feature, fill, blank})->sums;
  }

  Ledger& ledger_;
  const Schema& schema_;
  std::vector<double> present_;
  std::vector<std::size_t> features_;
};

}  // namespace

bool has_fills(const Schema& schema) {
  return std::ranges::any_of(schema.columns, [](const Column& column) {
    return column.role == ColumnRole::number && !std::isnan(column.fill);
  });
}

std::optional<Ledger> blank_ledger(const Schema& schema, const RidgeOptions& options) {
  if (options.forgetting < 1.0 || options.window > 0) return std::nullopt;
  if (schema.task == Task::classify && schema.labels.empty()) return std::nullopt;
  const bool named_outputs = schema.task == Task::multilabel && !schema.labels.empty();
  if (schema.columns.empty() && !named_outputs) return std::nullopt;
  Ledger ledger{.refillable = options.random_features == 0};
  if (!has_means(options)) ledger.all_rows = blank_sums(schema);
  return ledger;
}

std::optional<Ledger> true_ledger(const Model& model) {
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

void require_recordable(const Ledger& ledger, const Schema& schema, const Rows& rows,
                        std::size_t first, std::size_t count) {
  if (!ledger.all_rows && rows.gaps.empty()) return;
  const auto refuse = [](const std::string& what) {
    throw InvalidInput("these rows were not read by the model's present schema: " + what);
  };
  for (std::size_t row = first; schema.task == Task::classify && row < first + count; ++row) {
    if (!(rows.y(row, 0) >= 0 && rows.y(row, 0) < static_cast<double>(schema.labels.size())))
      refuse("it lacks one of their classes");
  }
  const auto* const x = std::get_if<Matrix>(&rows.x);
  const std::size_t width = schema.features;
  if (rows.gaps.empty()) return;
  if (x == nullptr || x->columns() != width || rows.gaps.back() >= x->values().size())
    return refuse("their gaps are not among its features");
  for (auto gap = std::ranges::lower_bound(rows.gaps, first * width);
       gap != rows.gaps.end() && *gap < (first + count) * width; ++gap) {
    const auto known = place_for(ledger.gaps, *gap % width);
    if (has_gaps_at(ledger, known, *gap % width) && known->fill != x->values()[*gap])
      refuse("their missing cells have another fill");
  }
}

void record(Ledger& ledger, const Schema& schema, const Rows& rows, std::size_t first,
            std::size_t count) {
  ledger.rows_seen += count;
  if (!ledger.all_rows && rows.gaps.empty()) return;
  const auto* const dense = std::get_if<Matrix>(&rows.x);
  const std::size_t width = schema.features;
  Recorder recorder(ledger, schema);
  auto gap = std::ranges::lower_bound(rows.gaps, first * width);
  Matrix unpacked(1, 0);
  for (std::size_t row = first; row < first + count; ++row) {
    const auto first_gap = gap;
    while (gap != rows.gaps.end() && *gap < (row + 1) * width) ++gap;
    if (gap == first_gap && !ledger.all_rows) continue;
    if (dense == nullptr && !schema.columns.empty())
      unpacked = linalg::dense_rows(std::get<SparseMatrix>(rows.x), row, 1);
    recorder.take({.x = dense != nullptr ? dense->row(row) : unpacked.row(0),
                   .y = rows.y.row(row),
                   .weight = rows.weights.empty() ? 1.0 : rows.weights[row]},
                  {first_gap, gap}, row * width);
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
