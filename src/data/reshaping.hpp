#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "fitlet/rows.hpp"
#include "fitlet/samples.hpp"
#include "fitlet/schema.hpp"

// Schemas with fewer features, and with more.
namespace fitlet::data {

/// The schema that yields only `kept`, which are in increasing order. Other columns become unused.
[[nodiscard]] Schema keep_features(const Schema& schema, std::span<const std::size_t> kept);

/// The same for features that no row has any more, which may therefore be learned again as new.
[[nodiscard]] Schema without_emptied(const Schema& schema, std::span<const std::size_t> kept);

/// The rows with only those features, dense.
[[nodiscard]] Rows keep_features(const Rows& rows, std::span<const std::size_t> kept);

/// Those columns of the rows, dense.
[[nodiscard]] Matrix keep_columns(const Samples& x, std::span<const std::size_t> kept);

/// A schema that has the features and the classes of two others.
struct UnitedSchema {
  Schema schema;
  /// Where each one's features are in it.
  std::vector<std::size_t> first_places;
  std::vector<std::size_t> second_places;
  /// Where the second one's classes are in it; the first one's keep their places.
  std::vector<int> second_classes;
};

/// Shards of one data set may differ in their categories, classes, highest index and column order.
/// `second_share` of the rows came from the second. Throws InvalidInput for any other difference.
[[nodiscard]] UnitedSchema unite(const Schema& first, const Schema& second, double second_share);

}  // namespace fitlet::data
