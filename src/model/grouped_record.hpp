#pragma once

#include <optional>
#include <string_view>
#include <type_traits>

#include "fitlet/answers.hpp"
#include "fitlet/facts.hpp"
#include "fitlet/grouped_ridge.hpp"
#include "fitlet/scoring_form.hpp"
#include "model/archive.hpp"
#include "model/learner_shape.hpp"

// What a Model needs of GroupedRidge; see contract.hpp.
namespace fitlet::model {

constexpr std::string_view name_of(std::type_identity<GroupedRidge> /*kind*/) {
  return "grouped_ridge";
}
LearnerShape shape_of(const GroupedRidge& learner);
/// These throw InvalidInput, since the rows come without their keys.
Matrix predict_rows(const GroupedRidge& learner, const Samples& x, Answers& answers);
Matrix score_rows(const GroupedRidge& learner, const Samples& x, Answers& answers);
ScoringForm form_of(const GroupedRidge& learner);
bool holds_training_rows(const GroupedRidge& learner);
void add_facts(const GroupedRidge& learner, Facts& facts);
void write_record(const GroupedRidge& learner, Archive& archive);
GroupedRidge read_record(std::type_identity<GroupedRidge> kind, const Archive& archive);
std::optional<LinearScores> linear_scores(const GroupedRidge& learner);

}  // namespace fitlet::model
