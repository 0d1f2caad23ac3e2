#include "learners/compact/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "learners/compact/rounding.hpp"
#include "platform/memory.hpp"

namespace fitlet::compact {
namespace {

/// A projection has at most this many dimensions. More cost time in proportion, and gain little
/// even on images; fewer lose what tells the classes apart.
constexpr std::size_t most_projected = 32;
/// Beyond this many features a projection is both quicker and better, if there are rows to learn it
/// from. Below it, scaling each feature is often the better, as it cannot mix in useless ones.
constexpr std::size_t most_unprojected = 256;
/// With more features than this, a narrower projection may leave the bytes for enough centres.
constexpr std::size_t most_features_to_keep = 24;

/// With fewer bytes than this for each feature, the tables take 4 bits a value in place of 8, which
/// can halve the error. With more they gain less, and unpacking them, not scaling the features,
/// would be what takes a Cortex-M4 past three instructions a byte.
constexpr std::size_t least_bytes_per_feature = 20;

/// With fewer rows for each centre, more centres only fit the noise.
constexpr std::size_t least_rows_per_center = 4;
/// The most that is chosen unasked. A prediction's time grows in proportion.
constexpr std::size_t most_chosen_centers = 4096;

/// Copies of its values, as floats, that training keeps of a network.
constexpr double network_copies = 8;

/// The largest number from 1 to `most` that satisfies `holds`, which the smaller ones do too; or 0.
template <class Holds>
std::size_t largest_that(std::size_t most, const Holds& holds) {
  std::size_t found = 0;
  for (std::size_t step = std::bit_floor(most); step > 0; step /= 2) {
    if (found + step <= most && holds(found + step)) found += step;
  }
  return found;
}

}  // namespace

Sizes::Sizes(const TrainingSet& set, const CompactOptions& options) : set_(set), options_(options) {
  const std::size_t features = set.features();
  if (options.max_bytes != 0 && features > CompactShape::most_features) {
    throw InvalidInput(fmt::format("{} takes at most {} features, but there are {}",
                                   spelled("max_bytes"), CompactShape::most_features, features));
  }
  double largest_offset = 0;
  for (std::size_t j = 0; j < features; ++j) {
    const double offset = set.standardiser.offsets[j] * set.standardiser.multipliers[j];
    largest_offset = std::max(largest_offset, std::abs(offset));
  }
  offset_bytes_ = offset_bytes_for(largest_offset * most_codes_per_unit);

  // The widest projection that leaves room for a centre for each dimension, and for each class.
  const std::size_t least = options.n_centers != 0 ? options.n_centers : set.classes.size();
  const std::size_t widest =
      largest_that(std::min<size_t>(features, most_projected), [&](std::size_t metric) {
        return fits(metric, options.n_centers != 0 ? least : std::max(least, 2 * metric));
      });
  const bool held_out = set.trial_panels < set.panels();
  if (features > 1) metrics_.push_back(std::max<std::size_t>(widest, 1));
  if (features <= most_unprojected || !held_out) {
    metrics_.insert(held_out ? metrics_.end() : metrics_.begin(), 0);
  }
  if (options.max_bytes != 0 && features > most_features_to_keep && widest > 2) {
    metrics_.push_back(2 * widest / 3);
    metrics_.push_back(widest / 3);
  }

  // A metric that leaves too few centres is kept only if there is no other.
  const std::size_t fewest = std::max<std::size_t>(options.n_centers, 1);
  for (const std::size_t centers : {fewest, least}) {
    const auto too_large = [&](std::size_t metric) {
      return !fits(metric, std::max(fewest, centers));
    };
    if (!std::ranges::all_of(metrics_, too_large)) std::erase_if(metrics_, too_large);
  }
  if (!fits(metrics_[0], fewest)) {
    throw InvalidInput(fmt::format(
        "{} is {}, but the smallest model of {} features and {} centre{} takes {} bytes",
        spelled("max_bytes"), options.max_bytes, features, fewest, fewest == 1 ? "" : "s",
        options.reserved_bytes +
            std::min(integer_shape(0, fewest)->bytes(), integer_shape(1, fewest)->bytes())));
  }
  const Shape first = shape(metrics_[0], fewest);
  platform::require_memory(network_copies * sizeof(float) * first.cost() / 2,
                           fmt::format("a model of {} features and {} centres", features, fewest),
                           "use fewer of either");
}

bool Sizes::fits(std::size_t metric, std::size_t centers) const {
  const std::optional<CompactShape> integers = integer_shape(metric, centers);
  return !integers || (integers->dimensions() <= CompactShape::most_dimensions &&
                       integers->bytes() + options_.reserved_bytes <= options_.max_bytes);
}

std::size_t Sizes::most_centers(std::size_t metric) const {
  if (options_.n_centers != 0) return options_.n_centers;
  const std::size_t useful =
      std::max({std::min(set_.distinct_rows / least_rows_per_center, most_chosen_centers),
                line_group, 2 * set_.classes.size()});
  return largest_that(useful, [&](std::size_t centers) { return fits(metric, centers); });
}

Shape Sizes::shape(std::size_t metric, std::size_t centers) const {
  return {set_.features(), metric > 0 ? metric : set_.features(), metric > 0, centers,
          set_.scores()};
}

std::optional<CompactShape> Sizes::integer_shape(std::size_t metric, std::size_t centers) const {
  if (options_.max_bytes == 0) return std::nullopt;
  const int bits = options_.max_bytes < least_bytes_per_feature * set_.features() ? 4 : 8;
  return CompactShape{.features = set_.features(),
                      .projected = metric,
                      .centers = centers,
                      .scores = set_.scores(),
                      .center_bits = bits,
                      .weight_bits = set_.scores() > 1 ? bits : 8,
                      .shared_scaler = metric > 0 && set_.standardiser.shared,
                      .offset_bytes = offset_bytes_};
}

}  // namespace fitlet::compact
