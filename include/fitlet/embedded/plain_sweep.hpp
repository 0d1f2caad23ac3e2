#pragma once

#include "language.hpp"

namespace fitlet {
namespace embedded {

/// The passes over U that update_factors() needs, for a processor without vectors.
///
/// U is packed in panels of four columns, each stored row by row, so that one load of x_i or g_i
/// serves four elements and the panel is read in order.
template <class Number>
struct PlainSweep {
  using Real = Number;
  static constexpr size_t width = 4;

  Real* upper;
  const Real* x;
  /// Receives g = Cx.
  Real* gain;
  Real f[width];

  /// Where U(row, column) is, for row < column. A panel ends with its own triangle, by columns.
  static size_t offset(size_t row, size_t column) {
    const size_t k = column % width;
    const size_t first = column - k;
    if (row < first) return triangle(first) + row * width + k;
    return triangle(first) + first * width + triangle(k) + (row - first);
  }

  static Real running_sums(const Real* terms, Real start, Real* before) {
    FITLET_DEVICE_UNROLL
    for (size_t k = 0; k < width; ++k) {
      before[k] = start;
      start += terms[k];
    }
    return start;
  }

  const Real* project(size_t first) {
    const Real* u = upper + triangle(first);
    const Real* const own = x + first;
    Real sums[width] = {own[0], own[1], own[2], own[3]};
    for (const Real* inputs = x; inputs != own; inputs += width, u += width * width) {
      FITLET_DEVICE_UNROLL
      for (size_t i = 0; i < width; ++i) {
        FITLET_DEVICE_UNROLL
        for (size_t k = 0; k < width; ++k) sums[k] += u[i * width + k] * inputs[i];
      }
    }
    sums[1] += u[0] * own[0];
    sums[2] += u[1] * own[0] + u[2] * own[1];
    sums[3] += u[3] * own[0] + u[4] * own[1] + u[5] * own[2];
    FITLET_DEVICE_UNROLL
    for (size_t k = 0; k < width; ++k) f[k] = sums[k];
    return f;
  }

  void update(size_t first, const Real* __restrict v, const Real* __restrict lambda) const {
    const auto apply = [&](Real& element, Real& g, size_t k) {
      const Real old = element;
      element = old + lambda[k] * g;
      g += v[k] * old;
    };
    Real* u = upper + triangle(first);
    Real* const own = gain + first;
    for (Real* stored = gain; stored != own; stored += width, u += width * width) {
      FITLET_DEVICE_UNROLL
      for (size_t i = 0; i < width; ++i) {
        Real g = stored[i];
        FITLET_DEVICE_UNROLL
        for (size_t k = 0; k < width; ++k) apply(u[i * width + k], g, k);
        stored[i] = g;
      }
    }
    FITLET_DEVICE_UNROLL
    for (size_t i = 0; i < width; ++i) {
      Real g = v[i];
      FITLET_DEVICE_UNROLL
      for (size_t k = i + 1; k < width; ++k) apply(u[triangle(k) + i], g, k);
      own[i] = g;
    }
  }

  void finish() const {}

 private:
  static constexpr size_t triangle(size_t size) { return size * (size - 1) / 2; }
};

}  // namespace embedded
}  // namespace fitlet
