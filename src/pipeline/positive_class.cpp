#include "fitlet/positive_class.hpp"

#include <fmt/format.h>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "fitlet/text.hpp"
#include "model/metadata_keys.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet {
namespace {

/// Totals that agree to this share are equal but for rounding.
constexpr double equal_totals = 1e-9;

std::vector<std::string> spelled_classes(const Model& model) {
  std::vector<std::string> labels;
  for (const double value : model.classes()) labels.push_back(model.schema.label_of(value));
  return labels;
}

std::size_t last_place(std::span<const std::string> labels) {
  return sorts_after(labels[0], labels[1]) ? 0 : 1;
}

/// The classes' shares of the rows that a ridge model has learned, if it can tell them.
std::vector<double> learned_shares(const Model& model) {
  const auto* const ridge = std::get_if<OnlineRidgeClassifier>(&model.learner);
  if (ridge == nullptr || ridge->class_options().weighs_classes() ||
      !ridge->indicators().options().fit_intercept) {
    return {};
  }
  return ridge->indicators().target_means();
}

}  // namespace

std::size_t positive_place(std::span<const std::string> labels, std::span<const double> totals,
                           const std::string& named) {
  if (labels.size() != 2) {
    if (named.empty()) return 1;
    throw InvalidOption(fmt::format("{} is for a target of two classes, and this one has {}",
                                    spelled("pos_label"), labels.size()));
  }
  if (!named.empty()) return pipeline::class_named("pos_label", named, labels);
  for (std::size_t place = 0; place < 2; ++place) {
    const std::string label = data::lowered(labels[place]);
    if (data::to_number(label) == 1.0 || label == "true" || label == "yes") return place;
  }
  for (std::size_t place = 0; place < totals.size(); ++place) {
    if (totals[place] < (1 - equal_totals) * totals[1 - place]) return place;
  }
  return last_place(labels);
}

std::string pipeline::positive_label(const std::string& named, const Schema& schema,
                                     const std::map<double, double>& totals) {
  std::vector<std::string> labels;
  std::vector<double> weights;
  for (const auto& [label, total] : totals) {
    if (total == 0) continue;
    labels.push_back(schema.label_of(label));
    weights.push_back(total);
  }
  const std::size_t place = positive_place(labels, weights, named);
  return labels.size() == 2 ? labels[place] : "";
}

void set_positive_class(Model& model, const std::string& named) {
  const std::vector<std::string> labels = spelled_classes(model);
  const std::size_t place = positive_place(labels, {}, named);
  if (labels.size() != 2) return;
  model.metadata[model::positive_class_key] = place == last_place(labels) ? "last" : "first";
}

double positive_class(const Model& model, std::span<const double> totals) {
  const std::vector<std::string> labels = spelled_classes(model);
  if (labels.size() != 2) return 1.0;
  if (const auto known = model.metadata.find(model::positive_class_key);
      known != model.metadata.end()) {
    return model.classes()[known->second == "last" ? last_place(labels) : 1 - last_place(labels)];
  }
  const std::vector<double> shares = learned_shares(model);
  return model.classes()[positive_place(labels, shares.empty() ? totals : shares)];
}

}  // namespace fitlet
