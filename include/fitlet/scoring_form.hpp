#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "fitlet/compact_tables.hpp"
#include "fitlet/grouped_ridge.hpp"
#include "fitlet/kernel.hpp"
#include "fitlet/model.hpp"
#include "fitlet/radial_map.hpp"
#include "fitlet/random_features.hpp"

namespace fitlet {

/// scores = intercepts + weights z, where z is the features, or their random features.
struct LinearMap {
  /// A row for each score.
  Matrix weights;
  std::optional<RandomFeatures> random_features{};
  /// With random features: about the largest feature that was learned from, or 0 if not known.
  double largest_input = 0;
};

/// scores = intercepts + the sum over the vectors v of coefficient * K(v, x).
///
/// The vectors come in groups, and there is a score for each pair of groups, laid out as in
/// SvmModel. A single score has two groups, of which the second may be empty.
struct KernelExpansion {
  Kernel kernel;
  SampleMatrix vectors;
  std::vector<std::int64_t> group_ends;
  /// One row fewer than there are groups, and a column for each vector.
  Matrix coefficients;

  /// The kernel 2^(-2^gamma_log2 |a - b|_1), in the integer arithmetic of embedded::FixedSvm.
  struct FixedPoint {
    FixedFormat format;
    int gamma_log2;
  };
  std::optional<FixedPoint> fixed_point{};
};

/// A linear map of one score for each key. The score of any other key is NaN.
struct GroupMaps {
  /// One for each part of the keys.
  std::vector<KeyColumn> keys;
  /// These have a row or a value for each key.
  Matrix weights;
  std::vector<double> intercepts;
  /// What stands in for a missing feature. If it is empty, the schema's fill does.
  Matrix fills{};
};

/// How scores become a prediction.
enum class DecisionRule : std::uint8_t {
  values,              ///< They are the targets.
  highest,             ///< The class with the highest score, and the first such. A single
                       ///< score for two classes is that of the second, and the first has 0.
  each_positive,       ///< Each label whose score is positive.
  inlier_if_positive,  ///< +1 or -1.
  vote,                ///< The class that wins most pairs, and the first such.
  vote_breaking_ties,  ///< The same, but a tie goes to the highest sum of scores.
};

/// What a learner computes from scaled features, whatever it is and however it was trained. It is
/// all that an export knows of a learner.
struct ScoringForm {
  std::variant<LinearMap, KernelExpansion, RadialMap, CompactTables> map;
  /// One for each score.
  std::vector<double> intercepts;
  DecisionRule rule = DecisionRule::values;
  /// Each score's sigmoid, as in SvmModel for a vote and otherwise as in LinearModel; empty without
  /// probabilities.
  std::vector<double> prob_a{};
  std::vector<double> prob_b{};
  /// The probabilities are in proportion to exp(-(prob_a * score + prob_b)) instead.
  bool softmax = false;
  /// Of a grouped model. The rest of the form is then that of the group that rounding moves most,
  /// on which a precision can be tried.
  std::optional<GroupMaps> groups{};

  /// Where the training data lay: the mean and the standard deviation of each value that the
  /// weights, or the kernel, apply to. A spread is 0 if it is not known.
  std::vector<double> means{};
  std::vector<double> spreads{};

  /// The learner's own scores for rows of scaled features, to check an export against.
  std::function<Matrix(const Samples&)> scores{};
  /// What a device needs to go on learning a LinearMap by the ridge recurrence; empty if the
  /// learner does not learn so. It throws InvalidInput if this model cannot go on.
  std::function<RidgeState()> online_state{};
};

/// Its functions refer to `model`. Throws InvalidInput for a precomputed kernel, and for a
/// classifier that has no class yet.
[[nodiscard]] ScoringForm scoring_form(const Model& model);

}  // namespace fitlet
