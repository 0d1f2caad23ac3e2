#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "fitlet/embedded/fixed_format.hpp"
#include "fitlet/matrix.hpp"
#include "fitlet/samples.hpp"
#include "fitlet/svm.hpp"

namespace fitlet {

using embedded::FixedFormat;

/// Such as "6.18".
[[nodiscard]] std::string format_name(const FixedFormat& format);

/// Throws InvalidInput that says which part of the format is out of range.
void validate(const FixedFormat& format);

struct FixedSvmOptions {
  /// The price of a margin error. The format must hold it.
  double C = 1.0;
  /// The kernel is 2^(-gamma |a - b|_1). A power of two from 2^-16 to 2^15.
  double gamma = 1.0;
  FixedFormat format{};
  double tol = 1e-3;
  /// Iterations allowed for each pair of classes, below 2^32; -1 picks a bound from its size.
  std::int64_t max_iter = -1;
  /// Megabytes of kernel values that may be kept. They change the speed alone.
  double cache_size = 200.0;
  int n_jobs = 0;
  /// As in SvmOptions.
  std::function<bool(const SvmProgress&)> progress{};
  /// Multiplies C for a label's rows, by more than 0; other labels have weight 1.
  std::map<double, double> class_weight{};
  /// Also makes all classes weigh the same.
  bool balance_classes = false;

  [[nodiscard]] bool weighs_classes() const { return balance_classes || !class_weight.empty(); }
};

/// What went wrong in a fit, in any pair of classes. SvmModel::warning has it in words.
struct FixedSvmFaults {
  bool stalled = false;
  bool overflowed = false;
};

/// A fitted fixed-point SVM, which predicts in the integer arithmetic of embedded::FixedSvm.
/// Copies are cheap, and const methods may run concurrently.
class FixedPointSvm {
 public:
  /// `model` has the Laplacian kernel that equals 2^(-2^gamma_log2 |a - b|_1), and numbers that the
  /// format holds exactly. Throws InvalidInput otherwise.
  FixedPointSvm(SvmModel model, const FixedFormat& format, int gamma_log2, FixedSvmFaults faults);

  /// Inputs outside the format's range are clamped, and their number is added to `clamped`.
  [[nodiscard]] std::vector<double> predict(const Samples& x,
                                            std::uint64_t* clamped = nullptr) const;
  /// Rows by pairs of classes, as in SvmModel. A double holds each fixed-point value exactly.
  [[nodiscard]] Matrix decision_function(const Samples& x, std::uint64_t* clamped = nullptr) const;

  /// Rows by classes, as SvmPredictor::class_scores() gives them.
  [[nodiscard]] Matrix class_scores(const Samples& x, std::uint64_t* clamped = nullptr) const;

  [[nodiscard]] const SvmModel& model() const { return as_floating_point().model(); }
  /// The same coefficients, applied without rounding or clamping.
  [[nodiscard]] const SvmPredictor& as_floating_point() const;
  /// It has no automatic parts.
  [[nodiscard]] const FixedFormat& format() const;
  [[nodiscard]] int gamma_log2() const;
  [[nodiscard]] FixedSvmFaults faults() const;
  void set_n_jobs(int n_jobs) { n_jobs_ = n_jobs; }

 private:
  struct Prepared;
  using TakeDecisions = std::function<void(std::size_t row, std::span<const std::int64_t>)>;
  void decide(const Samples& x, std::uint64_t* clamped, const TakeDecisions& take) const;

  std::shared_ptr<const Prepared> prepared_;
  int n_jobs_ = 0;
};

/// Trains the SVM of embedded/smo.hpp, with the bits that a microcontroller or the FPGA core gets.
///
/// Throws Cancelled, and InvalidInput if the format cannot hold C or an input after rounding. A fit
/// that stalls, overflows or reaches max_iter says so in its model's warning.
[[nodiscard]] FixedPointSvm fit_fixed_svm(const Samples& x, std::span<const double> y,
                                          const FixedSvmOptions& options = {});

/// The same algorithm and kernel in float64, which is the paper's "software". The format is unused.
[[nodiscard]] SvmModel fit_floating_svm(const Samples& x, std::span<const double> y,
                                        const FixedSvmOptions& options = {});

}  // namespace fitlet
