#pragma once

#include <optional>
#include <string_view>
#include <type_traits>

#include "fitlet/answers.hpp"
#include "fitlet/facts.hpp"
#include "fitlet/ridge_kinds.hpp"
#include "fitlet/scoring_form.hpp"
#include "model/archive.hpp"
#include "model/learner_shape.hpp"

// What a Model needs of the ridge learners; see contract.hpp.
namespace fitlet::model {

using ridge::regression_of;
using ridge::with_regression;

constexpr std::string_view name_of(std::type_identity<OnlineRidge> /*kind*/) { return "ridge"; }
LearnerShape shape_of(const OnlineRidge& learner);
Matrix predict_rows(const OnlineRidge& learner, const Samples& x, Answers& answers);
Matrix score_rows(const OnlineRidge& learner, const Samples& x, Answers& answers);
ScoringForm form_of(const OnlineRidge& learner);
bool holds_training_rows(const OnlineRidge& learner);
void add_facts(const OnlineRidge& learner, Facts& facts);
void write_record(const OnlineRidge& learner, Archive& archive);
OnlineRidge read_record(std::type_identity<OnlineRidge> kind, const Archive& archive);
std::optional<LinearScores> linear_scores(const OnlineRidge& learner);

constexpr std::string_view name_of(std::type_identity<OnlineRidgeClassifier> /*kind*/) {
  return "ridge_classifier";
}
LearnerShape shape_of(const OnlineRidgeClassifier& learner);
Matrix predict_rows(const OnlineRidgeClassifier& learner, const Samples& x, Answers& answers);
Matrix score_rows(const OnlineRidgeClassifier& learner, const Samples& x, Answers& answers);
ScoringForm form_of(const OnlineRidgeClassifier& learner);
bool has_probabilities(const OnlineRidgeClassifier& learner);
bool holds_training_rows(const OnlineRidgeClassifier& learner);
void add_facts(const OnlineRidgeClassifier& learner, Facts& facts);
void write_record(const OnlineRidgeClassifier& learner, Archive& archive);
OnlineRidgeClassifier read_record(std::type_identity<OnlineRidgeClassifier> kind,
                                  const Archive& archive);
std::optional<LinearScores> linear_scores(const OnlineRidgeClassifier& learner);

constexpr std::string_view name_of(std::type_identity<OnlineRidgeMultiLabel> /*kind*/) {
  return "ridge_multilabel";
}
LearnerShape shape_of(const OnlineRidgeMultiLabel& learner);
Matrix predict_rows(const OnlineRidgeMultiLabel& learner, const Samples& x, Answers& answers);
Matrix score_rows(const OnlineRidgeMultiLabel& learner, const Samples& x, Answers& answers);
ScoringForm form_of(const OnlineRidgeMultiLabel& learner);
bool holds_training_rows(const OnlineRidgeMultiLabel& learner);
void add_facts(const OnlineRidgeMultiLabel& learner, Facts& facts);
void write_record(const OnlineRidgeMultiLabel& learner, Archive& archive);
OnlineRidgeMultiLabel read_record(std::type_identity<OnlineRidgeMultiLabel> kind,
                                  const Archive& archive);
std::optional<LinearScores> linear_scores(const OnlineRidgeMultiLabel& learner);

}  // namespace fitlet::model
