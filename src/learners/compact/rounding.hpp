#pragma once

#include <cstdint>
#include <vector>

#include "fitlet/compact.hpp"
#include "learners/compact/training_set.hpp"

namespace fitlet::compact {

/// No code moves by more than this for a unit of its standardised feature, so that the bytes of the
/// scaler's offsets are known before training.
inline constexpr double most_codes_per_unit = 2048;

/// Puts a network on the grids of a model in integers while it trains. Its values are rounded and
/// frozen a few at a time, in random order, and those still free make up for the errors.
///
/// Reference: Zhou et al., "Incremental Network Quantization", 2017.
class Rounding {
 public:
  /// Chooses the grids that suit the network as it is.
  Rounding(const Network& network, const CompactShape& shape, std::uint64_t seed);

  /// Rounds values, and sets their mobility to 0, until this share of them is frozen.
  void freeze(double share, Network& network, Floats& mobility);
  /// The network's weights have been multiplied by this.
  void scale_weights(double factor) { weights_.step *= factor; }

  /// The tables of a network that is all frozen. `model` is its to_model().
  [[nodiscard]] CompactTables tables(const Network& network, const CompactModel& model,
                                     const TrainingSet& set) const;

 private:
  struct Grid {
    double step = 1;
    double least = 0;
    double most = 0;

    [[nodiscard]] double code(double value) const;
  };
  [[nodiscard]] static Grid grid_for(std::span<const double> values, int bits);
  [[nodiscard]] double center_code_step() const;
  void fill_scaler(const Network& network, const Standardiser& standardiser,
                   CompactTables& tables) const;
  friend void round_weights(CompactModel& model);

  CompactShape shape_;
  Grid projection_;
  Grid centers_;
  Grid sharpness_;
  Grid weights_;
  int width_shift_ = 0;
  /// The places of the values in the order of their freezing, and how many are frozen.
  std::vector<std::uint32_t> order_;
  std::size_t frozen_ = 0;
};

/// Sets the weights and intercepts of a model's tables from its real ones.
void round_weights(CompactModel& model);

}  // namespace fitlet::compact
