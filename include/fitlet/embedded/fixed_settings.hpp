#pragma once

#include "fixed_format.hpp"
#include "status.hpp"

namespace fitlet {
namespace embedded {

constexpr int least_gamma_log2 = -16;
constexpr int most_gamma_log2 = 15;

/// The options of a fit, as integers. Make them with from(), in a constant.
struct FixedSvmSettings {
  FixedFormat format;
  /// With the format's frac_bits.
  int64_t c;
  /// The kernel is 2^(-2^gamma_log2 |a - b|_1).
  int gamma_log2;
  /// With the fraction bits of F.
  int32_t tolerance;
  /// For each pair of classes; 0 picks a bound from the number of rows.
  uint32_t iteration_limit;

  static constexpr FixedSvmSettings from(FixedFormat format, double c, int gamma_log2,
                                         double tol = 1e-3, uint32_t iteration_limit = 0) {
    return format.valid()
               ? FixedSvmSettings{format.resolved(), to_fixed(c, format.frac_bits), gamma_log2,
                                  tolerance_for(tol, format), iteration_limit}
               : FixedSvmSettings{format, 0, 0, 0, 0};
  }

  /// The C of a class with this weight, or 0 if the format does not hold it.
  constexpr int32_t weighted_c(double weight) const {
    return holds_c(to_fixed(static_cast<double>(c) * weight, 0))
               ? static_cast<int32_t>(to_fixed(static_cast<double>(c) * weight, 0))
               : 0;
  }

  constexpr bool holds_c(int64_t bits) const {
    return bits > 0 && bits <= FixedFormat::largest(format.word_bits());
  }

  constexpr Status check() const {
    return !format.valid() ? Status::bad_format
           : !holds_c(c)   ? Status::bad_c
           : gamma_log2 >= least_gamma_log2 && gamma_log2 <= most_gamma_log2 && tolerance > 0
               ? Status::ok
               : Status::bad_option;
  }

  /// What fitlet_fixed_kernel() takes.
  constexpr int scale_log2() const { return gamma_log2 - format.resolved().input_frac_bits; }

 private:
  static constexpr int32_t tolerance_for(double tol, FixedFormat format) {
    return tol > 0 ? static_cast<int32_t>(
                         lesser<int64_t>(greater<int64_t>(to_fixed(tol, format.f_frac_bits()), 1),
                                         FixedFormat::largest(format.f_bits())))
                   : 0;
  }
};

constexpr size_t class_pairs(size_t classes) { return classes * (classes - 1) / 2; }

/// The 32-bit words of memory that FixedSvm needs beside the rows: 9 bytes a row for two classes.
constexpr size_t fixed_svm_words(size_t rows, size_t classes = 2) noexcept {
  return rows * (classes == 2 ? 2 : classes + 1) + class_pairs(classes) + (rows + 3) / 4;
}

}  // namespace embedded
}  // namespace fitlet
