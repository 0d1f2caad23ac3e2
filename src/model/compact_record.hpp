#pragma once

#include <string_view>
#include <type_traits>

#include "fitlet/answers.hpp"
#include "fitlet/compact.hpp"
#include "fitlet/facts.hpp"
#include "fitlet/scoring_form.hpp"
#include "model/archive.hpp"
#include "model/learner_shape.hpp"

// What a Model needs of the compact SVM; see contract.hpp.
namespace fitlet::model {

constexpr std::string_view name_of(std::type_identity<CompactSvm> /*kind*/) {
  return "compact_svm";
}
LearnerShape shape_of(const CompactSvm& learner);
Matrix predict_rows(const CompactSvm& learner, const Samples& x, Answers& answers);
Matrix score_rows(const CompactSvm& learner, const Samples& x, Answers& answers);
ScoringForm form_of(const CompactSvm& learner);
bool holds_training_rows(const CompactSvm& learner);
void add_facts(const CompactSvm& learner, Facts& facts);
void write_record(const CompactSvm& learner, Archive& archive);
CompactSvm read_record(std::type_identity<CompactSvm> kind, const Archive& archive);
bool has_probabilities(const CompactSvm& learner);
bool clamps_inputs(const CompactSvm& learner);

}  // namespace fitlet::model
