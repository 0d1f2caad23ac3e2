#include "model/compact_record.hpp"
#include "model/revealed_rows.hpp"

#include <climits>
#include <string>
#include <utility>

#include "model/ridge_record.hpp"

namespace fitlet::model {
namespace {

/// Calls visit(name, field) for each number and list of a model's tables, but for the sizes that
/// its real numbers show too.
template <class Tables, class Visit>
void for_each_table_field(Tables& tables, const Visit& visit) {
  visit("compact.center_bits", tables.shape.center_bits);
  visit("compact.weight_bits", tables.shape.weight_bits);
  visit("compact.offset_bytes", tables.shape.offset_bytes);
  visit("compact.tables.projection", tables.projection);
  visit("compact.tables.projection_biases", tables.projection_biases);
  visit("compact.tables.projection_shift", tables.projection_shift);
  visit("compact.tables.centers", tables.centers);
  visit("compact.tables.widths", tables.widths);
  visit("compact.tables.width_shift", tables.width_shift);
  visit("compact.tables.weights", tables.weights);
  visit("compact.tables.scaler_shifts", tables.scaler_shifts);
  visit("compact.tables.scaler_offsets", tables.scaler_offsets);
  visit("compact.tables.scaler_multipliers", tables.scaler_multipliers);
  visit("compact.tables.attenuation", tables.attenuation);
  visit("compact.tables.score_frac_bits", tables.score_frac_bits);
  visit("compact.tables.intercepts", tables.intercepts);
  visit("compact.tables.intercept_shift", tables.intercept_shift);
}

void write_tables(const CompactTables& tables, Archive& archive) {
  archive.put_integer("compact.shared_scaler", tables.shape.shared_scaler ? 1 : 0);
  for_each_table_field(tables, [&]<class Field>(const char* name, const Field& field) {
    if constexpr (std::is_integral_v<Field>) {
      archive.put_integer(name, static_cast<std::int64_t>(field));
    } else {
      archive.put_integers(name, {field.begin(), field.end()});
    }
  });
}

CompactTables read_tables(const CompactModel& model, const Archive& archive) {
  CompactTables tables{.shape = {.features = model.features(),
                                 .projected = model.map.projection.rows(),
                                 .centers = model.n_centers(),
                                 .scores = model.intercepts.size(),
                                 .shared_scaler = archive.flag("compact.shared_scaler")}};
  for_each_table_field(tables, [&]<class Field>(const char* name, Field& field) {
    if constexpr (std::is_integral_v<Field>) {
      field = static_cast<Field>(archive.integer(name, INT_MIN, INT_MAX));
    } else {
      for (const std::int64_t value : archive.integers(name)) {
        if (!std::in_range<typename Field::value_type>(value)) refuse_entry(name);
        field.push_back(static_cast<typename Field::value_type>(value));
      }
    }
  });
  return tables;
}

}  // namespace

LearnerShape shape_of(const CompactSvm& learner) {
  const CompactModel& model = learner.model();
  return {model.classes.empty() ? Task::regress : Task::classify, model.features(), 1,
          model.classes};
}

Matrix predict_rows(const CompactSvm& learner, const Samples& x, Answers& answers) {
  return as_column(learner.predict(x, &answers.clamped));
}

Matrix score_rows(const CompactSvm& learner, const Samples& x, Answers& answers) {
  return learner.decision_function(x, &answers.clamped);
}

ScoringForm form_of(const CompactSvm& learner) {
  const CompactModel& model = learner.model();
  ScoringForm form{.map = model.map,
                   .intercepts = model.intercepts,
                   .rule = model.classes.empty() ? DecisionRule::values : DecisionRule::highest,
                   .prob_a = model.prob_a,
                   .prob_b = model.prob_b};
  if (model.tables) form.map = *model.tables;
  form.softmax = true;
  form.scores = [&learner](const Samples& x) { return learner.decision_function(x); };
  return form;
}

bool holds_training_rows(const CompactSvm& learner) {
  // The kernel values of a row give the row away.
  const OnlineRidge* const correction = learner.correction();
  return correction != nullptr &&
         (correction->holds_training_rows() || kernel_sums_reveal_a_row(*correction));
}
bool has_probabilities(const CompactSvm& learner) { return !learner.model().prob_a.empty(); }
bool clamps_inputs(const CompactSvm& learner) { return learner.model().tables.has_value(); }

void add_facts(const CompactSvm& learner, Facts& facts) {
  const CompactModel& model = learner.model();
  const auto add = [&](const char* name, std::size_t count) {
    facts.emplace_back(name, static_cast<std::int64_t>(count));
  };
  add("centers", model.n_centers());
  if (model.map.projection.rows() > 0) add("projected", model.map.projection.rows());
  facts.emplace_back("integer", model.tables.has_value());
  add("model_bytes", model.bytes());
  facts.emplace_back("probability", has_probabilities(learner));
  if (learner.correction() != nullptr) add("adapted_rows", learner.correction()->rows_seen());
}

void write_record(const CompactSvm& learner, Archive& archive) {
  const CompactModel& model = learner.trained();
  archive.needs_version(2);
  archive.put_numbers("compact.classes", model.classes);
  archive.put_numbers("compact.class_weights", model.class_weights);
  archive.put_numbers("compact.offsets", model.map.offsets);
  archive.put_numbers("compact.multipliers", model.map.multipliers);
  archive.borrow_matrix("compact.projection", model.map.projection);
  archive.borrow_matrix("compact.centers", model.map.centers);
  archive.put_numbers("compact.gammas", model.map.gammas);
  archive.borrow_matrix("compact.weights", model.map.weights);
  archive.put_numbers("compact.intercepts", model.intercepts);
  archive.put_numbers("compact.prob_a", model.prob_a);
  archive.put_numbers("compact.prob_b", model.prob_b);
  if (model.tables) {
    archive.put_integer("compact.reserved_bytes", static_cast<std::int64_t>(model.reserved_bytes));
    write_tables(*model.tables, archive);
  }
  if (learner.correction() != nullptr) write_record(*learner.correction(), archive);
}

CompactSvm read_record(std::type_identity<CompactSvm> /*kind*/, const Archive& archive) {
  CompactModel model{.classes = archive.numbers("compact.classes"),
                     .class_weights = archive.numbers("compact.class_weights"),
                     .map = {.offsets = archive.numbers("compact.offsets"),
                             .multipliers = archive.numbers("compact.multipliers"),
                             .projection = archive.matrix("compact.projection"),
                             .centers = archive.matrix("compact.centers"),
                             .gammas = archive.numbers("compact.gammas"),
                             .weights = archive.matrix("compact.weights")},
                     .intercepts = archive.numbers("compact.intercepts"),
                     .prob_a = archive.numbers("compact.prob_a"),
                     .prob_b = archive.numbers("compact.prob_b")};
  if (archive.has("compact.reserved_bytes")) {
    model.reserved_bytes =
        static_cast<std::size_t>(archive.integer("compact.reserved_bytes", 0, INT_MAX));
    model.tables = read_tables(model, archive);
  }
  std::optional<OnlineRidge> correction;
  if (archive.has("ridge.alpha"))
    correction = read_record(std::type_identity<OnlineRidge>(), archive);
  return CompactSvm(std::move(model), 0, std::move(correction));
}

}  // namespace fitlet::model
