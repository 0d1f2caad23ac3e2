#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/samples.hpp"

namespace fitlet {

struct Schema;

/// The sizes of a compact model in integers, which alone decide how much flash its tables take.
struct CompactShape {
  /// These keep every sum within 32 bits; embedded/compact_kernel.h has the proof.
  static constexpr std::size_t most_features = 16384;
  static constexpr std::size_t most_dimensions = 8192;

  std::size_t features = 0;
  /// The dimensions that the features are projected to, which are no more than they; 0 for no
  /// projection.
  std::size_t projected = 0;
  std::size_t centers = 0;
  std::size_t scores = 0;
  /// 4 or 8, for the centres and the projection.
  int center_bits = 8;
  /// 4 or 8.
  int weight_bits = 8;
  /// Whether all features have one offset and one multiplier, as pixels may.
  bool shared_scaler = false;
  /// 2, 4 or 8; see offset_bytes_for().
  std::size_t offset_bytes = 2;

  [[nodiscard]] std::size_t dimensions() const { return projected > 0 ? projected : features; }
  /// The bytes of the exported tables, the scaler included. A row of the projection, a centre and
  /// a score's weights are each padded to whole 32-bit words.
  [[nodiscard]] std::size_t bytes() const;

  bool operator==(const CompactShape&) const = default;
};

/// The CompactShape::offset_bytes that hold every |offset * multiplier| up to `largest`.
[[nodiscard]] std::size_t offset_bytes_for(double largest);

/// What an export adds to CompactShape::bytes() for a table's fill values and categories.
[[nodiscard]] std::size_t encoding_bytes(const Schema& schema);

/// An RBF machine that a device evaluates in integers alone. Up to rounding, it computes
///
///     q_j      = (x_j - offset_j) multiplier_j                        the codes
///     z        = q, or (projection q + projection_biases) / 2^projection_shift
///     h_i      = 2^(-widths_i |z - center_i|^2 / 2^width_shift)       the kernel values
///     score_k  = intercept_k + weight_unit sum_i weights_ki h_i
///
/// where q and z are rounded to whole numbers and clamped to +-most_code, and a centre of 4 bits
/// stands at 16 times its value. Fill in the first group of fields, and then call set_scaler() and
/// set_outputs().
struct CompactTables {
  static constexpr int most_code = 511;
  static constexpr int least_width_shift = 7;
  static constexpr int most_width_shift = 46;

  CompactShape shape;
  /// Dimensions by features, in center_bits with a sign; empty without a projection.
  std::vector<std::int8_t> projection{};
  /// One for each projected dimension, within +-2^29.
  std::vector<std::int32_t> projection_biases{};
  /// From 0 to 24.
  int projection_shift = 0;
  /// Centres by dimensions, in center_bits with a sign.
  std::vector<std::int8_t> centers{};
  /// One for each centre, from 1.
  std::vector<std::uint8_t> widths{};
  int width_shift = least_width_shift;
  /// Scores by centres, in weight_bits with a sign.
  std::vector<std::int8_t> weights{};

  /// The arguments of fitlet_compact_code(): one of each for each feature, or for all.
  std::vector<std::int8_t> scaler_shifts{};
  std::vector<std::int64_t> scaler_offsets{};
  std::vector<std::uint8_t> scaler_multipliers{};

  /// Added to each kernel's exponent, in 128ths of an octave. It is the part of weight_unit that is
  /// no power of two.
  int attenuation = 0;
  int score_frac_bits = 0;
  /// Shifted left by intercept_shift, they have score_frac_bits. Several take 16 bits each.
  std::vector<std::int64_t> intercepts{};
  int intercept_shift = 0;

  /// Rounds a multiplier, which is at least 0, by up to 0.4%, and an offset by up to a quarter of a
  /// code. Throws InvalidInput if the shape's offset_bytes do not hold an offset.
  void set_scaler(std::span<const double> offsets, std::span<const double> multipliers);
  /// Rounds `weight_unit`, which is above 0, by up to 0.3%. Throws InvalidInput if an intercept is
  /// more than 2^35 times that.
  void set_outputs(double weight_unit, std::span<const double> real_intercepts);

  /// What set_scaler() made of a feature's offset and multiplier.
  [[nodiscard]] double offset(std::size_t feature) const;
  [[nodiscard]] double multiplier(std::size_t feature) const;

  bool operator==(const CompactTables&) const = default;
};

/// Throws InvalidInput unless every table has the shape's size and every number is in its range.
void validate(const CompactTables& tables);

/// Rows by scores, for valid tables: the device's integers, divided by 2^score_frac_bits. The
/// number of features that were clamped is added to `clamped`.
[[nodiscard]] Matrix compact_scores(const CompactTables& tables, const Samples& x, int n_jobs = 0,
                                    std::uint64_t* clamped = nullptr);

/// Rows by centres: the values from 0 to 1 that the weights apply to, as an export's
/// model_regressors() gives them.
[[nodiscard]] Matrix compact_kernels(const CompactTables& tables, const Samples& x, int n_jobs = 0);

}  // namespace fitlet
