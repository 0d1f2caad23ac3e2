#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "fitlet/compact_parts.hpp"
#include "fitlet/compact_warning.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "fitlet/positive_class.hpp"
#include "fitlet/text.hpp"
#include "learners/common/class_weights.hpp"
#include "pipeline/row_spool.hpp"
#include "pipeline/trainer.hpp"
#include "runtime/aligned.hpp"

namespace fitlet::pipeline {
namespace {

CompactOptions compact_options_for(const CompactRecipe& learner, const Schema& schema) {
  require_svm_target(schema);
  if (schema.task == Task::outliers) throw InvalidInput("a compact SVM needs a target");
  CompactOptions options = learner.options;
  options.regression = schema.task == Task::regress;
  options.reserved_bytes = encoding_bytes(schema);
  weigh_named_classes(learner.class_weight, schema, options.class_weight);
  validate(options);
  return options;
}

void report_rounding(const CompactSvm& fitted, const Rows& rows, TrainingReport& report) {
  std::string warning = rounding_warning(fitted, rows.x, rows.y.values(), rows.weights);
  if (!warning.empty()) report.warnings.push_back(std::move(warning));
}

Model compact_model(Schema schema, CompactSvm fitted, const CompactOptions& options) {
  Model model(std::move(schema), {}, std::move(fitted));
  remember_option(model, "C", options.C);
  remember_option(model, "epsilon", options.epsilon, 0);
  remember_option(model, "max_bytes", static_cast<double>(options.max_bytes), 0);
  remember_option(model, "n_centers", static_cast<double>(options.n_centers), 0);
  if (options.gamma.rule == Gamma::Rule::given)
    remember_option(model, "gamma", options.gamma.value);
  remember_shared_options(model, options);
  return model;
}

class CompactTrainer final : public Trainer {
 public:
  explicit CompactTrainer(CompactOptions options) : options_(std::move(options)) {}

  /// The learner finds each feature's origin and unit itself, so a scaler would only cost bytes.
  [[nodiscard]] Scaling scaling() const override { return Scaling::none; }
  [[nodiscard]] bool weighs_classes() const override {
    return options_.balance_classes || !options_.class_weight.empty();
  }

  ValidationScore search(const Rows& /*rows*/, const Experiment& experiment, const Search& search,
                         TrainingReport& /*report*/) override {
    const std::function<bool(const SvmProgress&)> no_progress;
    CrossValidation results(experiment, 1, no_progress);
    results.run(1, runtime::Context(options_.n_jobs),
                [&](CrossValidation::Round& round, std::size_t) {
                  const CompactSvm fitted = fit_rows(round.train);
                  const CompactModel& model = fitted.model();
                  for (std::size_t k = 0; search.scoring.empty() && k < model.classes.size(); ++k) {
                    round.class_weight[model.classes[k]] = model.class_weights[k];
                  }
                  results.record(round, 0, fitted, round.test.x);
                });
    return results.score(0);
  }

  Model fit(const Schema& schema, const Rows& rows, TrainingReport& report) override {
    CompactSvm fitted = fit_rows(rows);
    report_rounding(fitted, rows, report);
    return compact_model(schema, std::move(fitted), options_);
  }

 private:
  [[nodiscard]] CompactSvm fit_rows(const Rows& rows) const {
    return CompactSvm(fit_compact(rows.x, rows.y.values(), options_, rows.weights),
                      options_.n_jobs);
  }

  CompactOptions options_;
};

/// The rows of a file that is larger than a part.
class SpooledRows {
 public:
  explicit SpooledRows(const Schema& schema)
      : totals_(schema.labels.size()), seen_(totals_.size()) {}

  void add(const Rows& rows) {
    std::vector<std::size_t> examples;
    for (std::size_t row = 0; !totals_.empty() && row < rows.size(); ++row) {
      const auto place = static_cast<std::size_t>(rows.y(row, 0));
      const double weight = rows.weights.empty() ? 1 : rows.weights[row];
      totals_[place] += weight;
      if (weight == 0) continue;
      if (seen_[place]++ < compact_examples_per_class) examples.push_back(row);
    }
    spool_.add(rows);
    if (examples_.size() == 0) examples_ = spool_.blank();
    for (const std::size_t row : examples) RowSpool::copy_row(rows, row, examples_);
  }

  [[nodiscard]] CompactSvm fit(CompactOptions options, std::size_t part_rows,
                               TrainingReport& report) {
    // By the weights of all the rows, which one part would only estimate.
    if (std::exchange(options.balance_classes, false))
      options.class_weight = learners::class_weights(options.class_weight, true, totals());
    const std::size_t count = runtime::divide_up(spool_.rows(), part_rows);
    Rows first;
    spool_.read(0, count, options.random_state, first);
    for (std::size_t row = 0; row < examples_.size(); ++row)
      RowSpool::copy_row(examples_, row, first);

    CompactParts parts{std::vector<double>(totals_.size()), compact_passes * count};
    std::iota(parts.classes.begin(), parts.classes.end(), 0.0);
    parts.train = [&](const CompactRound& round) {
      Rows part;
      spool_.read(round.number % count, count, options.random_state + 1 + round.number / count,
                  part);
      return std::vector{train_compact_part(round, part.x, part.y.values(), options, part.weights)};
    };
    CompactSvm fitted(
        fit_compact_in_parts(parts, first.x, first.y.values(), options, first.weights),
        options.n_jobs);
    report_rounding(fitted, first, report);
    return fitted;
  }

  [[nodiscard]] learners::ByClass totals() const {
    learners::ByClass totals;
    for (const double total : totals_) totals.emplace(totals.size(), total);
    return totals;
  }

 private:
  RowSpool spool_;
  /// For each class, the weight and the number of its rows.
  std::vector<double> totals_;
  std::vector<std::size_t> seen_;
  Rows examples_;
};

}  // namespace

void require_valid_recipe(const CompactRecipe& learner, const Recipe& recipe) {
  validate(learner.options);
  if (recipe.search && recipe.search->tune) {
    throw InvalidOption(fmt::format("a compact SVM tunes itself; leave out {}", spelled("tune")));
  }
}

std::unique_ptr<Trainer> make_trainer(const CompactRecipe& learner, const Recipe& /*recipe*/,
                                      const Dataset& data) {
  return std::make_unique<CompactTrainer>(compact_options_for(learner, data.schema));
}

/// Holds only a part of the rows at a time, unless there is a search.
Training train_on_input(const CompactRecipe& learner, const Recipe& recipe, const DataInput& input,
                        DataOptions& options) {
  if (recipe.search) return train(read_training_data(input, options), recipe);
  std::size_t part_rows = 0;
  std::optional<Schema> guess;
  std::optional<SpooledRows> spooled;
  Rows all;
  const auto start = [&](const Schema& schema) {
    guess = schema;
    spooled.reset();
    return part_rows = compact_part_rows(schema.first_index ? 1 : schema.features);
  };
  const auto take = [&](Rows& rows) {
    if (!spooled && rows.size() < part_rows) {
      all = std::move(rows);
      return;
    }
    if (!spooled) spooled.emplace(*guess);
    if (guess->outputs == 1) spooled->add(rows);  // Several targets are refused below.
  };
  Dataset data = scan_training_data(input, options, {start, take});
  if (!spooled) {
    data.rows = std::move(all);
    return train(std::move(data), recipe);
  }
  if (recipe.data_read) recipe.data_read(data.schema, data.summary);
  TrainingReport report{.summary = std::move(data.summary)};
  const CompactOptions used = compact_options_for(learner, data.schema);
  const std::string positive_name =
      positive_label(recipe.pos_label, data.schema, spooled->totals());
  Model model = compact_model(std::move(data.schema), spooled->fit(used, part_rows, report), used);
  if (model.classes().size() == 2) set_positive_class(model, positive_name);
  return {std::move(report), std::move(model)};
}

Training adapt(Model model, const DataInput& input, const DataOptions& options) {
  DataReader reader(input, model.schema, Reading::labelled, options);
  for (Rows rows; reader.read(rows, rows_per_block(model.schema));) {
    if (reader.labels().size() > model.schema.labels.size()) {
      throw InvalidInput(fmt::format(
          "{}: the class {} is new, and a compact SVM adapts only to those it was trained on",
          input.name(), data::quote(reader.labels()[model.schema.labels.size()])));
    }
    std::get<CompactSvm>(model.learner)
        .partial_fit(model.transform(std::move(rows.x)), rows.y.values(), rows.weights);
  }
  if (reader.summary().rows == 0) {
    throw InvalidInput(input.name() + ": no row has a target to learn");
  }
  return {{.summary = reader.summary()}, std::move(model)};
}

}  // namespace fitlet::pipeline
