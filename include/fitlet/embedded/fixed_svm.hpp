#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "fitlet/embedded/fixed_format.hpp"
#include "fitlet/embedded/fixed_kernel.h"
#include "fitlet/embedded/smo.hpp"
#include "fitlet/embedded/status.hpp"

namespace fitlet::embedded {

inline constexpr int least_gamma_log2 = -16;
inline constexpr int most_gamma_log2 = 15;

/// The options of a fit, as integers. Make them with from(), in a constant.
struct FixedSvmSettings {
  FixedFormat format{};
  /// With the format's frac_bits.
  std::int64_t c = 0;
  /// The kernel is 2^(-2^gamma_log2 |a - b|_1).
  int gamma_log2 = 0;
  /// With the fraction bits of F.
  std::int32_t tolerance = 0;
  /// For each pair of classes; 0 picks a bound from the number of rows.
  std::uint32_t iteration_limit = 0;

  [[nodiscard]] static constexpr FixedSvmSettings from(FixedFormat format, double c, int gamma_log2,
                                                       double tol = 1e-3,
                                                       std::uint32_t iteration_limit = 0) {
    if (!format.valid()) return {.format = format};
    const std::int64_t most = FixedFormat::largest(format.f_bits());
    const std::int64_t rounded = to_fixed(tol, format.f_frac_bits());
    const std::int64_t held = rounded < 1 ? 1 : rounded < most ? rounded : most;
    return {format.resolved(), to_fixed(c, format.frac_bits), gamma_log2,
            tol > 0 ? static_cast<std::int32_t>(held) : 0, iteration_limit};
  }

  constexpr Status check() const {
    if (!format.valid()) return Status::bad_format;
    if (c <= 0 || c > FixedFormat::largest(format.word_bits())) return Status::bad_c;
    const bool in_range = gamma_log2 >= least_gamma_log2 && gamma_log2 <= most_gamma_log2;
    return in_range && tolerance > 0 ? Status::ok : Status::bad_option;
  }

  /// What fitlet_fixed_kernel() takes.
  [[nodiscard]] constexpr int scale_log2() const {
    return gamma_log2 - format.resolved().input_frac_bits;
  }

  bool operator==(const FixedSvmSettings&) const = default;
};

[[nodiscard]] constexpr std::size_t class_pairs(std::size_t classes) {
  return classes * (classes - 1) / 2;
}

/// The 32-bit words of memory that FixedSvm needs beside the rows: 9 bytes a row for two classes.
[[nodiscard]] constexpr std::size_t fixed_svm_words(std::size_t rows,
                                                    std::size_t classes = 2) noexcept {
  return rows * (classes == 2 ? 2 : classes + 1) + class_pairs(classes) + (rows + 3) / 4;
}

/// Trains and applies the paper's SVM in integer arithmetic, one class against one. The host and
/// the FPGA core give the same bits.
///
/// `Input` is any integer type that holds the format's inputs, such as uint8_t for 7 fraction
/// bits. The rows, the labels and the memory stay the caller's, and must outlast the model; the
/// first two may lie in flash.
template <class Input>
class FixedSvm {
 public:
  /// `x` has a row of `features` inputs for each label, and labels lie in [0, classes). Returns
  /// running, or a refusal.
  Status start(const FixedSvmSettings& settings, std::span<const Input> x, std::size_t features,
               std::span<const std::uint8_t> labels, std::size_t classes,
               std::span<std::int32_t> memory) {
    const Status verdict = check(settings, x, features, labels, classes, memory.size());
    if (verdict != Status::ok) return verdict;
    const std::size_t rows = labels.size();
    *this = {};
    settings_ = settings;
    x_ = x.data();
    features_ = features;
    labels_ = labels;
    classes_ = static_cast<std::uint32_t>(classes);
    for (std::int32_t& word : memory.first(fixed_svm_words(rows, classes))) word = 0;
    coefficients_ = memory.data();
    beta_ = classes == 2 ? coefficients_ : coefficients_ + (classes - 1) * rows;
    f_ = beta_ + rows;
    biases_ = f_ + rows;
    signs_ = reinterpret_cast<std::int8_t*>(biases_ + class_pairs(classes));
    start_pair();
    return status_ = Status::running;
  }

  /// Takes up to `iterations` more. Returns running until every pair of classes is done, and then
  /// ok, or how the first pair that did not converge ended.
  Status train(std::uint32_t iterations = UINT32_MAX) {
    while (status_ == Status::running) {
      if (smo_.status() != Status::running) {
        finish_pair();
      } else if (iterations == 0) {
        break;
      } else {
        smo_.iterate(*this);
        --iterations;
        ++iterations_;
        overflowed_ = overflowed_ || smo_.overflowed();
      }
    }
    return status_;
  }

  /// Returns the class of a row of `features` integers, once training has ended. It writes the
  /// class_pairs() `decisions`, which have the fraction bits of F and are positive for the lower
  /// class. Inputs outside the range are clamped, and added to `clamped`.
  template <class Value>
  std::uint32_t predict(const Value* x, std::int64_t* decisions, std::uint32_t& clamped) const {
    const FixedArithmetic arithmetic(settings_.format);
    const std::int32_t least = settings_.format.least_input();
    const std::int32_t most = settings_.format.most_input();
    for (std::size_t j = 0; j < features_; ++j) fitlet_fixed_clamp(x[j], least, most, &clamped);
    for (std::size_t pair = 0; pair < class_pairs(classes_); ++pair)
      decisions[pair] = biases_[pair];
    const auto input = [&](std::size_t j) {
      std::uint32_t counted_above = 0;
      return fitlet_fixed_clamp(x[j], least, most, &counted_above);
    };
    for (std::size_t row = 0; row < labels_.size(); ++row) {
      const std::uint32_t own = labels_[row];
      std::int32_t value = -1;
      for (std::uint32_t other = 0; other < classes_; ++other) {
        if (other == own || coefficient(row, other) == 0) continue;
        if (value < 0) value = kernel(input, row);
        decisions[fitlet_fixed_pair(own, other, classes_)] +=
            arithmetic.product(coefficient(row, other), value);
      }
    }
    return fitlet_fixed_vote(decisions, classes_);
  }

  /// Summed over the pairs of classes.
  [[nodiscard]] std::uint64_t iterations() const { return iterations_; }
  /// Whether any F has saturated. If so, train again with more integer bits or a smaller C.
  [[nodiscard]] bool overflowed() const { return overflowed_; }
  /// y alpha of a row against another class, where y is +1 for the lower class.
  [[nodiscard]] std::int32_t coefficient(std::size_t row, std::uint32_t other) const {
    return coefficients_[place_of(row, other)];
  }
  [[nodiscard]] std::span<const std::int32_t> biases() const {
    return {biases_, class_pairs(classes_)};
  }
  /// F of each row, in the latest pair of classes.
  [[nodiscard]] std::span<const std::int32_t> f() const { return {f_, labels_.size()}; }

 private:
  friend class Smo<FixedArithmetic>;

  /// Computes each value when it is asked for.
  struct KernelRow {
    const FixedSvm& svm;
    const Input* pivot;

    std::int32_t operator[](std::size_t row) const {
      if (svm.signs_[row] == 0) return 0;
      return svm.kernel([this](std::size_t j) { return pivot[j]; }, row);
    }
  };
  [[nodiscard]] KernelRow row(std::size_t index) const { return {*this, x_ + index * features_}; }

  template <class Read>
  [[nodiscard]] std::int32_t kernel(const Read& input, std::size_t row) const {
    const Input* const stored = x_ + row * features_;
    std::uint64_t distance = 0;
    for (std::size_t j = 0; j < features_; ++j) {
      distance += fitlet_fixed_difference(static_cast<std::int32_t>(input(j)),
                                          static_cast<std::int32_t>(stored[j]));
    }
    return fitlet_fixed_kernel(distance, settings_.scale_log2(), settings_.format.frac_bits);
  }

  static Status check(const FixedSvmSettings& settings, std::span<const Input> x,
                      std::size_t features, std::span<const std::uint8_t> labels,
                      std::size_t classes, std::size_t words) {
    if (settings.check() != Status::ok) return settings.check();
    if (classes < 2 || classes > 256) return Status::bad_labels;
    if (features == 0 || x.size() != features * labels.size() ||
        words < fixed_svm_words(labels.size(), classes)) {
      return Status::bad_size;
    }
    for (const std::int64_t input : x) {
      if (input < settings.format.least_input() || input > settings.format.most_input()) {
        return Status::bad_input;
      }
    }
    std::size_t labelled = 0;
    for (std::size_t wanted = 0; wanted < classes; ++wanted) {
      const std::size_t before = labelled;
      for (const std::uint8_t label : labels) labelled += label == wanted ? 1 : 0;
      if (labelled == before) return Status::bad_labels;
    }
    return labelled == labels.size() ? Status::ok : Status::bad_labels;
  }

  [[nodiscard]] std::size_t place_of(std::size_t row, std::uint32_t other) const {
    return (other < labels_[row] ? other : other - 1) * labels_.size() + row;
  }

  void start_pair() {
    for (std::size_t row = 0; row < labels_.size(); ++row) {
      signs_[row] = static_cast<std::int8_t>((labels_[row] == first_) - (labels_[row] == second_));
    }
    smo_.start({FixedArithmetic(settings_.format), static_cast<std::int32_t>(settings_.c),
                settings_.tolerance, settings_.iteration_limit, labels_.size(), signs_, beta_, f_});
  }

  void finish_pair() {
    for (std::size_t row = 0; row < labels_.size(); ++row) {
      if (signs_[row] == 0) continue;
      coefficients_[place_of(row, signs_[row] > 0 ? second_ : first_)] = beta_[row];
    }
    biases_[fitlet_fixed_pair(first_, second_, classes_)] = smo_.bias();
    if (outcome_ == Status::ok) outcome_ = smo_.status();
    if (++second_ == classes_) second_ = ++first_ + 1;
    if (second_ < classes_) return start_pair();
    status_ = outcome_;
  }

  FixedSvmSettings settings_{};
  const Input* x_ = nullptr;
  std::size_t features_ = 0;
  std::span<const std::uint8_t> labels_{};
  std::uint32_t classes_ = 0;
  std::int32_t* coefficients_ = nullptr;
  std::int32_t* beta_ = nullptr;
  std::int32_t* f_ = nullptr;
  std::int32_t* biases_ = nullptr;
  std::int8_t* signs_ = nullptr;
  Smo<FixedArithmetic> smo_{};
  std::uint32_t first_ = 0;
  std::uint32_t second_ = 1;
  std::uint64_t iterations_ = 0;
  bool overflowed_ = false;
  Status outcome_ = Status::ok;
  Status status_ = Status::bad_size;
};

}  // namespace fitlet::embedded
