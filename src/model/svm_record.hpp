#pragma once

#include <optional>
#include <string_view>
#include <type_traits>

#include "fitlet/answers.hpp"
#include "fitlet/facts.hpp"
#include "fitlet/scoring_form.hpp"
#include "fitlet/svm.hpp"
#include "model/archive.hpp"
#include "model/learner_shape.hpp"

// What a Model needs of the kernel SVM; see contract.hpp.
namespace fitlet::model {

constexpr std::string_view name_of(std::type_identity<SvmPredictor> /*kind*/) { return "svm"; }
LearnerShape shape_of(const SvmPredictor& learner);
Matrix predict_rows(const SvmPredictor& learner, const Samples& x, Answers& answers);
Matrix score_rows(const SvmPredictor& learner, const Samples& x, Answers& answers);
ScoringForm form_of(const SvmPredictor& learner);
bool holds_training_rows(const SvmPredictor& learner);
void add_facts(const SvmPredictor& learner, Facts& facts);
void write_record(const SvmPredictor& learner, Archive& archive);
SvmPredictor read_record(std::type_identity<SvmPredictor> kind, const Archive& archive);
std::optional<LinearScores> linear_scores(const SvmPredictor& learner);
bool has_probabilities(const SvmPredictor& learner);

/// As Answers::scores, from the decision values of two classes, which are positive for the first.
Matrix towards_second(Matrix decisions);

}  // namespace fitlet::model
