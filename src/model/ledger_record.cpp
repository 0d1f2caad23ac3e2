#include "model/ledger_record.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <string>

#include "linalg/rows.hpp"
#include "model/gap_sums.hpp"
#include "model/row_sums.hpp"

namespace fitlet::model {
namespace {

constexpr std::size_t pinned_fields = 4;

void write_sums(const RowSums& sums, const std::string& name, Archive& archive) {
  archive.put_integer(name + ".rows", static_cast<std::int64_t>(sums.rows));
  archive.put_number(name + ".weight", sums.weight);
  archive.put_numbers(name + ".present", sums.present);
  archive.put_numbers(name + ".missing", sums.missing);
  archive.put_numbers(name + ".targets", sums.targets);
}

RowSums read_sums(const Archive& archive, const std::string& name) {
  return {.rows = static_cast<std::uint64_t>(archive.integer(name + ".rows")),
          .weight = archive.number(name + ".weight"),
          .present = archive.numbers(name + ".present"),
          .missing = archive.numbers(name + ".missing"),
          .targets = archive.numbers(name + ".targets")};
}

std::string name_of_gaps(std::size_t feature) { return "ledger.gaps." + std::to_string(feature); }

bool has_sizes(const RowSums& sums, std::size_t features, std::size_t targets) {
  return sums.present.size() == features && sums.missing.size() == features &&
         sums.targets.size() == targets && std::isfinite(sums.weight) &&
         linalg::all_finite(sums.present) && linalg::all_finite(sums.missing) &&
         linalg::all_finite(sums.targets);
}

}  // namespace

void write_ledger(Ledger ledger, const RowSums& all, const Schema& schema, Archive& archive) {
  pin_telling_gaps(ledger, all, schema);
  archive.put_integer("ledger.rows_seen", static_cast<std::int64_t>(ledger.rows_seen));
  archive.put_integer("ledger.refillable", ledger.refillable ? 1 : 0);
  archive.put_integer("ledger.complete", ledger.complete ? 1 : 0);
  archive.put_number("ledger.heaviest", ledger.heaviest);
  std::vector<double> pinned;
  for (const PinnedGaps& gaps : ledger.pinned) {
    pinned.insert(pinned.end(), {static_cast<double>(gaps.feature), gaps.fill, gaps.weight,
                                 gaps.one_fill ? 1.0 : 0.0});
  }
  archive.put_numbers("ledger.pinned", pinned);
  if (ledger.all_rows) write_sums(*ledger.all_rows, "ledger.all_rows", archive);
  std::vector<std::int64_t> features;
  for (const GapSums& gaps : ledger.gaps) {
    features.push_back(static_cast<std::int64_t>(gaps.feature));
    archive.put_number(name_of_gaps(gaps.feature) + ".fill", gaps.fill);
    write_sums(gaps.sums, name_of_gaps(gaps.feature), archive);
  }
  archive.put_integers("ledger.gaps", std::move(features));
}

void write_ledger(const Model& model, Archive& archive) {
  if (!model.ledger) return;
  Ledger ledger = *model.ledger;
  // Sums that a Preparation has brought along stay out, where the learner has them too.
  const OnlineRidge* const regression = online_regression(model);
  if (ledger.refillable && regression != nullptr && has_means(regression->options()))
    ledger.all_rows.reset();
  if (const auto all = sums_of_all_rows(model))
    write_ledger(std::move(ledger), *all, model.schema, archive);
}

std::optional<Ledger> read_ledger(const Archive& archive) {
  if (!archive.has("ledger.rows_seen")) return std::nullopt;
  Ledger ledger{.rows_seen = static_cast<std::uint64_t>(archive.integer("ledger.rows_seen")),
                .refillable = archive.flag("ledger.refillable"),
                .complete = archive.flag("ledger.complete"),
                .heaviest = archive.number("ledger.heaviest")};
  const std::vector<double>& pinned = archive.numbers("ledger.pinned");
  for (std::size_t at = 0; at < pinned.size(); at += pinned_fields) {
    if (pinned.size() - at < pinned_fields || !(pinned[at] >= 0.0 && pinned[at] < INT_MAX))
      refuse_entry("ledger.pinned");
    ledger.pinned.push_back({static_cast<std::size_t>(pinned[at]), pinned[at + 1], pinned[at + 2],
                             pinned[at + 3] != 0.0});
  }
  if (archive.has("ledger.all_rows.rows")) ledger.all_rows = read_sums(archive, "ledger.all_rows");
  for (const std::int64_t stored : archive.integers("ledger.gaps")) {
    const auto feature = static_cast<std::size_t>(stored);
    if (!ledger.gaps.empty() && feature <= ledger.gaps.back().feature) refuse_entry("ledger.gaps");
    const std::string name = name_of_gaps(feature);
    ledger.gaps.push_back({feature, archive.number(name + ".fill"), read_sums(archive, name)});
  }
  return ledger;
}

bool suits(const Ledger& ledger, const Schema& schema) {
  const std::size_t features = schema.columns.empty() ? 0 : schema.features;
  const std::size_t targets = schema.task == Task::classify ? schema.labels.size() : schema.outputs;
  const auto fits = [&](const GapSums& gaps) {
    return gaps.feature < features && std::isfinite(gaps.fill) &&
           (ledger.refillable ? has_sizes(gaps.sums, features, targets)
                              : has_sizes(gaps.sums, 0, 0));
  };
  const auto fits_pinned = [&](const PinnedGaps& gaps) {
    return gaps.feature < features && std::isfinite(gaps.fill * gaps.weight) && gaps.weight > 0.0;
  };
  return (!ledger.all_rows || has_sizes(*ledger.all_rows, features, targets)) &&
         std::ranges::all_of(ledger.gaps, fits) && std::ranges::all_of(ledger.pinned, fits_pinned);
}

}  // namespace fitlet::model
