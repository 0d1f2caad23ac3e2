// The spread that `scale` follows: that of the targets which a model can learn.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

#include "fitlet/scaler.hpp"
#include "fitlet/svm.hpp"
#include "learners/common/targets.hpp"
#include "learners/svm/weighted_targets.hpp"
#include "linalg/samples.hpp"

namespace fitlet {
namespace svm {
namespace {

// The share of the weight on each side of the targets' bulk. With less, one wild target in a small
// table is part of the bulk; with more, a real second cluster of targets is taken for wild.
constexpr double tail_share = 0.05;
// A target is far this many widths of the bulk beyond it, which is 35 standard deviations of a
// normal distribution. Nearer, the long tail of prices would be cut; farther, a target just inside
// would make epsilon wider than the bulk.
constexpr double far_widths = 10;
// Up to this many different far values are slips, or marks for a missing target, wherever their
// rows lie. With a lower limit a mark could pass for real; with a higher one, a few claims could
// not.
constexpr std::size_t most_marks = 2;

// The far rows whose neighbours are looked up, and the neighbours of each. Fewer would miss a weak
// cluster; more far rows only cost time, and more neighbours would reach out of a small cluster.
constexpr std::size_t most_probes = 48;
constexpr std::size_t neighbours_each = 5;
// Neighbours are sought among about this many rows. With fewer, rarer clusters would be missed;
// with more, the search would outlast a linear fit.
constexpr std::size_t most_candidates = 1 << 16;
// Far rows cluster if they are each other's neighbours this many standard deviations more often
// than chance. With less, scattered slips would pass for real; with more, weak clusters would not.
constexpr double least_cluster_deviations = 4;

struct Bounds {
  double low;
  double high;

  [[nodiscard]] Bounds widened() const {
    return {low - far_widths * (high - low), high + far_widths * (high - low)};
  }
  [[nodiscard]] bool excludes(const Target& target) const {
    return target.value < low || target.value > high;
  }
};

// The first value of a sorted range with more than `tail` of weight up to and including it.
template <class Iterator>
double past_tail(Iterator at, double tail) {
  double passed = at->weight;
  while (passed <= tail) passed += (++at)->weight;
  return at->value;
}

// Calls visit(feature, value) for a row's cells, but perhaps not for its zeros.
void visit_cells(const Samples& x, std::size_t row, const auto& visit) {
  if (const MatrixView* const dense = x.dense()) {
    for (std::size_t j = 0; j < x.columns(); ++j) visit(j, (*dense)(row, j));
    return;
  }
  const linalg::SparseRow cells = linalg::sparse_row(*x.sparse(), row);
  for (std::size_t k = 0; k < cells.values.size(); ++k)
    visit(static_cast<std::size_t>(cells.indices[k]), cells.values[k]);
}

// Whether the features tell which rows have far targets: those rows are then each other's nearest,
// in standard deviations of each feature.
bool far_rows_cluster(const Samples& x, std::span<const Target> targets, Bounds near) {
  linalg::require_valid_samples(x, "X");
  std::vector<double> weights(x.rows());
  for (const Target& target : targets) weights[target.row] = target.weight;
  std::vector<Target> far;
  std::ranges::copy_if(targets, std::back_inserter(far),
                       [&](const Target& target) { return near.excludes(target); });
  const std::size_t probes = std::min(far.size(), most_probes);
  const std::size_t stride = 1 + targets.size() / most_candidates;
  const std::vector<double> units = Scaler::fit(x, Scaling::standard, weights).scale;
  std::vector<double> probe(x.columns());
  std::vector<std::pair<double, const Target*>> others;
  double found = 0;
  for (std::size_t i = 0; i < probes; ++i) {
    const Target& own = far[i * far.size() / probes];
    visit_cells(x, own.row, [&](std::size_t j, double value) { probe[j] = value; });
    others.clear();
    for (std::size_t k = 0; k < targets.size(); k += stride) {
      const Target& other = targets[k];
      if (other.value == own.value) continue;  // It may be a copy of the row.
      // The squared distance. For sparse rows it lacks the probe's squared length, which all share.
      double distance = 0;
      visit_cells(x, other.row, [&](std::size_t j, double value) {
        distance += std::pow((value - probe[j]) / units[j], 2) -
                    (x.dense() ? 0 : std::pow(probe[j] / units[j], 2));
      });
      others.emplace_back(distance, &other);
    }
    const std::span nearest = std::span(others).first(std::min(neighbours_each, others.size()));
    // Ties go by the rows' order, which unlike that of `targets` does not favour the far ones.
    std::ranges::partial_sort(others, others.begin() + std::ssize(nearest), {},
                              [](const auto& of) { return std::pair(of.first, of.second->row); });
    for (const auto& neighbour : nearest) found += near.excludes(*neighbour.second) ? 1 : 0;
    visit_cells(x, own.row, [&](std::size_t j, double /*value*/) { probe[j] = 0; });
  }
  const double expected = static_cast<double>(probes * neighbours_each * far.size()) /
                          static_cast<double>(targets.size());
  // Neighbours come in mutual pairs, which doubles the variance. One such pair shows nothing.
  return found > expected + std::max(2.0, least_cluster_deviations * std::sqrt(2 * expected));
}

void remove_wild(std::vector<Target>& targets, const Samples* x) {
  std::ranges::sort(targets, {}, [](const Target& t) { return std::pair(t.value, t.weight); });
  const double tail = tail_share * total_weight(targets);
  const Bounds bulk{past_tail(targets.begin(), tail), past_tail(targets.rbegin(), tail)};
  // Where the bulk is one value, as with rare claims among zeros, the others are all there is.
  if (bulk.low == bulk.high) return;
  Bounds kept = bulk.widened();
  std::set<double, std::greater<>> distances;
  for (const Target& target : targets) {
    if (kept.excludes(target))
      distances.insert(std::max(bulk.low - target.value, target.value - bulk.high));
  }
  if (x != nullptr && distances.size() > most_marks && far_rows_cluster(*x, targets, kept)) {
    // There may still be marks far beyond the real targets.
    const double reach = *std::next(distances.begin(), most_marks);
    kept = Bounds{bulk.low - reach, bulk.high + reach}.widened();
  }
  std::erase_if(targets, [&](const Target& target) { return kept.excludes(target); });
}

}  // namespace
}  // namespace svm

double target_spread(std::span<const double> y, std::span<const double> sample_weight,
                     const Samples* x) {
  learners::require_valid_targets(x != nullptr ? x->rows() : y.size(), y, sample_weight);
  std::vector<svm::Target> targets = svm::targets_of(y, sample_weight);
  if (targets.empty()) return 1;
  svm::remove_wild(targets, x);
  const double spread = svm::standard_deviation(targets);
  return spread > 0 ? spread : 1;
}

}  // namespace fitlet
