#include "model/gap_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "linalg/vectors.hpp"
#include "model/contract.hpp"
#include "model/row_sums.hpp"

namespace fitlet::model {
namespace {

/// A sum must outweigh the heaviest row and two average ones, each times this. With less, one row
/// could be nearly all of it; with more, small tables could not be refilled.
constexpr double margin = 1.1;

/// Three columns that are missing in pairs can combine to twice one row, whose square is this. It
/// is looked for in sums with this many times its weight; in smaller ones it would pin most gaps.
constexpr double twice_a_row = 4.0;
constexpr double least_weight_per_pairing = 3.0;

/// Sums whose rows differ by less than this share of their weight have the same rows. A smaller
/// share would take rounding for a row; a larger one would overlook a light row.
constexpr double rounding_of_weight = 1e-11;

/// Judges the rows that lack one feature.
///
/// Let g be their indicator. Taking other sums from theirs leaves the sum of z (g - h) over all
/// rows z, where h is a combination of those sums' indicators. The least weighted sum of squares
/// that g - h can have is therefore the fewest rows that any such difference comes down to.
class GapJudge {
 public:
  GapJudge(const GapSums& gaps, const RowSums& all, double heaviest)
      : gaps_(gaps.sums),
        all_(all),
        one_(margin * heaviest),
        few_(std::max(one_, margin * 2 * all.weight / static_cast<double>(all.rows))) {}

  [[nodiscard]] bool is_none(double weight) const {
    return weight <= rounding_of_weight * gaps_.weight;
  }
  [[nodiscard]] bool is_few(double weight) const { return !is_none(weight) && weight <= few_; }

  /// Whether there are few rows, or what other gaps' sums leave of them is few.
  [[nodiscard]] bool has_few_rows(double pivot) const {
    const double paired = std::min(twice_a_row * one_, gaps_.weight / least_weight_per_pairing);
    return gaps_.rows <= 2 || (!is_none(pivot) && pivot <= std::max(few_, paired));
  }

  /// Whether several columns each have a value in just one of the rows, which may be the same one.
  [[nodiscard]] bool has_lone_cells() const {
    return std::ranges::count_if(gaps_.missing, [&](double missing) {
             return !is_none(gaps_.weight - missing) && gaps_.weight - missing <= one_;
           }) > 1;
  }

  /// Whether the rows are nearly those of some categories of one column, or of some classes. A
  /// number may be an indicator, and so counts as a column of one category.
  [[nodiscard]] bool is_near_categories(const Schema& schema) const {
    std::size_t first = 0;
    for (const Column& column : schema.columns) {
      if (is_near(std::span(gaps_.present).subspan(first, column.width()),
                  std::span(all_.present).subspan(first, column.width()))) {
        return true;
      }
      first += column.width();
    }
    return schema.task == Task::classify && is_near(gaps_.targets, all_.targets);
  }

 private:
  /// The weights of disjoint parts, among these rows and among all. The other rows are one more.
  [[nodiscard]] bool is_near(std::span<const double> own, std::span<const double> all) const {
    double squares = 0.0;
    bool are_weights = true;
    const auto add = [&](double inside, double whole) {
      are_weights = are_weights && is_none(-inside) && is_none(inside - whole);
      if (whole > 0.0) squares += inside * (1.0 - inside / whole);
    };
    for (std::size_t k = 0; k < own.size(); ++k) add(own[k], all[k]);
    add(gaps_.weight - std::reduce(own.begin(), own.end()),
        all_.weight - std::reduce(all.begin(), all.end()));
    return are_weights && is_few(squares);
  }

  const RowSums& gaps_;
  const RowSums& all_;
  /// The most weight that may be one row, and a few.
  double one_;
  double few_;
};

}  // namespace

const OnlineRidge* online_regression(const Model& model) {
  return std::visit(
      []<class Kind>(const Kind& kind) -> const OnlineRidge* {
        if constexpr (LearnsOnline<Kind>) return &regression_of(kind);
        return nullptr;
      },
      model.learner);
}

std::optional<RowSums> sums_of_all_rows(const Model& model) {
  if (model.ledger && model.ledger->all_rows) return model.ledger->all_rows;
  const OnlineRidge* const regression = online_regression(model);
  if (regression == nullptr || !has_means(regression->options())) return std::nullopt;
  RowSums all = blank_sums(model.schema);
  all.rows = regression->rows_seen();
  all.weight = regression->weight_sum();
  const std::vector<double> features = regression->feature_means();
  for (std::size_t j = 0; j < all.present.size(); ++j) all.present[j] = all.weight * features[j];
  const std::vector<double> targets = regression->target_means();
  const std::vector<double> classes = model.classes();
  for (std::size_t o = 0; o < targets.size() && !all.targets.empty(); ++o) {
    const bool by_class = model.schema.task == Task::classify;
    all.targets[by_class ? static_cast<std::size_t>(classes[o]) : o] = all.weight * targets[o];
  }
  if (!model.ledger) return all;
  const auto take_out = [&](std::size_t feature, double fill, double weight) {
    all.present[feature] -= weight * fill;
    all.missing[feature] += weight;
  };
  for (const GapSums& gaps : model.ledger->gaps)
    take_out(gaps.feature, gaps.fill, gaps.sums.weight);
  for (const PinnedGaps& gaps : model.ledger->pinned)
    take_out(gaps.feature, gaps.fill, gaps.weight);
  return all;
}

void add_pinned(Ledger& ledger, const PinnedGaps& more) {
  const auto found = std::ranges::find(ledger.pinned, more.feature, &PinnedGaps::feature);
  if (found == ledger.pinned.end()) return ledger.pinned.push_back(more);
  found->one_fill = found->one_fill && more.one_fill && found->fill == more.fill;
  found->weight += more.weight;
  found->fill += more.weight / found->weight * (more.fill - found->fill);
}

void pin_gaps(Ledger& ledger, std::size_t place) {
  const auto gaps = ledger.gaps.begin() + static_cast<std::ptrdiff_t>(place);
  const PinnedGaps pinned{gaps->feature, gaps->fill, gaps->sums.weight};
  ledger.gaps.erase(gaps);
  add_pinned(ledger, pinned);
  if (!ledger.refillable) return;
  // For the sums of other gaps, these cells are now values like any other.
  for (GapSums& other : ledger.gaps) {
    other.sums.present[pinned.feature] +=
        std::exchange(other.sums.missing[pinned.feature], 0.0) * pinned.fill;
  }
}

void pin_telling_gaps(Ledger& ledger, const RowSums& all, const Schema& schema) {
  if (!ledger.refillable) return;
  // The heaviest go first, so that of two similar sums the one stays that moves the model more.
  std::vector<const GapSums*> order;
  order.reserve(ledger.gaps.size());
  for (const GapSums& gaps : ledger.gaps) order.push_back(&gaps);
  std::ranges::sort(order, {},
                    [](const GapSums* of) { return std::pair(-of->sums.weight, of->feature); });

  // Cholesky's factor of the kept indicators' centred products. A pivot is what is left of one
  // indicator's squares after the earlier ones.
  std::vector<const GapSums*> kept;
  std::vector<std::vector<double>> factor;
  std::vector<bool> telling(ledger.gaps.size());
  for (const GapSums* const gaps : order) {
    const auto product = [&](const GapSums& other) {
      return gaps->sums.missing[other.feature] - gaps->sums.weight * other.sums.weight / all.weight;
    };
    std::vector<double> row(kept.size());
    for (std::size_t k = 0; k < kept.size(); ++k)
      row[k] = (product(*kept[k]) - linalg::dot(row.data(), factor[k].data(), k)) / factor[k][k];
    const double pivot = product(*gaps) - linalg::dot(row.data(), row.data(), row.size());
    const GapJudge judge(*gaps, all, ledger.heaviest);
    if (!gaps->varied || judge.has_few_rows(pivot) || judge.has_lone_cells() ||
        judge.is_near_categories(schema)) {
      telling[static_cast<std::size_t>(gaps - ledger.gaps.data())] = true;
    } else if (!judge.is_none(pivot)) {
      row.push_back(std::sqrt(pivot));
      factor.push_back(std::move(row));
      kept.push_back(gaps);
    }
  }
  for (std::size_t place = telling.size(); place-- > 0;) {
    if (telling[place]) pin_gaps(ledger, place);
  }
}

}  // namespace fitlet::model
