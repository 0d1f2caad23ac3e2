#include "fitlet/coefficients.hpp"

#include <utility>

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
  const bool by_group = model.schema.column_with(ColumnRole::group).has_value();
  return Coefficients{by_group ? std::move(scores->keys) : score_names(model, scores->by_pairs),
                      model.schema.feature_names(),
                      std::move(scores->coef),
                      std::move(scores->intercept),
                      std::move(scores->coef_std),
                      by_group};
}

}  // namespace fitlet
