#include "fitlet/coefficients.hpp"

#include <utility>

#include "fitlet/error.hpp"
#include "model/contract.hpp"

namespace fitlet {
namespace {

std::vector<std::string> output_names(const Schema& schema) {
  if (!schema.labels.empty()) return schema.labels;
  std::vector<std::string> names;
  for (std::size_t output = 0; output < schema.outputs; ++output) {
    const std::string name =
        schema.targets.empty() ? "" : schema.columns[schema.targets[output]].name;
    const std::string number = schema.outputs == 1 ? "" : std::to_string(output + 1);
    names.push_back(name.empty() ? "y" + number : name);
  }
  return names;
}

std::vector<std::string> score_names(const Model& model, bool by_pairs) {
  if (model.schema.task == Task::outliers) return {"inlier"};
  if (model.schema.task != Task::classify) return output_names(model.schema);
  std::vector<std::string> classes;
  for (const double value : model.classes()) classes.push_back(model.schema.label_of(value));
  if (classes.size() == 2) return {classes.back()};
  if (!by_pairs) return classes;
  std::vector<std::string> pairs;
  for (std::size_t first = 0; first < classes.size(); ++first) {
    for (std::size_t second = first + 1; second < classes.size(); ++second)
      pairs.push_back(classes[first] + " vs " + classes[second]);
  }
  return pairs;
}

/// Returns get(the model's OnlineRidge or GroupedRidge).
template <class Get>
Matrix from_posterior(const Model& model, const Get& get) {
  if (const auto* const grouped = std::get_if<GroupedRidge>(&model.learner)) return get(*grouped);
  const auto* const regression = std::get_if<OnlineRidge>(&model.learner);
  if (regression == nullptr || regression->random_features() != nullptr) {
    throw InvalidInput(
        "only a ridge regression without random features has a covariance and draws of its "
        "coefficients");
  }
  return get(*regression);
}

double scale_of(const Model& model, std::size_t feature) {
  return model.scaler.scale.empty() ? 1.0 : model.scaler.scale[feature];
}

}  // namespace

std::optional<Coefficients> coefficients_of(const Model& model) {
  std::optional<model::LinearScores> scores;
  std::visit(
      [&]<class Kind>(const Kind& learner) {
        if constexpr (model::MayBeLinear<Kind>) scores = model::linear_scores(learner);
      },
      model.learner);
  if (!scores) return std::nullopt;
  for (std::size_t score = 0; score < scores->coef.rows(); ++score)
    model.scaler.fold_into(scores->coef.row(score), scores->intercept[score]);
  for (std::size_t score = 0; score < scores->coef_std.rows(); ++score) {
    for (std::size_t j = 0; j < model.scaler.scale.size(); ++j)
      scores->coef_std(score, j) /= model.scaler.scale[j];
  }
  const bool by_group = !model.schema.keys.empty();
  return Coefficients{by_group ? std::move(scores->keys) : score_names(model, scores->by_pairs),
                      model.schema.feature_names(),
                      std::move(scores->coef),
                      std::move(scores->intercept),
                      std::move(scores->coef_std),
                      by_group};
}

// The penalty leaves s / (s + penalty) of a weight, where s is the column's sum of squares about
// its mean. Correlated columns lose more than that.
std::vector<std::string> columns_held_by_alpha(const Model& model) {
  // With more, every column that has a 1 in a single row would be named at the default alpha.
  constexpr double most_share_left = 1.0 / 3;
  const OnlineRidge* ridge = nullptr;
  std::visit(
      [&]<class Kind>(const Kind& learner) {
        if constexpr (model::LearnsOnline<Kind>) ridge = &fitlet::ridge::regression_of(learner);
      },
      model.learner);
  if (ridge == nullptr || model.schema.columns.empty() || ridge->outputs() == 0 ||
      ridge->random_features() != nullptr ||
      ridge->features() > OnlineRidge::most_features_to_go_on) {
    return {};
  }
  const std::vector<double> spreads = ridge->feature_spreads();
  const std::vector<double> penalty = ridge->penalty();
  const Matrix coef = ridge->coef();
  std::vector<std::string> held;
  for (std::size_t index = 0, j = 0; index < model.schema.columns.size(); ++index) {
    const Column& column = model.schema.columns[index];
    if (!column.gives_features()) continue;
    // A constant column has the weight 0 whatever the penalty.
    if (column.role == ColumnRole::number && coef(0, j) != 0) {
      const double squares = spreads[j] * spreads[j] * ridge->weight_sum();
      if (squares < most_share_left * (squares + penalty[j]))
        held.push_back(column.name.empty() ? std::to_string(index + 1) : column.name);
    }
    j += column.width();
  }
  return held;
}

std::vector<Matrix> covariances_of(const Model& model) {
  const std::size_t n = model.schema.features;
  const Matrix all = from_posterior(model, [](const auto& ridge) { return ridge.covariance(); });
  std::vector<Matrix> covariances(all.values().size() / (n * n), Matrix(n, n));
  auto value = all.values().begin();
  for (Matrix& covariance : covariances) {
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = 0; j < n; ++j)
        covariance(i, j) = *value++ / scale_of(model, i) / scale_of(model, j);
    }
  }
  return covariances;
}

std::vector<Matrix> draws_of(const Model& model, std::size_t size, std::uint64_t random_state) {
  const std::size_t n = model.schema.features;
  const Matrix all = from_posterior(
      model, [&](const auto& ridge) { return ridge.sample_coef(size, random_state); });
  std::vector<Matrix> draws(all.columns() / n, Matrix(size, n));
  for (std::size_t draw = 0; draw < size; ++draw) {
    for (std::size_t place = 0; place < all.columns(); ++place)
      draws[place / n](draw, place % n) = all(draw, place) / scale_of(model, place % n);
  }
  return draws;
}

}  // namespace fitlet
