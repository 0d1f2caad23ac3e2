#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <vector>

#include "fitlet/model.hpp"
#include "model/archive.hpp"

// What a Model needs of each kind of Learner. To add a kind, extend Learner and learner_names, and
// give it these five functions.
namespace fitlet::model {

/// The name in a model file of each alternative of Learner.
inline constexpr std::array<std::string_view, std::variant_size_v<Learner>> learner_names = {
    "ridge", "ridge_classifier", "ridge_multilabel", "svm", "fixed_svm"};

struct LearnerShape {
  Task task;
  std::size_t features;
  std::size_t outputs;
  std::vector<double> classes{};
  bool open_width = false;
};

LearnerShape shape_of(const OnlineRidge& learner);
Matrix predict_rows(const OnlineRidge& learner, const Samples& x);
void add_facts(const OnlineRidge& learner, Facts& facts);
void write_record(const OnlineRidge& learner, Archive& archive);
OnlineRidge read_record(std::type_identity<OnlineRidge> kind, const Archive& archive);

LearnerShape shape_of(const OnlineRidgeClassifier& learner);
Matrix predict_rows(const OnlineRidgeClassifier& learner, const Samples& x);
void add_facts(const OnlineRidgeClassifier& learner, Facts& facts);
void write_record(const OnlineRidgeClassifier& learner, Archive& archive);
OnlineRidgeClassifier read_record(std::type_identity<OnlineRidgeClassifier> kind,
                                  const Archive& archive);

LearnerShape shape_of(const OnlineRidgeMultiLabel& learner);
Matrix predict_rows(const OnlineRidgeMultiLabel& learner, const Samples& x);
void add_facts(const OnlineRidgeMultiLabel& learner, Facts& facts);
void write_record(const OnlineRidgeMultiLabel& learner, Archive& archive);
OnlineRidgeMultiLabel read_record(std::type_identity<OnlineRidgeMultiLabel> kind,
                                  const Archive& archive);

LearnerShape shape_of(const SvmPredictor& learner);
Matrix predict_rows(const SvmPredictor& learner, const Samples& x);
void add_facts(const SvmPredictor& learner, Facts& facts);
void write_record(const SvmPredictor& learner, Archive& archive);
SvmPredictor read_record(std::type_identity<SvmPredictor> kind, const Archive& archive);

LearnerShape shape_of(const FixedPointSvm& learner);
Matrix predict_rows(const FixedPointSvm& learner, const Samples& x);
void add_facts(const FixedPointSvm& learner, Facts& facts);
void write_record(const FixedPointSvm& learner, Archive& archive);
FixedPointSvm read_record(std::type_identity<FixedPointSvm> kind, const Archive& archive);

template <class T>
Matrix as_column(const std::vector<T>& values) {
  Matrix column(values.size(), 1);
  std::copy(values.begin(), values.end(), column.values().begin());
  return column;
}

}  // namespace fitlet::model
