#include "fitlet/model_path.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>

#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/options.hpp"
#include "fitlet/text.hpp"
#include "linalg/select_rows.hpp"
#include "pipeline/ledger.hpp"
#include "pipeline/path_table.hpp"
#include "pipeline/shard_names.hpp"
#include "pipeline/timed_rows.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet {
namespace {

using PathSink = std::function<void(const Schema&, const Rows&, const RidgePath&)>;

/// Whether each row lacks a number, which the reader has filled in, or a category.
std::vector<bool> lacks_feature(const Schema& schema, const Rows& rows) {
  std::vector<bool> lacks(rows.size());
  for (const std::size_t place : rows.gaps) lacks[place / schema.features] = true;
  std::size_t feature = 0;
  for (const Column& column : schema.columns) {
    // Once categories have been selected, a row may have one that is not among them.
    const bool checked = column.role == ColumnRole::category && !schema.narrowed;
    for (std::size_t row = 0; checked && row < rows.size(); ++row) {
      const auto cells = std::get<Matrix>(rows.x).row(row).subspan(feature, column.width());
      if (std::ranges::count(cells, 1.0) == 0) lacks[row] = true;
    }
    feature += column.width();
  }
  return lacks;
}

/// Takes a model along the blocks of a table, and hands each block's path to a sink.
class PathLearner {
 public:
  PathLearner(Model model, bool curve, PathSink sink)
      : result_{{}, std::move(model)}, sink_(std::move(sink)) {
    if (curve) result_.curve.emplace(result_.model.schema);
  }

  [[nodiscard]] Model& model() { return result_.model; }

  /// Rows that are to be scaled must come in one block.
  void take(Rows& rows, Scaling scaling = Scaling::none) {
    const std::vector<bool> lacks = lacks_feature(model().schema, rows);
    const auto is_complete = [&](std::size_t row) {
      return !lacks[row] && !std::isnan(rows.y(row, 0)) &&
             (rows.times.empty() || !std::isnan(rows.times[row].time.high));
    };
    if (scaling != Scaling::none) {
      std::vector<double> weights = rows.weights;
      weights.resize(rows.size(), 1.0);
      for (std::size_t row = 0; row < rows.size(); ++row) weights[row] *= is_complete(row) ? 1 : 0;
      model().scaler = Scaler::fit(rows.x, scaling, weights);
      model().scaler.apply(rows.x);
      model().ledger.reset();
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (lacks[row]) std::get<Matrix>(rows.x)(row, 0) = std::numeric_limits<double>::quiet_NaN();
    }
    rows.gaps.clear();

    RidgePath path = pipeline::path_of_rows(model(), rows);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      ++(is_complete(row) ? learned_ : passed_over_);
      if (!is_complete(row)) continue;
      if (result_.curve) result_.curve->add(path.predicted.row(row), rows.y.row(row));
      if (auto& ledger = model().ledger)
        pipeline::record(*ledger, model().schema, {rows, row, model().schema.features});
    }
    const std::size_t features = model().schema.features;
    for (std::size_t k = 0; scaling != Scaling::none && k < path.intercept.values().size(); ++k)
      model().scaler.fold_into(path.coef.values().subspan(k * features, features),
                               path.intercept.values()[k]);
    sink_(model().schema, rows, path);
  }

  /// Goes on from a model that has its columns already.
  Training resume(const DataInput& input, DataOptions options, std::span<const Time> times) {
    require_online(model());
    options.in_order = true;
    if (times.empty()) pipeline::ask_for_times(model(), options);
    options.grow = ridge_options_of(model()).random_features == 0;
    if (options.grow) meet_new_features(input, options);
    DataReader reader = weighted_reader(model(), input, Reading::every_row, options);
    Lineage start;
    for (Rows rows; reader.read(rows, block_rows());) {
      const std::uint64_t before = learned_ + passed_over_;
      if (before > 0 && reader.schema().features != model().schema.features) {
        throw InvalidInput(fmt::format(
            "{}: row {} brings a new feature, but the path's columns are fixed by then\n"
            "  hint: save the data to a file, and name that",
            input.name(), before + 1));
      }
      grow(model(), reader.schema());
      if (input.table() == nullptr &&
          pipeline::starts_again(model(), pipeline::RowRun(rows), start))
        result_.warnings.emplace_back(pipeline::repeated_start);
      if (!times.empty()) {
        if (before + rows.size() > times.size()) refuse_count_of(times);
        rows.times.resize(rows.size());
        for (std::size_t row = 0; row < rows.size(); ++row)
          rows.times[row].time = times[before + row];
      }
      take(rows);
    }
    if (!times.empty() && learned_ + passed_over_ != times.size()) refuse_count_of(times);
    remember_columns(model(), options);
    return finish(reader.summary());
  }

  /// A window's rows are summed anew for each block, so a block is at least as long.
  [[nodiscard]] std::size_t block_rows() {
    return std::max(rows_per_block(model().schema), ridge_options_of(model()).window);
  }

  Training finish(DataSummary summary) {
    const std::string warning = model().ledger ? refill(model()) : "";
    if (!warning.empty()) result_.warnings.push_back(warning);
    summary.rows = learned_;
    summary.rows_without_target = summary.missing_cells = summary.gaps_in_groups = 0;
    if (passed_over_ > 0) {
      summary.notes.push_back(data::counted(passed_over_, "row") + " with a gap, passed over");
      result_.facts.emplace_back("rows_passed_over", static_cast<std::int64_t>(passed_over_));
    }
    result_.summary = std::move(summary);
    if (result_.curve) result_.curve->tally().add_facts("prequential", result_.facts);
    return std::move(result_);
  }

 private:
  [[noreturn]] static void refuse_count_of(std::span<const Time> times) {
    throw InvalidInput(
        fmt::format("times has {} values, expected one for each row of X", times.size()));
  }

  /// Every row of a path has the same columns, so an input that can be read twice is first searched
  /// for new categories, columns and indices.
  void meet_new_features(const DataInput& input, const DataOptions& options) {
    const Schema& schema = model().schema;
    const bool may_grow =
        schema.first_index || std::ranges::any_of(schema.columns, [](const Column& column) {
          return column.role == ColumnRole::category || column.awaited;
        });
    std::error_code error;
    const bool comes_again = input.table() != nullptr ? input.table()->rows().has_value()
                                                      : is_regular_file(input.path(), error);
    if (!may_grow || !comes_again) return;
    DataReader reader = weighted_reader(model(), input, Reading::every_row, options);
    for (Rows rows; reader.read(rows, rows_per_block(schema));) grow(model(), reader.schema());
  }

  Training result_;
  PathSink sink_;
  std::uint64_t learned_ = 0;
  std::uint64_t passed_over_ = 0;
};

void require_some_row(const Training& training) {
  if (training.summary.rows == 0) throw InvalidInput("every row has a gap, so none was learned");
}

/// Returns learn(sink), whose path replaces the file only if all goes well.
template <class Learn>
Training write_path(const std::filesystem::path& file, const RidgeOptions& options,
                    const Learn& learn) {
  if (options.random_features != 0) {
    throw InvalidOption(fmt::format("{} cannot go with {}, whose weights belong to no column",
                                    spelled("path"), spelled("random_features")));
  }
  std::optional<Training> result;
  const auto produce = [&](const platform::ByteSink& write) {
    pipeline::PathTable table(write);
    result = learn(std::bind_front(&pipeline::PathTable::add, &table));
    require_some_row(*result);
  };
  platform::write_atomically(file, produce, platform::Durability::in_cache);
  return std::move(result).value();
}

/// Returns the path of learn(sink) whole.
template <class Learn>
ModelPath keep_path(const Learn& learn) {
  RidgePath whole;
  std::vector<std::string> times;
  std::vector<std::string> groups;
  Training training =
      learn([&](const Schema& /*schema*/, const Rows& rows, const RidgePath& block) {
        for (const auto part : {&RidgePath::coef, &RidgePath::intercept, &RidgePath::predicted})
          linalg::append_rows(block.*part, whole.*part);
        for (const RowTime& time : rows.times) times.push_back(time.text);
        for (const std::string& key : rows.groups) groups.push_back(GroupKey(key).spelling());
      });
  return {std::move(training), std::move(whole), std::move(times), std::move(groups)};
}

Training train_along(const DataInput& input, const RidgeRecipe& learner, Scaling scaling,
                     DataOptions options, const PathSink& sink) {
  options.task = options.task.value_or(Task::regress);
  options.in_order = true;
  std::optional<PathLearner> along;
  const auto start = [&](const Schema& schema) {
    along.emplace(blank_ridge(schema, learner.options, {}, learner.adaptive_std), learner.curve,
                  sink);
    return scaling == Scaling::none ? along->block_rows() : SIZE_MAX;
  };
  const auto take = [&](Rows& rows) { along->take(rows, scaling); };
  const Dataset data = scan_training_data(input, options, {start, take, {}, true});
  Training result = along.value().finish(data.summary);
  require_some_row(result);
  return result;
}

}  // namespace

Training pipeline::train_with_path(const DataInput& input, const RidgeRecipe& learner,
                                   Scaling scaling, const DataOptions& options) {
  return write_path(learner.path, learner.options, [&](const PathSink& sink) {
    return train_along(input, learner, scaling, options, sink);
  });
}

Training resume_with_path(Model model, const DataInput& input, const std::filesystem::path& file,
                          const DataOptions& options, bool curve) {
  return write_path(file, ridge_options_of(model), [&](const PathSink& sink) {
    return PathLearner(std::move(model), curve, sink).resume(input, options, {});
  });
}

ModelPath path(const DataInput& input, const Recipe& recipe, DataOptions options) {
  pipeline::require_recipe_for_path(recipe);
  pipeline::require_valid(recipe, options);
  const auto& learner = std::get<RidgeRecipe>(recipe.learner);
  pipeline::ask_for_times(learner.options, options);
  ModelPath result = keep_path([&](const PathSink& sink) {
    return train_along(input, learner, recipe.scale.value_or(Scaling::none), options, sink);
  });
  remember_columns(result.training.model, options);
  return result;
}

ModelPath path(Model model, const DataInput& input, const DataOptions& options,
               std::span<const Time> times) {
  return keep_path([&](const PathSink& sink) {
    return PathLearner(std::move(model), false, sink).resume(input, options, times);
  });
}

}  // namespace fitlet
