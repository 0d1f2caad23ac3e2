#pragma once

#include <string_view>
#include <type_traits>

#include "fitlet/answers.hpp"
#include "fitlet/facts.hpp"
#include "fitlet/fixed_svm.hpp"
#include "fitlet/scoring_form.hpp"
#include "model/archive.hpp"
#include "model/learner_shape.hpp"

// What a Model needs of the fixed-point SVM; see contract.hpp.
namespace fitlet::model {

constexpr std::string_view name_of(std::type_identity<FixedPointSvm> /*kind*/) {
  return "fixed_svm";
}
LearnerShape shape_of(const FixedPointSvm& learner);
Matrix predict_rows(const FixedPointSvm& learner, const Samples& x, Answers& answers);
Matrix score_rows(const FixedPointSvm& learner, const Samples& x, Answers& answers);
ScoringForm form_of(const FixedPointSvm& learner);
bool holds_training_rows(const FixedPointSvm& learner);
void add_facts(const FixedPointSvm& learner, Facts& facts);
void write_record(const FixedPointSvm& learner, Archive& archive);
FixedPointSvm read_record(std::type_identity<FixedPointSvm> kind, const Archive& archive);
constexpr bool clamps_inputs(const FixedPointSvm& /*learner*/) { return true; }

}  // namespace fitlet::model
