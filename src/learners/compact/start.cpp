#include "learners/compact/start.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "runtime/threads.hpp"

namespace fitlet::compact {
namespace {

/// Subspace iteration makes this many passes over this many panels. The descent mends the rest, so
/// more of either only costs time.
constexpr int subspace_passes = 4;
constexpr std::size_t subspace_panels = 16;

/// A typical row is at distance 1 from the mean, and at the start a kernel falls to a quarter over
/// that distance. Broader kernels learn slowly, and narrower ones leave rows without a gradient, so
/// a given gamma may depart from it only by so many octaves.
constexpr double first_log_sharpness = 1;
constexpr double gamma_octaves = 4;

/// A centre that starts on a wild row would never be of use, so its coordinates stop here.
constexpr float farthest_start = 4;

/// Clearances are measured against this many rows, in at most this many dimensions. With fewer they
/// are too large; with more they take longer than a trial.
constexpr std::size_t reference_rows = 4096;
constexpr std::size_t reference_dims = 32;

/// Gram-Schmidt on the rows of the metric. A row that adds no direction becomes 0.
void orthonormalise(Network& network) {
  const Table& metric = network.metric;
  const auto row = [&](std::size_t a) {
    return std::span(&network.values[metric.at(a, 0)], metric.columns);
  };
  const auto dot = [&](std::size_t a, std::size_t b) {
    return std::inner_product(row(a).begin(), row(a).end(), row(b).begin(), 0.0, std::plus(),
                              std::multiplies<double>());
  };
  for (std::size_t a = 0; a < metric.rows; ++a) {
    runtime::Context().poll();
    for (std::size_t b = 0; b < a; ++b) {
      const auto overlap = static_cast<float>(dot(a, b));
      for (std::size_t j = 0; j < metric.columns; ++j) row(a)[j] -= overlap * row(b)[j];
    }
    const double length = std::sqrt(dot(a, a));
    for (float& value : row(a)) value = length > 0 ? static_cast<float>(value / length) : 0;
  }
}

void start_metric(Network& network, const TrainingSet& set, std::size_t panels, Pass& pass) {
  const Shape& shape = network.shape;
  if (shape.dims == shape.features) {
    for (std::size_t j = 0; j < shape.dims; ++j) {
      network.values[network.metric.at(shape.projected ? j : 0, j)] = 1;
    }
    return;
  }
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): any start will do.
  network.metric.for_each([&](std::size_t at) { network.values[at] = random() % 2 == 0 ? 1 : -1; });
  Floats scratch = blank_panel(shape.features);
  for (int round = 0; round < subspace_passes; ++round) {
    Floats product(network.metric.end());
    for (std::size_t index = 0; index < std::min(panels, subspace_panels); ++index) {
      runtime::Context().poll();
      const float* const x = set.panel(index, scratch);
      panel_steps().add_dots(x, shape.features, pass.project(x), shape.dims, product.data(),
                             network.metric.stride);
    }
    network.metric.for_each([&](std::size_t at) { network.values[at] = product[at]; });
    orthonormalise(network);
  }
}

/// `count` places in the first panels, from each class in turn. A class with too few repeats them.
std::vector<std::size_t> places_by_class(const TrainingSet& set, std::size_t panels,
                                         std::size_t count) {
  std::vector<std::vector<std::size_t>> by_class(std::max<std::size_t>(1, set.classes.size()));
  for (std::size_t at = 0; at < panels * panel_rows; ++at) {
    auto& own = by_class[set.classes.empty() ? 0 : static_cast<std::size_t>(set.targets[at])];
    if (own.size() < count) own.push_back(at);
  }
  std::erase(by_class, std::vector<std::size_t>());
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < count; ++i) {
    const auto& own = by_class[i % by_class.size()];
    places.push_back(own[i / by_class.size() % own.size()]);
  }
  return places;
}

/// A network with a centre on each of `places`, a sharpness of 1, and no weights.
Network on_rows(const TrainingSet& set, std::size_t panels, const Shape& shape,
                std::span<const std::size_t> places) {
  Network network(shape);
  const Exponents unused;
  Pass pass(network, unused);
  start_metric(network, set, panels, pass);
  Floats x = blank_panel(shape.features);
  for (std::size_t first = 0; first < shape.centers; first += panel_rows) {
    std::vector<RowIndex> rows;
    for (const std::size_t at : linalg::block_of(places, first / panel_rows, panel_rows)) {
      rows.push_back(set.rows[at]);
    }
    set.load(rows, x);
    const float* const z = pass.project(x.data());
    for (std::size_t j = 0; j < shape.dims; ++j) {
      for (std::size_t r = 0; r < rows.size(); ++r) {
        network.values[network.centers.at(j, first + r)] =
            std::clamp(z[j * panel_rows + r], -farthest_start, farthest_start);
      }
    }
  }
  return network;
}

}  // namespace

Network start_network(const TrainingSet& set, std::size_t panels, const Shape& shape,
                      const Gamma& gamma, std::uint64_t seed) {
  const std::vector<std::size_t> places = places_by_class(set, panels, shape.centers);
  Network network = on_rows(set, panels, shape, places);

  // Moving the centres a little parts those on equal rows, and leaves no row in the model.
  std::mt19937_64 random(seed);
  const float jitter = 0.1F / std::sqrt(static_cast<float>(shape.dims));
  network.centers.for_each([&](std::size_t at) {
    network.values[at] += jitter * (static_cast<float>(random() % 2048) / 1024 - 1);
  });
  // Variances of 1 each would sum to the number of features.
  const double given = gamma.value * std::numbers::log2e * static_cast<double>(shape.features);
  const auto log_sharpness =
      static_cast<float>(gamma.rule != Gamma::Rule::given
                             ? first_log_sharpness
                             : std::clamp(std::log2(given), first_log_sharpness - gamma_octaves,
                                          first_log_sharpness + gamma_octaves));
  network.log_sharpness.for_each([&](std::size_t at) { network.values[at] = log_sharpness; });
  for (std::size_t i = 0; !set.classes.empty() && i < shape.centers; ++i) {
    const auto label = static_cast<std::size_t>(set.targets[places[i]]);
    const bool single = shape.scores == 1;
    network.values[network.weights.at(single ? 0 : label, i)] = single && label == 0 ? -1 : 1;
  }
  return network;
}

void narrow_to_spacing(Network& network) {
  // So many centres give the median well enough.
  constexpr std::size_t probes = 32;
  const Table& centers = network.centers;
  std::vector<float> nearest(std::min(probes, centers.columns), HUGE_VALF);
  for (std::size_t i = 0; i < nearest.size(); ++i) {
    for (std::size_t other = 0; other < centers.columns; ++other) {
      float squares = 0;
      for (std::size_t j = 0; j < centers.rows; ++j) {
        const float gap = network.values[centers.at(j, i)] - network.values[centers.at(j, other)];
        squares += gap * gap;
      }
      if (squares > 0) nearest[i] = std::min(nearest[i], squares);
    }
  }
  std::ranges::sort(nearest);
  const float log_sharpness = -std::log2(nearest[nearest.size() / 2]);
  network.log_sharpness.for_each(
      [&](std::size_t at) { network.values[at] = std::max(network.values[at], log_sharpness); });
}

std::vector<float> clearances(const TrainingSet& set, const runtime::Context& context) {
  // With the reference rows as centres, an exponent is minus a squared distance.
  std::vector<std::size_t> places(std::min(reference_rows, set.trial_panels * panel_rows));
  std::iota(places.begin(), places.end(), 0);
  const std::size_t dims = std::min(set.features(), reference_dims);
  const Shape shape{set.features(), dims, dims < set.features(), places.size(), 1};
  const Network network = on_rows(set, set.trial_panels, shape, places);
  Exponents exponents;
  exponents.refresh(network);

  std::vector<float> result(set.rows.size());
  const auto measure = [&](std::size_t first, std::size_t end, std::size_t /*member*/) {
    Pass pass(network, exponents);
    Floats scratch = blank_panel(shape.features);
    Floats lines = blank_panel(line_group);
    for (std::size_t index = first; index < end; ++index) {
      context.poll();
      const float* const z = pass.project(set.panel(index, scratch));
      const float* const targets = &set.targets[index * panel_rows];
      // Where no other class is in sight, the clearance is that of a typical pair of rows.
      std::array<float, panel_rows> nearest{};
      nearest.fill(-2);
      for (std::size_t i = 0; i < places.size(); ++i) {
        if (i % line_group == 0) {
          panel_steps().multiply(exponents.factor().slice_rows(i, line_group), z, lines.data(),
                                 panel_rows);
        }
        const float label = set.targets[places[i]];
        const float* const line = &lines[i % line_group * panel_rows];
#pragma omp simd
        for (std::size_t r = 0; r < panel_rows; ++r) {
          const float candidate = line[r] - (targets[r] == label ? 4.0F : 0.0F);
          nearest[r] = candidate > nearest[r] ? candidate : nearest[r];
        }
      }
      for (std::size_t r = 0; r < panel_rows; ++r) {
        result[index * panel_rows + r] = std::pow(std::max(0.0F, -nearest[r]), 0.75F);
      }
    }
  };
  runtime::for_each_share(
      set.panels(), context.for_work(shape.cost() * static_cast<double>(result.size())), measure);
  return result;
}

}  // namespace fitlet::compact
