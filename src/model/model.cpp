#include "fitlet/model.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <numeric>

#include "fitlet/coefficients.hpp"
#include "fitlet/error.hpp"
#include "fitlet/text.hpp"
#include "model/answers.hpp"
#include "model/contract.hpp"
#include "model/ledger_record.hpp"
#include "model/metadata_keys.hpp"
#include "model/revealed_rows.hpp"

namespace fitlet {
namespace {

model::LearnerShape shape_of(const Learner& learner) {
  return std::visit([](const auto& kind) { return model::shape_of(kind); }, learner);
}

Schema plain_schema(const Learner& learner) {
  const model::LearnerShape shape = shape_of(learner);
  Schema schema{.task = shape.task,
                .features = shape.features,
                .outputs = shape.outputs,
                .open_width = shape.open_width};
  if (const auto* const grouped = std::get_if<GroupedRidge>(&learner)) {
    // A table for it has the keys first.
    schema.columns.resize(grouped->key_parts(), {.role = ColumnRole::group});
    schema.keys.resize(schema.columns.size());
    std::iota(schema.keys.begin(), schema.keys.end(), 0);
    schema.columns.resize(schema.keys.size() + shape.features, {.fill = std::nan("")});
  }
  return schema;
}

}  // namespace

Model::Model(Learner fitted) : schema(plain_schema(fitted)), learner(std::move(fitted)) {}

Model::Model(Schema columns, Scaler scaling, Learner fitted)
    : schema(std::move(columns)), scaler(std::move(scaling)), learner(std::move(fitted)) {
  schema.open_width = shape_of(learner).open_width;
  validate(*this);
}

void validate(const Model& model) {
  const Schema& schema = model.schema;
  const Scaler& scaler = model.scaler;
  validate(schema);
  const std::size_t scaled = scaler.scaling == Scaling::none ? 0 : schema.features;
  if (scaler.offset.size() != scaled || scaler.scale.size() != scaled ||
      !std::ranges::all_of(scaler.offset, [](double value) { return std::isfinite(value); }) ||
      !std::ranges::all_of(scaler.scale,
                           [](double value) { return std::isfinite(value) && value > 0; })) {
    throw InvalidInput("the model's scaler does not suit its schema");
  }
  const model::LearnerShape shape = shape_of(model.learner);
  const auto has_label = [&](double value) {
    return schema.labels.empty() ||
           (value >= 0 && value < static_cast<double>(schema.labels.size()) &&
            value == std::floor(value));
  };
  if (shape.task != schema.task || shape.features != schema.features ||
      shape.outputs != schema.outputs ||
      (shape.key_parts != 0 && shape.key_parts != schema.keys.size()) ||
      shape.grouped == schema.keys.empty() || !std::ranges::all_of(shape.classes, has_label)) {
    throw InvalidInput("the model's learner does not suit its schema");
  }
  if (model.ledger && !model::suits(*model.ledger, schema))
    throw InvalidInput("the model's ledger does not suit its schema");
}

SampleMatrix Model::transform(SampleMatrix x) const {
  scaler.apply(x);
  return x;
}

Matrix Model::predict(SampleMatrix x, std::uint64_t* clamped) const {
  Answers answers = answer(std::move(x), {});
  if (clamped != nullptr) *clamped += answers.clamped;
  return std::move(answers.predicted);
}

Answers Model::answer(SampleMatrix x, Asked asked) const {
  return model::answer(learner, transform(std::move(x)), asked);
}

Answers Model::answer(Rows& rows, Asked asked) const {
  const auto* const grouped = std::get_if<GroupedRidge>(&learner);
  if (grouped == nullptr) return answer(std::move(rows.x), asked);
  // The means that fill the gaps are those of scaled rows.
  scaler.apply(rows.x);
  return answer_by_group(*grouped, rows, asked);
}

std::vector<double> Model::classes() const { return model::classes_of(learner); }
std::string_view Model::learner_name() const { return model::learner_names.at(learner.index()); }
bool Model::gives_probabilities() const { return model::gives_probabilities(learner); }

bool Model::learns_online() const {
  return std::visit([]<class Kind>(const Kind&) { return model::LearnsOnline<Kind>; }, learner) ||
         shape_of(learner).grouped;
}

bool Model::clamps_inputs() const {
  return std::visit(
      []<class Kind>(const Kind& kind) {
        if constexpr (model::MayClamp<Kind>) return model::clamps_inputs(kind);
        return false;
      },
      learner);
}

bool Model::holds_training_rows() const {
  return std::visit([](const auto& kind) { return model::holds_training_rows(kind); }, learner) ||
         model::sums_reveal_a_row(*this);
}

void Model::set_n_jobs(int n_jobs) {
  std::visit([&](auto& kind) { kind.set_n_jobs(n_jobs); }, learner);
}

Facts Model::describe() const {
  Facts facts;
  facts.emplace_back("learner", std::string(learner_name()));
  facts.emplace_back("task", std::string(task_names.at(static_cast<std::size_t>(schema.task))));
  facts.emplace_back("features", static_cast<std::int64_t>(schema.features));
  if (schema.task == Task::classify) {
    std::vector<std::string> labels;
    for (const double value : shape_of(learner).classes) labels.push_back(schema.label_of(value));
    facts.emplace_back("classes", std::move(labels));
  } else if (schema.outputs > 1) {
    facts.emplace_back("outputs", static_cast<std::int64_t>(schema.outputs));
  }
  facts.emplace_back("scale",
                     std::string(scaling_names.at(static_cast<std::size_t>(scaler.scaling))));
  std::visit([&](const auto& kind) { model::add_facts(kind, facts); }, learner);
  std::ranges::move(remembered_options(metadata), std::back_inserter(facts));
  if (std::vector<std::string> held = columns_held_by_alpha(*this); !held.empty())
    facts.emplace_back("held_near_0_by_alpha", std::move(held));
  facts.emplace_back("holds_training_rows", holds_training_rows());
  return facts;
}

Facts remembered_options(const std::map<std::string, std::string>& metadata) {
  Facts facts;
  for (const auto& [key, text] : metadata) {
    if (!key.starts_with(model::option_prefix)) continue;
    const std::string name = key.substr(model::option_prefix.size());
    const double number = data::to_number(text);
    std::int64_t count = 0;
    if (name == "max_iter" || name == "max_bytes" || name == "n_centers" ||
        name == "random_state") {
      std::from_chars(text.data(), text.data() + text.size(), count);
      facts.emplace_back(name, count);
    } else {
      facts.emplace_back(name, text == "false"      ? Fact(false)
                               : std::isnan(number) ? Fact(text)
                                                    : Fact(number));
    }
  }
  return facts;
}

Facts describe_columns(const Schema& schema) {
  Facts facts;
  for (const auto& [fact, role] : {std::pair{"target", ColumnRole::target},
                                   {"numeric", ColumnRole::number},
                                   {"categorical", ColumnRole::category},
                                   {"group", ColumnRole::group},
                                   {"unused", ColumnRole::unused}}) {
    std::vector<std::string> names;
    for (std::size_t index = 0; index < schema.columns.size(); ++index) {
      const Column& column = schema.columns[index];
      if (column.role == role)
        names.push_back(column.name.empty() ? std::to_string(index + 1) : column.name);
    }
    if (!names.empty()) facts.emplace_back(fact, std::move(names));
  }
  if (schema.first_index) facts.emplace_back("first_index", std::int64_t{*schema.first_index});
  return facts;
}

ScoringForm scoring_form(const Model& model) {
  return std::visit([](const auto& learner) { return model::form_of(learner); }, model.learner);
}

}  // namespace fitlet
