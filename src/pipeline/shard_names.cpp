#include "pipeline/shard_names.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "pipeline/by_group.hpp"
#include "pipeline/online_learner.hpp"
#include "platform/crc32.hpp"

namespace fitlet::pipeline {
namespace {

/// A number for each column: its own, 0 for a gap, or a hash of its category. A complete row of
/// numbers is thus named as in an array.
std::vector<double> cells_of(const Schema& schema, const Rows& rows, std::size_t row) {
  const std::span<const double> x = std::get<Matrix>(rows.x).row(row);
  std::vector<double> cells;
  std::size_t feature = 0;
  for (const Column& column : schema.columns) {
    if (!column.gives_features() && !column.awaited) continue;
    double& cell = cells.emplace_back();
    for (std::size_t k = 0; k < column.width(); ++k, ++feature) {
      if (x[feature] == 0.0 || std::ranges::binary_search(rows.gaps, row * x.size() + feature))
        continue;
      cell = column.role == ColumnRole::number ? x[feature]
                                               : platform::add_to_crc32(0, column.categories[k]);
    }
  }
  return cells;
}

/// Returns false, and takes nothing, unless the rows are a table's.
bool take_cells(Lineage& lineage, const Model& model, const RowRun& run) {
  const Rows& rows = run.rows;
  if (model.schema.columns.empty() || !std::holds_alternative<Matrix>(rows.x)) return false;
  const Task task = model.schema.task;
  const std::vector<double> classes = model.classes();
  for (std::size_t row = run.first; row < run.end && lineage.is_open(); ++row) {
    const std::vector<double> x = cells_of(model.schema, rows, row);
    // The targets as the learner takes them.
    std::vector<double> y(rows.y.row(row).begin(), rows.y.row(row).end());
    if (task == Task::multilabel) {
      for (double& label : y) label = 2 * label - 1;
    } else if (task == Task::classify) {
      y.clear();
      for (const double label : classes) y.push_back(label == rows.y(row, 0) ? 1.0 : 0.0);
    }
    const double weight = rows.weights.empty() ? 1.0 : rows.weights[row];
    lineage.take(MatrixView(x.data(), 1, x.size()), {y.data(), 1, y.size()}, {&weight, 1},
                 task == Task::classify);
  }
  return true;
}

void set_lineage(Model& model, Lineage lineage) {
  with_online_learner(model, [&](auto& kind) { kind.set_lineage(std::move(lineage)); });
}

}  // namespace

void learn_and_name(Model& model, const RowRun& run, const std::function<void()>& learn) {
  Lineage lineage = regression_of(model).lineage();
  const std::vector<double> earlier = model.classes();
  learn();
  const std::vector<double> classes = model.classes();
  std::vector<std::size_t> places(earlier.size());
  std::ranges::transform(earlier, places.begin(), [&](double label) {
    return static_cast<std::size_t>(std::ranges::find(classes, label) - classes.begin());
  });
  lineage.move_classes(places);
  if (take_cells(lineage, model, run)) set_lineage(model, std::move(lineage));
}

void name_fit(Model& model, const Rows& rows) {
  Lineage lineage;
  if (!take_cells(lineage, model, RowRun(rows))) return;
  lineage.branch();
  set_lineage(model, std::move(lineage));
}

bool starts_again(const Model& model, const RowRun& run, Lineage& start) {
  return start.is_open() && grouped_in(model) == nullptr && take_cells(start, model, run) &&
         !start.is_open() && regression_of(model).lineage().includes(start);
}

void release_shard(Model& model, const Rows& rows) {
  Lineage given;
  if (!take_cells(given, model, RowRun(rows))) return;
  Lineage lineage = regression_of(model).lineage();
  lineage.release(given, rows.size());
  set_lineage(model, std::move(lineage));
}

}  // namespace fitlet::pipeline
