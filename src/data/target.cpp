#include "data/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/categories.hpp"
#include "data/column_kinds.hpp"
#include "data/limits.hpp"
#include "data/text.hpp"
#include "fitlet/data.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

/// Such as Y1 or target_2.
bool is_numbered_target(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789_ ") + 1);
  return stem.size() < name.size() && is_one_of(stem, {"y", "target", "label", "output"});
}

void require_no_twin(const Findings& found, const Schema& schema) {
  const std::vector<std::string>& names = found.heading.names;
  const std::size_t last = found.targets[0];
  if (names[last].empty() || std::ranges::count(names, names[last]) != 2) return;
  const auto twin = static_cast<std::size_t>(std::ranges::find(names, names[last]) - names.begin());
  if (twin == last || !schema.columns[twin].gives_features()) return;
  throw InvalidInput(fmt::format(
      "{}: {} is named like the last, so it could be a copy of the target\n"
      "  hint: leave it out with {}, or keep it with {}",
      found.heading.source, found.heading.title(twin), spelled("ignore", found.selector(twin)),
      spelled("target", found.selector(last))));
}

void require_plain_target(const Findings& found, const Schema& schema) {
  const Heading& heading = found.heading;
  const std::size_t last = found.targets[0];
  if (is_target_name(heading.names[last])) return;
  const auto ask = [&](std::size_t rival, const std::string& why) {
    throw InvalidInput(fmt::format(
        "{}: the target could be the last, {}, or {}{}\n  hint: choose with {} or {}",
        heading.source, heading.title(last), heading.title(rival), why,
        spelled("target", found.selector(last)), spelled("target", found.selector(rival))));
  };
  // A column of remarks comes last too, and would leave out most rows.
  if (2 * found.rows < found.rows_seen && found.weights.empty() && !found.only_top) {
    throw InvalidInput(fmt::format(
        "{}: the last, {}, has a value in only {} of the {} rows, so it is no likely target\n"
        "  hint: name the target with {}",
        heading.source, heading.title(last), found.rows, found.rows_seen, spelled("target")));
  }
  // Beside x, y is a coordinate.
  const bool has_x = std::ranges::any_of(
      heading.names, [](const std::string& name) { return is_one_of(name, {"x"}); });
  for (std::size_t index = 0; index < last; ++index) {
    const std::string& name = heading.names[index];
    const bool like_target =
        is_one_of(name, {"label", "target"}) || (!has_x && is_one_of(name, {"y"}));
    if (found.profiles[index].ignored || found.profiles[index].chosen) continue;
    if (like_target) ask(index, "");
    if (is_numbered_target(name) && is_numbered_target(heading.names[last]) &&
        !is_numbered_target(heading.names[0])) {
      ask(index, ", or both");
    }
  }
  if (!is_numeric(found, last)) return;
  std::vector<std::size_t> texts;
  std::vector<std::size_t> named;
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    const Column& column = schema.columns[index];
    const ColumnProfile& profile = found.profiles[index];
    if (column.role != ColumnRole::category || profile.categorical || profile.chosen) continue;
    if (column.categories.size() < 2 || column.categories.size() > surely_amounts) continue;
    texts.push_back(index);
    if (is_target_name(column.name)) named.push_back(index);
  }
  if (named.size() != 1 && texts.size() != 1) return;
  const std::size_t rival = named.size() == 1 ? named[0] : texts[0];
  ask(rival, ", which holds " + quote_some(schema.columns[rival].categories));
}

/// For a target of numbers. Empty if it could be either.
std::optional<Task> classes_or_amounts(const ValueCounts& distinct, bool has_fraction) {
  const std::size_t values = distinct.values.size();
  if (values == 2) return Task::classify;
  if (has_fraction || values > surely_amounts) return Task::regress;
  if (values <= surely_classes &&
      std::ranges::all_of(distinct.counts, [](std::uint64_t count) { return count > 1; })) {
    return Task::classify;
  }
  return std::nullopt;
}

/// LIBSVM's format numbers its classes, however many there are. They leave no number out, and none
/// is as rare as the largest values of a count are.
bool may_be_numbered_classes(const ValueCounts& distinct, bool has_fraction) {
  constexpr std::uint64_t least_rows_of_a_class = 5;
  if (has_fraction || distinct.overflowed() || distinct.values.size() <= surely_amounts)
    return false;
  const auto [first, last] = std::ranges::minmax(distinct.values.numbers());
  return (first == 0 || first == 1) &&
         last - first + 1 == static_cast<double>(distinct.values.size()) &&
         std::ranges::min(distinct.counts) >= least_rows_of_a_class;
}

Task infer_task(const Findings& found) {
  if (found.task == Task::outliers) return Task::outliers;
  if (found.heading.sparse && (found.has_label_lists || found.task == Task::multilabel)) {
    if (!found.task && found.lists_may_be_numbers && !found.falling_list.empty()) {
      throw InvalidInput(
          fmt::format("{}: the label {} could be a list, or a number with a decimal comma\n"
                      "  hint: choose with {} or {}",
                      found.heading.source, quote(found.falling_list),
                      spelled("task", "multilabel"), spelled("decimal", "comma")));
    }
    if (found.task != Task::regress) return Task::multilabel;
    throw InvalidInput(fmt::format("{}: the labels are lists, which {} cannot take",
                                   found.heading.source, spelled("task", "regress")));
  }
  const bool several = found.targets.size() > 1 || found.task == Task::multilabel;
  bool all_binary = several;
  for (const std::size_t column : found.targets) {
    const ColumnProfile& profile = found.profiles[column];
    if (profile.texts > 0 && (several || found.task == Task::regress))
      refuse_text(found, column, "");
    if (profile.texts > 0 && !found.task && is_numeric(found, column)) {
      refuse_text(found, column, spelled("task", "classify"));
    }
    all_binary = all_binary && std::ranges::all_of(values_in(found, column).values.numbers(),
                                                   [](double y) { return y == 0.0 || y == 1.0; });
  }
  if (found.task == Task::regress) return Task::regress;
  if (several) return found.task || all_binary ? Task::multilabel : Task::regress;

  const ColumnProfile& target = found.profiles[found.targets[0]];
  const ColumnType type = found.heading.type(found.targets[0]);
  if (found.task || type == ColumnType::category) return Task::classify;
  if (type == ColumnType::amount) return Task::regress;
  // Joining the spellings of so many amounts would take a third as long as reading a small file.
  if (target.texts == 0 && target.has_fraction && target.distinct.values.size() > surely_amounts)
    return Task::regress;
  const ValueCounts distinct = values_in(found, found.targets[0]);
  const std::size_t values = distinct.values.size();
  if (target.texts > 0 && values > surely_classes &&
      rarely_repeats(distinct, static_cast<double>(found.rows))) {
    throw InvalidInput(
        fmt::format("{}: the target, {}, has texts that rarely repeat, such as {}\n"
                    "  hint: choose another with {}, or take each as a class with {}",
                    found.heading.source, found.heading.title(found.targets[0]),
                    quote(target.first_text), spelled("target"), spelled("task", "classify")));
  }
  if (target.texts > 0) return Task::classify;
  const auto ask = [&](const std::string& what) {
    return InvalidInput(fmt::format(
        "{}: the target, {}, has {} in {}, which could be classes or amounts\n"
        "  hint: choose with {} or {}",
        found.heading.source, found.heading.title(found.targets[0]), what,
        counted(found.rows, "row"), spelled("task", "classify"), spelled("task", "regress")));
  };
  // A reading that is flat at first would make a class of every later amount.
  if (found.only_top && (values == 1 || (values == 2 && target.has_fraction))) {
    throw ask("only " + quote_some(distinct.values.spellings()));
  }
  const std::optional<Task> task = classes_or_amounts(distinct, target.has_fraction);
  if (task && !(found.heading.sparse && may_be_numbered_classes(distinct, target.has_fraction)))
    return *task;
  throw ask(counted(values, "different whole number"));
}

std::vector<std::string> infer_labels(const Findings& found, Task task, DataSummary& summary) {
  if (task != Task::classify && !(task == Task::multilabel && found.heading.sparse)) return {};
  const ValueCounts& distinct = found.profiles[found.targets[0]].distinct;
  if (distinct.overflowed()) {
    throw InvalidInput(
        fmt::format("{}: {} has more than {} classes, which is the limit\n"
                    "  hint: choose another target with {}, or use {}",
                    found.heading.source, found.heading.title(found.targets[0]), distinct.limit,
                    spelled("target"), spelled("task", "regress")));
  }
  if (distinct.values.size() == 0)
    throw InvalidInput(found.heading.source + ": no row has a label");
  return list_categories(found, found.targets[0], summary);
}

}  // namespace

void infer_target(const Findings& found, Schema& schema, DataSummary& summary) {
  if (found.target_guessed) {
    require_no_twin(found, schema);
    require_plain_target(found, schema);
  }
  schema.task = infer_task(found);
  schema.labels = infer_labels(found, schema.task, summary);
  // If the task is given, a stream's other classes are taken to be yet to come.
  if (found.target_guessed && !(found.only_top && found.task) && schema.labels.size() == 1 &&
      !is_target_name(found.heading.names[found.targets[0]])) {
    throw InvalidInput(
        fmt::format("{}: the last, {}, holds only {}, so it is no likely target\n"
                    "  hint: name the target with {}",
                    found.heading.source, found.heading.title(found.targets[0]),
                    quote(schema.labels[0]), spelled("target")));
  }
  schema.outputs = schema.task == Task::multilabel && found.heading.sparse
                       ? schema.labels.size()
                       : std::max<std::size_t>(1, found.targets.size());
}

}  // namespace fitlet::data

std::optional<fitlet::Task> fitlet::task_of_numbers(std::span<const double> targets) {
  data::ValueCounts distinct{.limit = data::surely_amounts, .values = {}};
  bool has_fraction = false;
  for (const double target : targets) {
    if (std::isnan(target)) continue;
    distinct.add({}, target, 0, 1);
    has_fraction = has_fraction || target != std::floor(target);
  }
  return data::classes_or_amounts(distinct, has_fraction);
}
