#pragma once

#include <optional>
#include <string_view>
#include <type_traits>

#include "fitlet/answers.hpp"
#include "fitlet/facts.hpp"
#include "fitlet/linear.hpp"
#include "fitlet/scoring_form.hpp"
#include "model/archive.hpp"
#include "model/learner_shape.hpp"

// What a Model needs of the linear SVM; see contract.hpp.
namespace fitlet::model {

constexpr std::string_view name_of(std::type_identity<LinearSvm> /*kind*/) { return "linear_svm"; }
LearnerShape shape_of(const LinearSvm& learner);
Matrix predict_rows(const LinearSvm& learner, const Samples& x, Answers& answers);
Matrix score_rows(const LinearSvm& learner, const Samples& x, Answers& answers);
ScoringForm form_of(const LinearSvm& learner);
bool holds_training_rows(const LinearSvm& learner);
void add_facts(const LinearSvm& learner, Facts& facts);
void write_record(const LinearSvm& learner, Archive& archive);
LinearSvm read_record(std::type_identity<LinearSvm> kind, const Archive& archive);
std::optional<LinearScores> linear_scores(const LinearSvm& learner);
bool has_probabilities(const LinearSvm& learner);

}  // namespace fitlet::model
