#include "pipeline/ledger.hpp"

#include <algorithm>
#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "linalg/dense.hpp"
#include "pipeline/online_learner.hpp"

namespace fitlet::pipeline {
namespace {

using model::blank_sums;
using model::rearrange;
using model::TalliedRow;

double three_bits_above(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::ceil(8 * fraction) / 8, exponent);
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
                          ledger.refillable ? blank_sums(schema) : RowSums(), false};
      known = &*ledger.gaps.insert(place_for(ledger.gaps, feature), first);
    }
    const RowSums before = known->varied ? RowSums() : known->sums;
    model::add_row(known->sums, row, schema.task);
    known->varied = known->varied || !ledger.refillable || model::means_differ(before, known->sums);
  }
  if (ledger.all_rows) model::add_row(*ledger.all_rows, row, schema.task);
}

}  // namespace

bool has_fills(const Schema& schema) {
  return std::ranges::any_of(schema.columns, [](const Column& column) {
    return column.role == ColumnRole::number && !std::isnan(column.fill);
  });
}

std::optional<Ledger> blank_ledger(const Model& model) {
  const Schema& schema = model.schema;
  const RidgeOptions& options = ridge_options_of(model);
  if (options.forgetting < 1.0 || options.has_window() || options.huber != 0.0) return std::nullopt;
  if (schema.task == Task::classify && schema.labels.empty()) return std::nullopt;
  const bool named_outputs = schema.task == Task::multilabel && !schema.labels.empty();
  if (schema.columns.empty() && !named_outputs) return std::nullopt;
  // Fills are means by the rows' own weights, and the learner's means have the classes' too.
  Ledger ledger{.refillable = options.random_features == 0 && !weighs_classes(model)};
  if (!ledger.refillable || !model::has_means(options)) ledger.all_rows = blank_sums(schema);
  return ledger;
}

std::optional<Ledger> true_ledger(const Model& model) {
  const OnlineRidge& regression = regression_of(model);
  std::optional<Ledger> blank = blank_ledger(model);
  if (!blank || regression.rows_seen() == 0) return blank;
  if (std::optional<Ledger> kept = model.ledger;
      kept && kept->rows_seen == regression.rows_seen() && kept->refillable == blank->refillable &&
      (kept->all_rows || !blank->all_rows)) {
    if (!blank->all_rows) kept->all_rows.reset();
    return kept;
  }
  if (blank->all_rows) return std::nullopt;
  blank->complete = !has_fills(model.schema);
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
  if (rows.weights.empty()) ledger.heaviest = std::max(ledger.heaviest, 1.0);
  for (std::size_t row = run.first; row < std::min(run.end, rows.weights.size()); ++row)
    if (rows.weights[row] > ledger.heaviest) ledger.heaviest = three_bits_above(rows.weights[row]);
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
      model::add_row(*ledger.all_rows, tallied, schema.task);
    } else {
      record_row(ledger, schema, tallied, {first_gap, gap}, row * width);
    }
  }
}

void add(Ledger& ledger, const Ledger& more) {
  ledger.rows_seen += more.rows_seen;
  ledger.complete = ledger.complete && more.complete;
  ledger.heaviest = std::max(ledger.heaviest, more.heaviest);
  for (const PinnedGaps& gaps : more.pinned) model::add_pinned(ledger, gaps);
  if (ledger.all_rows) model::add(*ledger.all_rows, more.all_rows.value());
  for (const GapSums& gaps : more.gaps) {
    const auto place = place_for(ledger.gaps, gaps.feature);
    if (has_gaps_at(ledger, place, gaps.feature)) {
      place->varied = place->varied || gaps.varied || model::means_differ(place->sums, gaps.sums);
      model::add(place->sums, gaps.sums);
    } else {
      ledger.gaps.insert(place, gaps);
    }
  }
}

bool subtract(Ledger& ledger, Ledger less) {
  // Where all of a feature's gaps are pinned, at the fill that these rows have, they are among
  // them.
  for (PinnedGaps& pinned : ledger.pinned) {
    const auto place = place_for(less.gaps, pinned.feature);
    if (has_gaps_at(less, place, pinned.feature) && pinned.one_fill && pinned.fill == place->fill &&
        !has_gaps_at(ledger, place_for(ledger.gaps, pinned.feature), pinned.feature)) {
      pinned.weight = model::difference(pinned.weight, place->sums.weight);
      if (pinned.weight < 0.0) return false;
      model::pin_gaps(less, static_cast<std::size_t>(place - less.gaps.begin()));
    }
  }
  std::erase_if(ledger.pinned, [](const PinnedGaps& gaps) { return gaps.weight == 0.0; });
  ledger.rows_seen -= less.rows_seen;
  if (ledger.all_rows) model::subtract(*ledger.all_rows, less.all_rows.value());
  for (const GapSums& gaps : less.gaps) {
    const auto place = place_for(ledger.gaps, gaps.feature);
    if (!has_gaps_at(ledger, place, gaps.feature) || place->sums.rows < gaps.sums.rows)
      return false;
    model::subtract(place->sums, gaps.sums);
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
  const auto move = [&](auto& list) {
    for (auto& gaps : list) gaps.feature = places[gaps.feature];
    std::erase_if(list, [](const auto& gaps) { return gaps.feature == dropped; });
  };
  move(ledger.gaps);
  move(ledger.pinned);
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
  if (all.weight <= 0.0) return;
  const RowSums sums = ledger.refillable ? all : RowSums{.rows = all.rows, .weight = all.weight};
  ledger.gaps.insert(place_for(ledger.gaps, feature), {feature, fill, sums});
}

}  // namespace fitlet::pipeline
