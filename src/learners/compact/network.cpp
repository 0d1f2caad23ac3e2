#include "learners/compact/network.hpp"

#include <algorithm>
#include <cmath>

namespace fitlet::compact {
namespace {

/// The centres whose lines a backward pass keeps in the first-level cache. With fewer, the gradient
/// of z is loaded and stored more often.
constexpr std::size_t centers_per_chunk = 2 * line_group;

/// The exponential of a centre, and its share of the sums over lanes, in multiply-adds.
constexpr double cost_per_center = 24;

float sum_of_products(const float* a, const float* b) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t r = 0; r < panel_rows; ++r) sum += a[r] * b[r];
  return sum;
}

}  // namespace

double Shape::cost() const {
  return static_cast<double>(2 * features * (metric_rows() + 2)) +
         static_cast<double>(centers) * (cost_per_center + 3 * static_cast<double>(dims + scores));
}

// An odd number of groups keeps a column's entries off each other's cache sets.
Table::Table(const Table& before, std::size_t height, std::size_t width)
    : start(before.end()),
      rows(height),
      columns(width),
      stride((runtime::divide_up(width, line_group) | 1U) * line_group) {}

Network::Network(const Shape& size)
    : shape(size),
      metric({}, size.metric_rows(), size.features),
      centers(metric, size.dims, size.centers),
      log_sharpness(centers, 1, size.centers),
      log_height(log_sharpness, 1, size.centers),
      weights(log_height, size.scores, size.centers),
      bias(weights, 1, size.scores),
      values(bias.end()) {}

void Exponents::refresh(const Network& network) {
  const auto [start, dims, count, stride] = network.centers;
  values_.resize((dims + 2) * stride);
  factor_ = {values_.data(), count, dims + 2, 1, stride};
  float* const of_norm = &values_[dims * stride];
  float* const constant = of_norm + stride;
  for (std::size_t i = 0; i < count; ++i) {
    of_norm[i] = -std::exp2(network.values[network.log_sharpness.at(0, i)]);
    constant[i] = network.values[network.log_height.at(0, i)];
  }
  for (std::size_t j = 0; j < dims; ++j) {
    const float* const center = &network.values[start + j * stride];
    float* const linear = &values_[j * stride];
    for (std::size_t i = 0; i < count; ++i) {
      linear[i] = -2 * of_norm[i] * center[i];
      constant[i] += of_norm[i] * center[i] * center[i];
    }
  }
}

// The tables of the centres, the sharpness and the heights lie one after another, and hold the
// gradient of the exponents' rows: the factors of z, of |z|^2 and of 1.
void Exponents::finish_gradient(const Network& network, Floats& gradient) const {
  const std::size_t dims = network.shape.dims;
  const std::size_t count = network.shape.centers;
  const float* const of_norm = &values_[dims * network.centers.stride];
  float* const of_sharpness = &gradient[network.log_sharpness.start];
  const float* const of_constant = &gradient[network.log_height.start];
  for (std::size_t j = 0; j < dims; ++j) {
    const float* const center = &network.values[network.centers.at(j, 0)];
    float* const own = &gradient[network.centers.at(j, 0)];
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      const float pull = own[i] - center[i] * of_constant[i];
      of_sharpness[i] -= center[i] * (own[i] + pull);
      own[i] = -of_norm[i] * pull;
    }
  }
  for (std::size_t i = 0; i < count; ++i) of_sharpness[i] *= of_norm[i];
}

Pass::Pass(const Network& network, const Exponents& exponents)
    : network_(network),
      exponents_(exponents),
      z_(blank_panel(network.shape.dims + 2)),
      scores_(blank_panel(network.shape.scores)) {
  std::fill_n(&z_[(network.shape.dims + 1) * panel_rows], panel_rows, 1.0F);
}

const float* Pass::project(const float* x, std::size_t rows) {
  const Shape& shape = network_.shape;
  if (shape.projected) {
    panel_steps().multiply(network_.factor(network_.metric), x, z_.data(), rows);
  }
  for (std::size_t j = 0; !shape.projected && j < shape.dims; ++j) {
    const float factor = network_.values[network_.metric.at(0, j)];
    const std::size_t line = j * panel_rows;
    for (std::size_t at = line; at < line + rows; ++at) z_[at] = factor * x[at];
  }
  float* const norms = &z_[shape.dims * panel_rows];
  std::fill_n(norms, rows, 0.0F);
  for (const float* z = z_.data(); z < norms; z += panel_rows) {
    for (std::size_t r = 0; r < rows; ++r) norms[r] += z[r] * z[r];
  }
  return z_.data();
}

float* Pass::forward(const float* x, std::size_t rows) {
  const Shape& shape = network_.shape;
  const PanelSteps& steps = panel_steps();
  project(x, rows);
  h_.resize(panel_size(shape.centers));
  for (std::size_t k = 0; k < shape.scores; ++k) {
    std::fill_n(&scores_[k * panel_rows], rows, network_.values[network_.bias.at(0, k)]);
  }
  const Factor by_center = network_.factor(network_.weights).transposed();
  for (std::size_t first = 0; first < shape.centers; first += centers_per_chunk) {
    const std::size_t count = std::min(centers_per_chunk, shape.centers - first);
    float* const h = &h_[first * panel_rows];
    steps.multiply_exp2(exponents_.factor().slice_rows(first, count), z_.data(), h, rows);
    steps.multiply_add(by_center.slice_rows(first, count).transposed(), h, scores_.data(), rows);
  }
  return scores_.data();
}

void Pass::backward(const float* x, Floats& gradient) {
  const Shape& shape = network_.shape;
  const PanelSteps& steps = panel_steps();
  const float* const ones = &z_[(shape.dims + 1) * panel_rows];
  steps.add_dots(scores_.data(), shape.scores, ones, 1, &gradient[network_.bias.start], 0);

  z_gradient_.assign((shape.dims + 1) * panel_rows, 0.0F);
  const Factor by_center = network_.factor(network_.weights).transposed();
  const std::size_t stride = network_.centers.stride;
  for (std::size_t first = 0; first < shape.centers; first += centers_per_chunk) {
    const std::size_t count = std::min(centers_per_chunk, shape.centers - first);
    float* const h = &h_[first * panel_rows];
    steps.add_dots(h, count, scores_.data(), shape.scores, &gradient[network_.weights.at(0, first)],
                   stride);
    // From here on, h holds the gradient of the exponents.
    steps.multiply_into(by_center.slice_rows(first, count), scores_.data(), h, panel_rows);
    steps.add_dots(h, count, z_.data(), shape.dims + 2, &gradient[network_.centers.at(0, first)],
                   stride);
    steps.multiply_add(
        exponents_.factor().slice_rows(first, count).transposed().slice_rows(0, shape.dims + 1), h,
        z_gradient_.data(), panel_rows);
  }

  const float* const of_norms = &z_gradient_[shape.dims * panel_rows];
  for (std::size_t j = 0; j < shape.dims; ++j) {
    float* const line = &z_gradient_[j * panel_rows];
    const float* const z = &z_[j * panel_rows];
    for (std::size_t r = 0; r < panel_rows; ++r) line[r] += 2 * of_norms[r] * z[r];
    if (!shape.projected) {
      gradient[network_.metric.at(0, j)] += sum_of_products(line, x + j * panel_rows);
    }
  }
  if (shape.projected) {
    steps.add_dots(x, shape.features, z_gradient_.data(), shape.dims,
                   &gradient[network_.metric.start], network_.metric.stride);
  }
}

}  // namespace fitlet::compact
