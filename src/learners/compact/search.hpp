#pragma once

#include <cstddef>
#include <vector>

#include "learners/compact/descent.hpp"
#include "learners/compact/sizes.hpp"

namespace fitlet::compact {

/// What the held-out rows choose.
struct Setting {
  /// As in Sizes.
  std::size_t metric = 0;
  std::size_t centers = 0;
  /// As in Schedule.
  double noise = 0;
  bool broad = false;
  double dropout = 0;
  /// Whether the kernels start as narrow_to_spacing() leaves them.
  bool narrow = false;
  /// Multiplies the usual length of the training.
  double effort = 1;

  bool operator==(const Setting&) const = default;
};

/// Trains networks on a set, and finds the setting that suits it by short trials. It changes one
/// thing at a time, and stops when the trials have cost as much as a fit may.
class Search {
 public:
  /// The arguments must outlive this. Throws InvalidInput and Cancelled.
  Search(const TrainingSet& set, const CompactOptions& options, const runtime::Context& context);

  /// The best setting's network before training, and its training on all the rows.
  [[nodiscard]] Network start() const { return start(best_.setting, set_.panels()); }
  [[nodiscard]] Schedule schedule() const;
  /// The panels of scores that the best trial gave the held-out rows, one after another. Empty if
  /// none is held out.
  [[nodiscard]] const Floats& held_out_scores() const { return best_.scores; }

 private:
  struct Trial {
    Setting setting;
    Floats scores{};
    /// For each held-out place, times its weight.
    std::vector<float> losses{};
    double loss = 0;
  };
  /// By how much a trial must beat the best: in standard errors, and as a share of the loss. With
  /// `errors` below 0, it may lose by that much.
  struct Lead {
    double errors = 0;
    double share = 0;
  };

  [[nodiscard]] Shape shape_of(const Setting& setting) const;
  [[nodiscard]] Network start(const Setting& setting, std::size_t panels) const;
  [[nodiscard]] Schedule schedule(const Setting& setting, bool trial) const;
  [[nodiscard]] double cost_of(const Setting& setting) const;
  [[nodiscard]] Trial run(const Setting& setting, const runtime::Context& context) const;
  /// Tries those of the settings that are new and affordable, and takes on the best that leads.
  void consider(std::vector<std::pair<Setting, Lead>> candidates);
  /// Returns whether a still larger model, too costly to try, is likely to be better.
  [[nodiscard]] bool choose_size();
  void choose_smoothing();

  const TrainingSet& set_;
  const CompactOptions& options_;
  runtime::Context context_;
  Sizes sizes_;
  std::vector<float> clearances_;
  std::vector<Setting> tried_;
  Trial best_;
  /// A difference in the loss that counts as no less than its error.
  double negligible_ = 0;
  double spent_ = 0;
};

/// The panels of the network's scores for the set's panels from `first` on.
[[nodiscard]] Floats score_panels(const Network& network, const TrainingSet& set,
                                  std::size_t first);

}  // namespace fitlet::compact
