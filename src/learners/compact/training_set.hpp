#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "fitlet/compact_parts.hpp"
#include "learners/compact/network.hpp"
#include "learners/compact/standardiser.hpp"

namespace fitlet::compact {

/// The place of a label among `classes`. Throws InvalidInput if it has none.
[[nodiscard]] std::size_t class_index(std::span<const double> classes, double label);

/// The checked rows of a fit: shuffled, standardised and cut into panels. The last panels are the
/// ones that trials hold out.
///
/// Equal rows are merged and then ordered by a hash, so a weight of 2 gives the same bits as a
/// second copy, and no held-out row has a twin among the others, even of another class. A heavy row
/// is then split again, since one that seldom comes and then outweighs its batch upsets the
/// descent.
class TrainingSet {
 public:
  /// `x` must outlive this. These throw InvalidInput.
  TrainingSet(const Samples& x, std::span<const double> y, std::span<const double> sample_weight,
              std::span<const double> labels, const CompactOptions& options,
              const runtime::Context& context);
  /// The rows of a part, in the units of a round. None is held out, and there may be none at all.
  TrainingSet(const Samples& x, std::span<const double> y, std::span<const double> sample_weight,
              const CompactRound& round, std::uint64_t seed, const runtime::Context& context);

  /// Empty for a regression.
  std::vector<double> classes;
  std::vector<double> class_weights;
  /// Each class's share of the weight, with those applied.
  std::vector<double> class_shares;
  /// The share of the weight in rows whose features also occur with another class.
  double contested_share = 0;
  /// A regression learns (y - target_offset) / target_spread.
  double target_offset = 0;
  double target_spread = 1;
  Standardiser standardiser;
  std::size_t distinct_rows = 0;
  /// The panels before the held-out ones.
  std::size_t trial_panels = 0;

  /// For each place in the panels. A target is the place of a class, or a standardised amount. The
  /// places that only fill a panel have weight 0.
  std::vector<RowIndex> rows;
  std::vector<float> targets;
  std::vector<float> weights;

  [[nodiscard]] std::size_t features() const { return x_.columns(); }
  [[nodiscard]] std::size_t scores() const { return classes.size() > 2 ? classes.size() : 1; }
  [[nodiscard]] std::size_t panels() const { return rows.size() / panel_rows; }
  /// `scratch` is a blank_panel() of the features, which it may fill and return.
  [[nodiscard]] const float* panel(std::size_t index, Floats& scratch) const;
  /// A copy of the caller's rows, one for each held-out place.
  [[nodiscard]] SampleMatrix held_out_rows() const {
    return linalg::select_rows(x_, std::span(rows).subspan(trial_panels * panel_rows));
  }
  /// Writes up to panel_rows of the caller's rows to `panel`.
  void load(std::span<const RowIndex> some, Floats& panel) const {
    standardiser.load(x_, some, panel.data());
  }

 private:
  struct Distinct;
  [[nodiscard]] std::vector<Distinct> distinct(std::span<const double> y,
                                               std::span<const double> sample_weight,
                                               const runtime::Context& context);
  void measure_targets(std::span<const Distinct> all);
  void weigh_classes(std::span<const Distinct> all, const CompactOptions& options);
  void deal(std::span<Distinct> all, std::size_t held_out, std::uint64_t seed);
  void cache(const runtime::Context& context);

  Samples x_;
  /// All the panels, unless the rows are so sparse that those would take far more memory.
  runtime::UnsetVector<float> cached_;
};

}  // namespace fitlet::compact
