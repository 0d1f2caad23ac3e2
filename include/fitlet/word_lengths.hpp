#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fitlet/fixed_svm.hpp"
#include "fitlet/folds.hpp"
#include "fitlet/scaler.hpp"
#include "fitlet/svm_tuning.hpp"

// Cross-validation of the fixed-point SVM, and the search for the narrowest format. The scaler is
// fitted on each fold's training rows alone. These throw InvalidInput and Cancelled.

namespace fitlet {

struct FormatScore {
  /// Empty for floating point.
  std::optional<FixedFormat> format{};
  double C = 0.0;
  double gamma = 0.0;
  /// Why the format cannot hold C or the inputs. Nothing was trained if this is not empty.
  std::string refusal{};
  /// Means over the folds.
  double error = 0.0;
  double iterations = 0.0;
  /// The error again, with the other measures.
  ValidationScore validation{};
  /// The folds that converged without overflow, and those in which F overflowed.
  std::size_t converged = 0;
  std::size_t overflowed = 0;
  /// That of a fold that did not converge, if any.
  std::string warning{};
  /// To train on all rows: their inputs, alpha, F and labels, packed as in an FPGA; and the inputs,
  /// labels and working memory on a microcontroller.
  std::uint64_t memory_bits = 0;
  std::uint64_t device_bytes = 0;
  /// Every fold converged, with an error within the sweep's margin of floating point.
  bool safe = false;
};

/// `floating` picks fit_floating_svm() over fit_fixed_svm().
[[nodiscard]] FormatScore cross_validate_fixed_svm(const Samples& x, std::span<const double> y,
                                                   const FixedSvmOptions& options,
                                                   std::span<const Fold> folds, Scaling scaling,
                                                   bool floating = false);

/// The setting with the best score among those whose folds converge most. An empty list stands
/// for the heaviest class's C from 1/4 to 16, as far as the format holds it, and for gamma from
/// 1/64 to 4.
[[nodiscard]] FormatScore tune_fixed_svm(const Samples& x, std::span<const double> y,
                                         FixedSvmOptions options, std::span<const Fold> folds,
                                         SvmGrid grid, Scaling scaling, bool floating = false,
                                         const ValidationOptions& validation = {});

struct SweepOptions {
  /// Word lengths, with the options' integer bits. Empty means every second one up to 32.
  std::vector<int> widths{};
  Scaling scaling = Scaling::minmax;
  /// The rise in the error rate over floating point that is accepted.
  double margin = 0.005;
};

struct WordLengthSweep {
  FormatScore floating;
  /// From narrow to wide.
  std::vector<FormatScore> words;
  /// The narrowest of `words` that is safe, as are all the wider ones.
  std::optional<std::size_t> smallest_word{};
  /// That word with ever fewer fraction bits in the stored inputs, until one is not safe.
  std::vector<FormatScore> inputs;
  /// That word with the narrowest inputs that are safe.
  std::optional<FixedFormat> smallest{};
};

/// The options' progress callback counts formats as its problems.
[[nodiscard]] WordLengthSweep sweep_word_lengths(const Samples& x, std::span<const double> y,
                                                 const FixedSvmOptions& options,
                                                 std::span<const Fold> folds,
                                                 const SweepOptions& sweep = {});

}  // namespace fitlet
