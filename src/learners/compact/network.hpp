#pragma once

#include <cstddef>
#include <span>

#include "learners/compact/panel_steps.hpp"
#include "runtime/aligned.hpp"

// A compact model in float32, and its gradient. For standardised features x,
//
//     z = metric x,    h_i = 2^(-2^log_sharpness_i |z - center_i|^2),    scores = bias + weights h.
namespace fitlet::compact {

using Floats = runtime::AlignedVector<float>;

/// The floats in a panel of so many lines, which is padded to whole groups of them.
constexpr std::size_t panel_size(std::size_t lines) {
  return runtime::round_up(lines, line_group) * panel_rows;
}
inline Floats blank_panel(std::size_t lines) { return Floats(panel_size(lines)); }

struct Shape {
  std::size_t features = 0;
  /// The length of z.
  std::size_t dims = 0;
  /// Whether the metric is a matrix. Otherwise it is a factor for each feature.
  bool projected = false;
  std::size_t centers = 0;
  std::size_t scores = 0;

  [[nodiscard]] std::size_t metric_rows() const { return projected ? dims : 1; }
  /// The time of a forward and a backward pass for one row, in multiply-adds.
  [[nodiscard]] double cost() const;

  bool operator==(const Shape&) const = default;
};

/// One table of a Parameters. Its rows are padded with zeros to whole groups.
struct Table {
  std::size_t start = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;

  Table() = default;
  /// A table that follows `before`.
  Table(const Table& before, std::size_t height, std::size_t width);

  [[nodiscard]] std::size_t at(std::size_t row, std::size_t column) const {
    return start + row * stride + column;
  }
  [[nodiscard]] std::size_t end() const { return at(rows, 0); }
  /// Calls visit(place) for each entry.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t place = at(row, 0); place < at(row, columns); ++place) visit(place);
    }
  }
};

/// All that is learned, in one array, so that a gradient has the same layout. The tables that have
/// an entry for each centre have it in their columns.
struct Network {
  Network() = default;
  /// With values of 0.
  explicit Network(const Shape& size);

  Shape shape;
  Table metric;
  Table centers;
  Table log_sharpness;
  /// Added to each exponent. It is 0, except that a centre is dropped for a step by lowering it.
  Table log_height;
  Table weights;
  Table bias;
  Floats values;

  [[nodiscard]] Factor factor(const Table& table) const {
    return {&values[table.start], table.rows, table.columns, table.stride, 1};
  }
};

/// Makes the exponent of each h_i a product with (z, |z|^2, 1), since for a sharpness s,
/// -s |z - c|^2 = 2 s c'z - s |z|^2 - s |c|^2. It must be refreshed when the network changes.
class Exponents {
 public:
  void refresh(const Network& network);

  [[nodiscard]] const Factor& factor() const { return factor_; }
  /// Turns the gradient that Pass::backward() summed into that of the network's values.
  void finish_gradient(const Network& network, Floats& gradient) const;

 private:
  Floats values_;
  Factor factor_{};
};

/// One thread's way through a network, for a panel of rows at a time.
class Pass {
 public:
  /// The arguments must outlive this.
  Pass(const Network& network, const Exponents& exponents);

  /// Returns the lines of z, |z|^2 and 1. `x` is a panel with a line for each feature.
  const float* project(const float* x, std::size_t rows = panel_rows);
  /// Returns the lines of the scores, which the caller may overwrite.
  float* forward(const float* x, std::size_t rows = panel_rows);
  /// The lines of h, after forward().
  [[nodiscard]] const float* activations() const { return h_.data(); }

  /// Adds to `gradient`, once the caller has replaced the scores by the loss's derivatives. Each
  /// table's gradient is right up to a constant factor, which Adam's rule ignores.
  void backward(const float* x, Floats& gradient);

 private:
  const Network& network_;
  const Exponents& exponents_;
  Floats z_;
  Floats h_;
  Floats scores_;
  Floats z_gradient_;
};

}  // namespace fitlet::compact
