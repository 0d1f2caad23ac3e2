#include "pipeline/trainer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "fitlet/text.hpp"
#include "model/metadata_keys.hpp"

namespace fitlet::pipeline {

std::size_t class_named(std::string_view option, const std::string& name,
                        std::span<const std::string> labels) {
  const std::size_t place = data::place_of_label(name, labels);
  if (place == labels.size()) {
    throw InvalidOption(fmt::format("{} has {}, but the classes are {}", spelled(option),
                                    data::quote(name), data::quote_some(labels)));
  }
  return place;
}

void weigh_named_classes(const NamedWeights& named, const Schema& schema,
                         std::map<double, double>& class_weight) {
  for (const auto& [name, weight] : named) {
    class_weight[static_cast<double>(class_named("class_weight", name, schema.labels))] = weight;
  }
}

void remember_option(Model& model, std::string_view name, const std::string& value) {
  model.metadata[fmt::format("{}{}", model::option_prefix, name)] = value;
}

void remember_option(Model& model, std::string_view name, double value,
                     std::optional<double> usual) {
  if (value != usual) remember_option(model, name, fmt::to_string(value));
}

void require_svm_target(const Schema& schema) {
  if (schema.outputs > 1 || schema.task == Task::multilabel) {
    throw InvalidInput("an SVM predicts one target\n  hint: ridge takes several");
  }
  if (schema.labels.size() == 1) {
    throw InvalidInput(
        fmt::format("{} holds only {}, which is one class, and an SVM needs two classes\n"
                    "  hint: name another with {}",
                    schema.describe_targets(), data::quote(schema.labels[0]), spelled("target")));
  }
}

}  // namespace fitlet::pipeline
