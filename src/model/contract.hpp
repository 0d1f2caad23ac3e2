#pragma once

#include <array>
#include <concepts>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "fitlet/model.hpp"
#include "model/records.hpp"

// What a Model needs of a learner, and what more a learner may offer. Code that holds a Model asks
// for these, and never for a learner's type. A learner's record declares the functions.
namespace fitlet::model {

/// Every alternative of Learner.
template <class Kind>
concept MeetsContract =
    std::copyable<Kind> && requires(const Kind& learner, Kind& changed, const Samples& x,
                                    Answers& answers, Facts& facts, Archive& archive) {
      // Its name in a model file, for good.
      { name_of(std::type_identity<Kind>()) } -> std::same_as<std::string_view>;
      { shape_of(learner) } -> std::same_as<LearnerShape>;
      // Answers::predicted and Answers::scores. They may add to answers.clamped.
      { predict_rows(learner, x, answers) } -> std::same_as<Matrix>;
      { score_rows(learner, x, answers) } -> std::same_as<Matrix>;
      // What an export reads. It throws InvalidInput if the learner has no such form.
      { form_of(learner) } -> std::same_as<ScoringForm>;
      // Whether its record has rows as they were learned.
      { holds_training_rows(learner) } -> std::same_as<bool>;
      add_facts(learner, facts);
      write_record(learner, archive);
      { read_record(std::type_identity<Kind>(), std::as_const(archive)) } -> std::same_as<Kind>;
      changed.set_n_jobs(0);
    };

/// It is an OnlineRidge underneath, and so can stream, merge, unlearn and select.
template <class Kind>
concept LearnsOnline = requires(const Kind& learner, OnlineRidge regression) {
  { regression_of(learner) } -> std::same_as<const OnlineRidge&>;
  { with_regression(learner, std::move(regression)) } -> std::same_as<Kind>;
};

/// Its targets are classes, which it knows by whole numbers and can number anew.
template <class Kind>
concept NumbersClasses = requires(Kind& learner) {
  learner.relabelled(learner.classes());
  learner.add_class(0);
};

/// It gives the probabilities of its classes, if it was trained to.
template <class Kind>
concept GivesProbabilities = requires(const Kind& learner, const Samples& x) {
  { learner.predict_proba(x) } -> std::same_as<Matrix>;
};

/// It gives the standard deviation of a new target.
template <class Kind>
concept GivesDeviations = requires(const Kind& learner, const Samples& x) {
  { learner.predict_std(x) } -> std::same_as<Matrix>;
  learner.leverage(x);
};

/// With some options, its scores are linear in its inputs.
template <class Kind>
concept MayBeLinear = requires(const Kind& learner) {
  { linear_scores(learner) } -> std::same_as<std::optional<LinearScores>>;
};

/// It may clamp its inputs to a range.
template <class Kind>
concept MayClamp = requires(const Kind& learner) {
  { clamps_inputs(learner) } -> std::same_as<bool>;
};

/// A learner that lacks a piece fails to compile here, with a message that names the piece.
template <MeetsContract... Kinds>
constexpr auto names_of(std::type_identity<std::variant<Kinds...>> /*learners*/) {
  return std::array{name_of(std::type_identity<Kinds>())...};
}

/// The name of each alternative of Learner.
inline constexpr auto learner_names = names_of(std::type_identity<Learner>());

}  // namespace fitlet::model
