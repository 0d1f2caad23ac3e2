#include "model/revealed_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "model/contract.hpp"
#include "model/records.hpp"

namespace fitlet::model {
namespace {

/// Midway between one row and two. With less, a row of more than average weight would be missed.
constexpr double most_rows_of_a_lone_column = 1.5;
/// With less, rounding hides that two moments agree; with more, others agree by chance.
constexpr double moment_tolerance = 1e-9;

/// A spread is the root of a rounded sum. With more, readings near a large level would pass for
/// one.
constexpr double rounding_in_a_spread = 1e-6;

bool agree(double a, double b) { return std::fabs(a - b) < moment_tolerance * b; }

/// Under forgetting, the latest row is one in as many as are remembered.
double remembered_rows(const OnlineRidge& ridge) {
  const auto seen = static_cast<double>(ridge.rows_seen());
  const double kept = ridge.options().forgetting;
  return kept < 1 ? (1 - std::pow(kept, seen)) / (1 - kept) : seen;
}

/// Whether one row may have this share of the weight, or all the rest of it.
bool is_one_row(double share, double most_share) {
  const double rarer = std::min(share, 1 - share);
  return rarer > moment_tolerance * most_share && rarer < most_share;
}

/// Where all n values but one are equal, they lie spread / sqrt(n - 1) from the mean. That shows if
/// they are a whole number, such as the 0 of a sparse feature or the usual one of two codes.
bool has_lone_value(double mean, double spread, double rows) {
  const double step = spread / std::sqrt(rows - 1);
  if (agree(std::fabs(mean), step)) return true;
  // Beyond this, rounding leaves too few digits of the fraction.
  constexpr double largest_code = 1e4;
  return std::ranges::any_of(std::array{mean - step, mean + step}, [&](double common) {
    return std::fabs(common) < largest_code &&
           std::fabs(common - std::round(common)) < moment_tolerance * std::min(step, 1.0);
  });
}

/// Whether only one row has any weight, or all are the same.
bool are_alike(const std::vector<double>& spreads, const std::vector<double>& means) {
  return std::ranges::equal(spreads, means, [](double spread, double mean) {
    return spread <= rounding_in_a_spread * std::fabs(mean);
  });
}

/// Whether the rows of a ridge without an intercept, which are kernel values, all point one way.
/// Then X'X is u u', where u has the lengths of the columns, and only then is the leverage of u as
/// low as |u|^2 / (|u|^2 + alpha).
bool has_one_direction(const OnlineRidge& ridge) {
  // With less, rounding would hide one row; with more, a dense cloud of rows would pass for one.
  constexpr double tolerance = 1e-6;
  std::vector<double> u = ridge.feature_spreads();
  for (double& length : u) length *= std::sqrt(ridge.weight_sum());
  const double square = std::inner_product(u.begin(), u.end(), u.begin(), 0.0);
  if (square == 0) return true;
  const double least = square / (square + ridge.options().alpha);
  return ridge.leverage(MatrixView(u.data(), 1, u.size()))[0] < (1 + tolerance) * least;
}

std::vector<bool> are_categories(const Schema& schema) {
  std::vector<bool> found;
  for (const Column& column : schema.columns)
    found.insert(found.end(), column.width(), column.role == ColumnRole::category);
  found.resize(schema.features);
  return found;
}

/// `heaviest` is the most that a row weighs, or 0 if that is not known.
bool has_lone_feature(const OnlineRidge& ridge, const Model& model, double heaviest) {
  if (ridge.options().random_features != 0 || ridge.rows_seen() == 0) return false;
  if (ridge.rows_seen() <= most_revealed_rows) return true;
  const double most_share = std::max(most_rows_of_a_lone_column / remembered_rows(ridge),
                                     (1 + moment_tolerance) * heaviest / ridge.weight_sum());
  const std::vector<double> means = ridge.feature_means();
  const std::vector<double> spreads = ridge.feature_spreads();
  if (are_alike(spreads, means)) return true;
  const std::vector<bool> categories = are_categories(model.schema);
  const Scaler& scaler = model.scaler;
  const bool scaled = scaler.scaling != Scaling::none;
  for (std::size_t j = 0; j < means.size(); ++j) {
    const double mean = scaled ? means[j] * scaler.scale[j] + scaler.offset[j] : means[j];
    const double spread = scaled ? spreads[j] * scaler.scale[j] : spreads[j];
    const double mean_square = mean * mean + spread * spread;
    // The mean square of zeros and ones is their mean, and so the share of the ones.
    if ((categories[j] || agree(mean_square, mean)) && is_one_row(mean_square, most_share))
      return true;
    if (has_lone_value(mean, spread, static_cast<double>(ridge.rows_seen()))) return true;
  }
  return false;
}

/// The mean of a column that one row has a value in is that value.
bool has_lone_cell(const Ledger& ledger, const OnlineRidge& ridge, std::size_t features) {
  std::vector<double> missing(features);
  for (const GapSums& gaps : ledger.gaps) missing[gaps.feature] += gaps.sums.weight;
  for (const PinnedGaps& gaps : ledger.pinned) missing[gaps.feature] += gaps.weight;
  return std::ranges::any_of(missing, [&](double weight) {
    const double present = 1 - weight / ridge.weight_sum();
    return present < 0.5 &&
           is_one_row(present, most_rows_of_a_lone_column / remembered_rows(ridge));
  });
}

/// `shares` are in proportion to each class's or label's rows, of `all`.
bool has_lone_target(const OnlineRidge& ridge, const std::vector<double>& shares, double all) {
  return ridge.options().fit_intercept && std::ranges::any_of(shares, [&](double share) {
           return is_one_row(share / all, most_rows_of_a_lone_column / remembered_rows(ridge));
         });
}

bool reveals(const OnlineRidge& ridge, const Model& model, double heaviest_class = 0) {
  if (!model.ledger) return has_lone_feature(ridge, model, heaviest_class);
  return has_lone_feature(ridge, model, std::max(model.ledger->heaviest, heaviest_class)) ||
         has_lone_cell(*model.ledger, ridge, model.schema.features);
}

bool reveals(const OnlineRidgeClassifier& classifier, const Model& model) {
  const OnlineRidge& ridge = classifier.indicators();
  if (ridge.rows_seen() == 0 || ridge.options().random_features != 0) return false;
  std::vector<double> shares = ridge.target_means();
  double heaviest = 0;
  for (std::size_t k = 0; k < classifier.classes().size(); ++k) {
    const auto& weights = classifier.class_options().class_weight;
    const auto listed = weights.find(classifier.classes()[k]);
    if (listed == weights.end() || listed->second == 0) continue;
    shares[k] /= listed->second;
    heaviest = std::max(heaviest, listed->second);
  }
  return reveals(ridge, model, heaviest) ||
         has_lone_target(ridge, shares, std::reduce(shares.begin(), shares.end()));
}

bool reveals(const OnlineRidgeMultiLabel& classifier, const Model& model) {
  const OnlineRidge& ridge = classifier.scores();
  if (ridge.rows_seen() == 0 || ridge.options().random_features != 0) return false;
  // Its targets are -1 and +1.
  std::vector<double> shares = ridge.target_means();
  for (double& share : shares) share += 1;
  return reveals(ridge, model) || has_lone_target(ridge, shares, 2);
}

bool reveals(const GroupedRidge& groups, const Model& model) {
  for (std::size_t group = 0; group < groups.groups(); ++group) {
    if (has_lone_feature(groups.group(group), model, 0)) return true;
  }
  return false;
}

}  // namespace

bool kernel_sums_reveal_a_row(const OnlineRidge& ridge) {
  if (ridge.rows_seen() <= most_revealed_rows) return true;
  return ridge.options().fit_intercept ? are_alike(ridge.feature_spreads(), ridge.feature_means())
                                       : has_one_direction(ridge);
}

bool sums_reveal_a_row(const Model& model) {
  return std::visit(
      [&]<class Kind>(const Kind& kind) {
        if constexpr (LearnsOnline<Kind> || std::is_same_v<Kind, GroupedRidge>)
          return reveals(kind, model);
        return false;
      },
      model.learner);
}

}  // namespace fitlet::model
