#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "learners/compact/conversion.hpp"
#include "linalg/rows.hpp"

namespace fitlet {
namespace {

/// Training stays far below this for a centre, a projection or a gamma. Beyond it, an exponent
/// could overflow float32.
constexpr double largest_parameter = 1e6;

}  // namespace

void validate(const CompactOptions& options) {
  require_in_range("C", options.C);
  require_in_range("epsilon", options.epsilon);
  if (options.gamma.rule == Gamma::Rule::given) require_in_range("gamma", options.gamma.value);
  if (options.n_centers != 0) require_in_range("n_centers", static_cast<double>(options.n_centers));
  if (options.max_bytes != 0) require_in_range("max_bytes", static_cast<double>(options.max_bytes));
  for (const auto& [label, weight] : options.class_weight) require_in_range("class_weight", weight);
  if (!options.regression) return;
  if (options.probability) throw InvalidOption(spelled("probability") + " is for classification");
  if (options.balance_classes || !options.class_weight.empty()) {
    throw InvalidOption(spelled("class_weight") + " is for classification");
  }
}

std::size_t CompactModel::bytes() const {
  if (tables) return tables->shape.bytes() + reserved_bytes;
  return sizeof(float) *
         (2 * features() + map.projection.values().size() + map.centers.values().size() +
          map.gammas.size() + map.weights.values().size() + intercepts.size());
}

void validate(const CompactModel& model) {
  const auto require = [](bool holds, std::string_view fault) {
    if (!holds) throw InvalidInput(fmt::format("the compact model is not valid: {}", fault));
  };
  const RadialMap& map = model.map;
  const std::size_t classes = model.classes.size();
  require(classes != 1 && std::ranges::adjacent_find(model.classes, std::greater_equal()) ==
                              model.classes.end(),
          "it does not have two or more classes in increasing order");
  require(model.class_weights.size() == classes &&
              std::ranges::all_of(model.class_weights, [](double weight) { return weight >= 0; }),
          "it does not have a weight for each class");
  const std::size_t projected = map.projection.rows();
  require(model.features() > 0 && map.multipliers.size() == model.features() &&
              (projected == 0 || map.projection.columns() == model.features()),
          "it does not have a scale for each feature");
  require(model.n_centers() > 0 && map.gammas.size() == model.n_centers() &&
              map.centers.columns() == (projected > 0 ? projected : model.features()),
          "its centres do not suit its features");
  const std::size_t scores = classes > 2 ? classes : 1;
  require(map.weights.rows() == scores && map.weights.columns() == model.n_centers() &&
              model.intercepts.size() == scores,
          "it does not have weights and an intercept for each score");
  require(model.prob_a.size() == model.prob_b.size() &&
              (model.prob_a.empty() || (classes > 0 && model.prob_a.size() == scores)),
          "it does not have a calibration for each score");
  using Values = std::span<const double>;
  for (const Values values :
       {Values(model.classes), Values(model.class_weights), Values(map.offsets),
        Values(map.multipliers), map.weights.values(), Values(model.intercepts),
        Values(model.prob_a), Values(model.prob_b)}) {
    require(linalg::all_finite(values), "a value is not finite");
  }
  for (const Values values : {map.projection.values(), map.centers.values(), Values(map.gammas)}) {
    require(std::ranges::all_of(values, [](double v) { return std::abs(v) <= largest_parameter; }),
            "a value is out of range");
  }
  require(std::ranges::min(map.gammas) > 0, "a gamma is not above 0");
  if (!model.tables) return;
  validate(*model.tables);
  const CompactShape& shape = model.tables->shape;
  require(shape.features == model.features() && shape.projected == projected &&
              shape.centers == model.n_centers() && shape.scores == scores,
          "its integers are those of another model");
}

namespace compact {

CompactModel to_model(const Network& network, const TrainingSet& set) {
  const Shape& shape = network.shape;
  const auto matrix = [&](const Table& table, double unit) {
    Matrix result(table.rows, table.columns);
    auto out = result.values().begin();
    table.for_each([&](std::size_t at) { *out++ = unit * network.values[at]; });
    return result;
  };
  CompactModel model{.classes = set.classes,
                     .class_weights = set.class_weights,
                     .map = {.offsets = set.standardiser.offsets,
                             .multipliers = set.standardiser.multipliers,
                             .centers = Matrix(shape.centers, shape.dims),
                             .weights = matrix(network.weights, set.target_spread)}};
  RadialMap& map = model.map;
  if (shape.projected) map.projection = matrix(network.metric, 1);
  for (std::size_t j = 0; !shape.projected && j < shape.features; ++j) {
    map.multipliers[j] *= network.values[network.metric.at(0, j)];
  }
  for (std::size_t i = 0; i < shape.centers; ++i) {
    for (std::size_t j = 0; j < shape.dims; ++j) {
      map.centers(i, j) = network.values[network.centers.at(j, i)];
    }
    const double log_sharpness = network.values[network.log_sharpness.at(0, i)];
    map.gammas.push_back(std::numbers::ln2 * std::exp2(log_sharpness));
  }
  network.bias.for_each([&](std::size_t at) {
    model.intercepts.push_back(set.target_offset + set.target_spread * network.values[at]);
  });
  return model;
}

Network to_network(const CompactModel& model, std::span<const double> multipliers, double offset,
                   double spread) {
  const RadialMap& map = model.map;
  const Shape shape{model.features(), map.centers.columns(), map.projection.rows() > 0,
                    model.n_centers(), model.intercepts.size()};
  Network network(shape);
  const auto fill = [&](const Table& table, const auto& value) {
    for (std::size_t row = 0; row < table.rows; ++row) {
      for (std::size_t column = 0; column < table.columns; ++column) {
        network.values[table.at(row, column)] = static_cast<float>(value(row, column));
      }
    }
  };
  fill(network.metric, [&](std::size_t a, std::size_t j) {
    if (shape.projected) return map.projection(a, j);
    return multipliers[j] == 0 ? 0 : map.multipliers[j] / multipliers[j];
  });
  fill(network.centers, [&](std::size_t j, std::size_t i) { return map.centers(i, j); });
  fill(network.log_sharpness,
       [&](std::size_t, std::size_t i) { return std::log2(map.gammas[i] / std::numbers::ln2); });
  fill(network.weights, [&](std::size_t k, std::size_t i) { return map.weights(k, i) / spread; });
  fill(network.bias,
       [&](std::size_t, std::size_t k) { return (model.intercepts[k] - offset) / spread; });
  return network;
}

}  // namespace compact
}  // namespace fitlet
