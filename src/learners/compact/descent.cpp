#include "learners/compact/descent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "learners/common/shuffle.hpp"
#include "runtime/threads.hpp"

namespace fitlet::compact {
namespace {

/// Adam's rate at the start, and how far each kind of value moves for it. At half the rate a fit
/// needs twice the steps; at twice, its noise costs accuracy. Weights must grow to tens to give a
/// classifier its margins, but a regression's stay near 1.
constexpr double first_rate = 0.04;
constexpr double projection_mobility = 0.5;
constexpr double class_weight_mobility = 12;
constexpr double amount_weight_mobility = 0.4;
constexpr double amount_bias_mobility = 0.1;
/// See Schedule::broad. Twice this decay already costs accuracy.
constexpr double broad_sharpness_mobility = 0.2;
constexpr double broad_decay = 0.1;
/// Those are for this many centres or fewer. More have less far to go, and do better on new data if
/// they go gently: the rate and the weights' mobility each fall with the cube root of their number.
constexpr double few_centers = 64;
/// The rate rises over this share of a run. Without that, the first steps scatter the centres.
constexpr double warm_up = 0.03;
/// The shares of Adam's running means that a step replaces. With a longer memory of the squares,
/// the steps shrink as the loss does, and the fit ends short.
constexpr double gradient_share = 0.1;
constexpr double square_share = 0.01;

/// The weights decay at this over C times the rows. More costs small models accuracy.
constexpr double decay_rows = 5;
/// The share of a label that is spread over all classes, by their sizes. It bounds the scores of
/// rows that are fitted already, which otherwise grow until the model overfits; more blurs the
/// boundaries.
constexpr float label_smoothing = 0.002F;
/// A regression's error counts linearly beyond this many spreads, so that a wild target pulls
/// little. With less, the model misses the long tail of a skewed target.
constexpr float quadratic_range = 3;

/// Beyond these, a kernel is flat or a spike, and its exponent loses its digits in float32.
constexpr float least_log_sharpness = -8;
constexpr float most_log_sharpness = 10;
/// In integers, a byte holds each kernel's sharpness. With a wider range than this, the broadest
/// ones are rounded beyond repair; with a narrower one, a model cannot have both detail and reach.
constexpr float most_sharpness_octaves = 5;
constexpr float dropped_log_height = -64;

/// Values are frozen between these shares of a run. Earlier, the grids are chosen for a network
/// that still changes; later, the rate is too low to make up for the rounding.
constexpr double freezing_starts = 0.6;
constexpr double freezing_ends = 0.95;

/// A step takes two panels, or more if the run would otherwise have more steps than this. Larger
/// batches cost less a row, and let more threads help, but fewer steps learn less.
constexpr std::size_t most_steps_of_two_panels = 16000;
constexpr std::size_t most_panels_per_step = 32;

/// Noise is read from a random place in a table of so many values. Fewer repeat too often.
constexpr std::size_t noise_values = 1 << 12;

Floats mobility_of(const Network& network, bool regression, bool broad) {
  const Shape& shape = network.shape;
  Floats mobility(network.values.size());
  const double pace = std::cbrt(std::min(1.0, few_centers / static_cast<double>(shape.centers)));
  const auto set = [&](const Table& table, double value) {
    table.for_each([&](std::size_t at) { mobility[at] = static_cast<float>(pace * value); });
  };
  // Adam moves each value about equally far, so a vector moves by the root of its length.
  set(network.metric, shape.projected ? projection_mobility / std::sqrt(shape.features) : 1);
  set(network.centers, 1 / std::sqrt(shape.dims));
  set(network.log_sharpness, broad ? broad_sharpness_mobility : 1);
  set(network.weights, pace * (regression ? amount_weight_mobility : class_weight_mobility));
  set(network.bias, regression ? amount_bias_mobility : 1);
  return mobility;
}

/// Nearly normal values of variance 1, which unlike std::normal_distribution's are the same with
/// every standard library: each is a sum of four uniform ones.
std::vector<float> noise_table(std::mt19937_64& random) {
  std::vector<float> table(noise_values + panel_rows);
  for (float& value : table) {
    std::uint64_t bits = random();
    for (int part = 0; part < 4; ++part, bits >>= 16U) value += static_cast<float>(bits & 0xFFFFU);
    value = (value / 0xFFFF - 2) * std::sqrt(3.0F);
  }
  return table;
}

/// One thread's share of each step.
class GradientSum {
 public:
  GradientSum(const Network& network, const Exponents& exponents, const TrainingSet& set,
              const Schedule& schedule, std::span<const float> noise, double epsilon)
      : set_(set),
        schedule_(schedule),
        noise_(noise),
        epsilon_(static_cast<float>(epsilon / set.target_spread)),
        pass_(network, exponents),
        x_(blank_panel(set.features())),
        gradient_(network.values.size()) {}

  Floats& gradient() { return gradient_; }

  void add(std::size_t panel, std::uint64_t seed) {
    const float* x = set_.panel(panel, x_);
    if (!noise_.empty()) x = add_noise(x, &schedule_.clearances[panel * panel_rows], seed);
    float* const scores = pass_.forward(x);
    differentiate(scores, &set_.targets[panel * panel_rows], &set_.weights[panel * panel_rows]);
    pass_.backward(x, gradient_);
  }

 private:
  const float* add_noise(const float* x, const float* clearances, std::uint64_t seed) {
    std::minstd_rand random(static_cast<std::uint32_t>(seed));
    for (std::size_t j = 0; j < set_.features(); ++j, x += panel_rows) {
      const float size = static_cast<float>(schedule_.noise) * set_.standardiser.spreads[j];
      const float* const noise = &noise_[random() % noise_values];
      float* const out = &x_[j * panel_rows];
#pragma omp simd
      for (std::size_t r = 0; r < panel_rows; ++r) out[r] = x[r] + size * clearances[r] * noise[r];
    }
    return x_.data();
  }

  /// Replaces the scores by the derivatives of the weighted loss.
  void differentiate(float* scores, const float* targets, const float* weights) const {
    if (set_.classes.empty()) {
      for (std::size_t r = 0; r < panel_rows; ++r) {
        const float error = scores[r] - targets[r];
        const float excess = error - std::clamp(error, -epsilon_, epsilon_);
        scores[r] = weights[r] * std::clamp(excess, -quadratic_range, quadratic_range);
      }
      return;
    }
    const std::size_t lines = set_.scores();
    panel_steps().softmax(scores, lines);
    for (std::size_t k = 0; k < lines; ++k, scores += panel_rows) {
      const std::size_t place = lines == 1 ? 1 : k;
      const auto label = static_cast<float>(place);
      const float of_each = label_smoothing * static_cast<float>(set_.class_shares[place]);
#pragma omp simd
      for (std::size_t r = 0; r < panel_rows; ++r) {
        const float own = targets[r] == label ? 1 - label_smoothing : 0.0F;
        scores[r] = weights[r] * (scores[r] - of_each - own);
      }
    }
  }

  const TrainingSet& set_;
  const Schedule& schedule_;
  std::span<const float> noise_;
  float epsilon_;
  Pass pass_;
  Floats x_;
  Floats gradient_;
};

/// Adam's rule, with decay as in Loshchilov and Hutter's AdamW.
class Optimiser {
 public:
  Optimiser(Network& network, bool regression, bool broad, double decay)
      : network_(network),
        decay_(decay),
        metric_decay_(broad ? broad_decay : 0),
        mobility_(mobility_of(network, regression, broad)),
        mean_(mobility_.size()),
        square_(mobility_.size()) {}

  Floats& mobility() { return mobility_; }

  void step(const Floats& gradient, double rate) {
    // Until the running means are full, they are plain means.
    const double share = 1 / static_cast<double>(++steps_);
    const auto move = [&](std::size_t first, std::size_t end, double decay) {
      const AdamStep step{static_cast<float>(rate),
                          static_cast<float>(std::max(gradient_share, share)),
                          static_cast<float>(std::max(square_share, share)),
                          static_cast<float>(std::min(rate * decay, 1 / class_weight_mobility))};
      panel_steps().adam(step, &gradient[first], &mobility_[first], &mean_[first], &square_[first],
                         &network_.values[first], end - first);
    };
    move(0, network_.centers.end(), metric_decay_);
    move(network_.log_sharpness.start, network_.log_sharpness.end(), 0);
    move(network_.weights.start, network_.weights.end(), decay_);
    move(network_.bias.start, network_.bias.end(), 0);
    network_.log_sharpness.for_each([&](std::size_t at) {
      float& value = network_.values[at];
      value = std::clamp(value, least_log_sharpness, most_log_sharpness);
    });
    if (network_.shape.projected) return;
    network_.metric.for_each(
        [&](std::size_t at) { network_.values[at] = std::max(network_.values[at], 0.0F); });
  }

 private:
  Network& network_;
  double decay_;
  double metric_decay_;
  Floats mobility_;
  Floats mean_;
  Floats square_;
  std::size_t steps_ = 0;
};

/// Draws the sharpest and the broadest kernels toward each other.
void limit_sharpness_range(Network& network) {
  float least = most_log_sharpness;
  float most = least_log_sharpness;
  network.log_sharpness.for_each([&](std::size_t at) {
    least = std::min(least, network.values[at]);
    most = std::max(most, network.values[at]);
  });
  const float excess = (most - least - most_sharpness_octaves) / 2;
  if (excess <= 0) return;
  network.log_sharpness.for_each([&](std::size_t at) {
    network.values[at] = std::clamp(network.values[at], least + excess, most - excess);
  });
}

void drop_centers(Network& network, double share, std::mt19937_64& random) {
  network.log_height.for_each([&](std::size_t at) {
    const bool dropped = std::ldexp(static_cast<double>(random() >> 32U), -32) < share;
    network.values[at] = dropped ? dropped_log_height : 0;
  });
}

/// Adam's steps leave traces even where targets are constant and there is nothing to learn.
void clear_traces(Network& network) {
  constexpr float largest_trace = 1e-6F;
  const auto outputs = std::span(network.values).subspan(network.weights.start);
  if (std::ranges::all_of(outputs, [](float value) { return std::abs(value) < largest_trace; })) {
    std::ranges::fill(outputs, 0.0F);
  }
}

}  // namespace

std::optional<Rounding> descend(Network& network, const TrainingSet& set, const Schedule& schedule,
                                const CompactOptions& options, const runtime::Context& context) {
  if (schedule.panels_to_see == 0) return std::nullopt;
  const std::size_t batch =
      std::min({2 * runtime::divide_up(schedule.panels_to_see, 2 * most_steps_of_two_panels),
                most_panels_per_step, schedule.panels});
  const std::size_t steps = runtime::divide_up(schedule.panels_to_see, batch);
  const runtime::Context team =
      context.for_work(network.shape.cost() * static_cast<double>(batch * panel_rows) / 2)
          .at_most(batch);

  std::mt19937_64 random(options.random_state);
  const std::vector<float> noise = schedule.noise > 0 ? noise_table(random) : std::vector<float>();
  Exponents exponents;
  std::vector<GradientSum> sums;
  sums.reserve(team.threads());
  while (sums.size() < team.threads()) {
    sums.emplace_back(network, exponents, set, schedule, noise, options.epsilon);
  }
  Optimiser optimiser(network, set.classes.empty(), schedule.broad,
                      decay_rows / (options.C * static_cast<double>(set.distinct_rows)));
  std::optional<Rounding> rounding;
  std::vector<RowIndex> order = linalg::row_range(0, schedule.panels);

  for (std::size_t step = 0, next = 0; step < steps; ++step, next += batch) {
    context.poll();
    const double done = (static_cast<double>(step) + 0.5) / static_cast<double>(steps);
    if (schedule.rounded && done >= freezing_starts) {
      if (!rounding) rounding.emplace(network, *schedule.rounded, random());
      rounding->freeze((done - freezing_starts) / (freezing_ends - freezing_starts), network,
                       optimiser.mobility());
    }
    if (next >= order.size()) {
      learners::shuffle(std::span(order), random);
      next = 0;
    }
    if (schedule.dropout > 0) drop_centers(network, schedule.dropout, random);
    exponents.refresh(network);

    const std::uint64_t seed = random();
    runtime::for_each_share(
        batch, team, [&](std::size_t first, std::size_t end, std::size_t member) {
          std::ranges::fill(sums[member].gradient(), 0.0F);
          for (std::size_t i = first; i < end; ++i) {
            sums[member].add(order[(next + i) % order.size()], seed * (2 * i + 1) >> 32U);
          }
        });
    Floats& gradient = sums[0].gradient();
    for (GradientSum& other : std::span(sums).subspan(1)) {
      std::ranges::transform(gradient, other.gradient(), gradient.begin(), std::plus());
    }
    exponents.finish_gradient(network, gradient);
    const double left = 1 - std::lerp(schedule.from, schedule.to, done);
    optimiser.step(gradient, first_rate * std::min(left, done / warm_up));
    if (options.max_bytes != 0 && !rounding) limit_sharpness_range(network);
  }

  if (rounding) rounding->freeze(1, network, optimiser.mobility());
  if (schedule.dropout > 0) {
    // All centres together must add up to what the kept ones did.
    drop_centers(network, 0, random);
    const auto kept = static_cast<float>(1 - schedule.dropout);
    network.weights.for_each([&](std::size_t at) { network.values[at] *= kept; });
    if (rounding) rounding->scale_weights(kept);
  }
  clear_traces(network);
  return rounding;
}

}  // namespace fitlet::compact
