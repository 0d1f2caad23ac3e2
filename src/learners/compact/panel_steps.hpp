#pragma once

#include <cstddef>

// The float32 steps from which a compact model's passes are made. They work on panels: a line of a
// panel holds one quantity for `panel_rows` rows side by side. So a vector's lanes are rows, and no
// number of features, centres or classes wastes any of them.
namespace fitlet::compact {

/// With fewer, the sums over a line's lanes take longer than its products; with more, the lines
/// that a step works on leave the first-level cache.
inline constexpr std::size_t panel_rows = 128;

/// PanelSteps::add_dots takes lines in groups of this many.
inline constexpr std::size_t line_group = 16;

/// A matrix of parameters, whose entry (i, j) is at values[i * row_stride + j * column_stride].
struct Factor {
  const float* values;
  std::size_t rows;
  std::size_t columns;
  std::size_t row_stride;
  std::size_t column_stride;

  [[nodiscard]] Factor transposed() const {
    return {values, columns, rows, column_stride, row_stride};
  }
  [[nodiscard]] Factor slice_rows(std::size_t first, std::size_t count) const {
    return {values + first * row_stride, count, columns, row_stride, column_stride};
  }
};

struct AdamStep {
  float rate;
  /// The share of the running means that this gradient, and its square, replace.
  float gradient_share;
  float square_share;
  /// The share of each value that weight decay takes.
  float decay;
};

struct PanelSteps {
  /// out = a in, out += a in, out *= a in and out = 2^(a in), for at least the first `rows` rows.
  using Product = void (*)(const Factor& a, const float* in, float* out, std::size_t rows);
  Product multiply;
  Product multiply_add;
  Product multiply_into;
  Product multiply_exp2;

  /// out[j * stride + i] += the dot product of line i of `many` and line j of `few`.
  void (*add_dots)(const float* many, std::size_t many_lines, const float* few,
                   std::size_t few_lines, float* out, std::size_t stride);

  /// Multiplies line_group ordinary rows of `width` values, a multiple of line_group, by `factors`.
  /// The results stop far beyond any centre, so that their squares stay finite.
  void (*scale_rows)(const double* rows, const double* factors, std::size_t width, float* out);

  /// Replaces each row's scores by their softmax; or a single score by its logistic function.
  void (*softmax)(float* scores, std::size_t lines);

  /// Moves `count` values, a multiple of line_group, by Adam's rule. Each moves `mobility` times as
  /// far. Reference: Kingma and Ba, "Adam: A Method for Stochastic Optimization", 2015.
  void (*adam)(const AdamStep& step, const float* gradient, const float* mobility, float* mean,
               float* square, float* values, std::size_t count);
};

[[nodiscard]] const PanelSteps& panel_steps();

}  // namespace fitlet::compact
