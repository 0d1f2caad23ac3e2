#include "data/inference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/categories.hpp"
#include "data/limits.hpp"
#include "data/marks.hpp"
#include "data/text.hpp"
#include "data/time_order.hpp"
#include "fitlet/data.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

/// Texts that mostly occur once are identifiers if there are more than this many. With fewer, the
/// categories of a small table would be left out; with more, its identifiers would be features.
constexpr std::size_t many_values = 20;
/// The same if no text occurs twice.
constexpr std::size_t many_lone_values = 8;
/// In fewer rows, values may count up by chance; in more, a small table keeps its row numbers.
constexpr std::uint64_t least_counted_rows = 5;

/// The share of the distinct texts that pass `test`.
template <class Test>
double share_of_texts(const Vocabulary& values, const Test& test) {
  double texts = 0;
  double passed = 0;
  for (std::size_t place = 0; place < values.size(); ++place) {
    if (!std::isnan(values.numbers()[place])) continue;
    ++texts;
    if (test(values.spellings()[place])) ++passed;
  }
  return texts > 0 ? passed / texts : 0.0;
}

std::size_t count_texts(const Vocabulary& values) {
  return static_cast<std::size_t>(
      std::ranges::count_if(values.numbers(), [](double value) { return std::isnan(value); }));
}

bool rarely_repeats(const ValueCounts& distinct, double cells) {
  const auto values = static_cast<double>(distinct.values.size());
  return distinct.overflowed() || (values > many_values && values > cells / 2) ||
         (values >= many_lone_values && values == cells);
}

/// Whether, in the first rows of many, so many texts recur that there seem to be a few hundred at
/// most. A lower share would make categories of free text; a higher one would leave out 500 shops.
bool starts_to_repeat(const ValueCounts& distinct, double cells) {
  constexpr double least_share = 0.05;
  const auto recurring =
      std::ranges::count_if(distinct.counts, [](std::uint64_t count) { return count > 1; });
  return !distinct.overflowed() && static_cast<double>(recurring) >= least_share * cells;
}

bool holds_dates(const ColumnProfile& profile) {
  return share_of_texts(profile.distinct.values, is_date) > 0.5;
}

bool is_newest_first(const ColumnProfile& profile) {
  TimeOrder order({});
  for (const std::string& time : profile.distinct.values.spellings()) {
    if (order.is_open()) order.add(time);
  }
  return order.is_newest_first();
}

/// Of several columns of dates, one with the most values is the rows' own time.
void require_oldest_first(const Findings& found, std::size_t column) {
  const ColumnProfile& own = found.profiles[column];
  const auto overrules = [&](const ColumnProfile& other) {
    return other.distinct.values.size() >= own.distinct.values.size() && holds_dates(other) &&
           !is_newest_first(other);
  };
  if (!is_newest_first(own) || std::ranges::any_of(found.profiles, overrules)) return;
  throw InvalidInput(fmt::format(
      "{}: {} has the newest time first, so the past would be predicted from the future\n"
      "  hint: sort the rows by time, oldest first; to take them as they are, use {}",
      found.heading.source, found.heading.title(column),
      spelled("ignore", found.selector(column))));
}

bool is_numeric(const Findings& found, std::size_t column) {
  const ColumnProfile& profile = found.profiles[column];
  const ColumnType type = found.heading.type(column);
  if (type == ColumnType::category || type == ColumnType::amount) return type == ColumnType::amount;
  if (profile.texts == 0 || (!profile.listed && found.numbers[column] > 0)) return true;
  const auto texts = static_cast<double>(profile.texts);
  const double formatted = texts * share_of_texts(profile.distinct.values, is_formatted_number);
  return found.numbers[column] + formatted >= texts - formatted;
}

/// Whether the texts beside a column's numbers seem to mark gaps: there is just one in some letter
/// case, or there are a few among many fractions.
bool has_marks(const Findings& found, std::size_t column) {
  const ColumnProfile& profile = found.profiles[column];
  const Vocabulary& values = profile.distinct.values;
  if (profile.has_fraction && 5 * count_texts(values) <= values.size()) return true;
  const std::string mark = lowered(profile.first_text);
  return found.numbers[column] > 0 && share_of_texts(values, [&](std::string_view text) {
                                        return lowered(text) == mark || is_missing(text);
                                      }) == 1;
}

[[noreturn]] void refuse_text(const Findings& found, std::size_t column,
                              const std::string& remedy) {
  const ColumnProfile& profile = found.profiles[column];
  const std::uint64_t line = profile.first_text_line;
  std::string message = fmt::format("{}: {} {}", found.heading.place(line),
                                    found.heading.title(column), not_a_number(profile.first_text));
  const std::string otherwise =
      remedy.empty() ? "" : "; if the column is not numeric, use " + remedy;
  if (message.find('\n') != std::string::npos) {
    // A text with separators is surely a number, while "3+" may be a category.
    const bool separated = profile.first_text.find_first_of(".,' ") != std::string::npos;
    throw InvalidInput(separated ? message : message + otherwise);
  }
  message += "\n  hint: correct the value";
  if (!found.heading.sparse && profile.first_text.find(',') == std::string::npos) {
    message += "; if it marks a missing cell, use " + missing_option(profile.first_text);
  }
  if (line == found.first_line && profile.texts == 1 && !found.heading.sparse &&
      found.heading.names[column].empty() && std::ranges::none_of(profile.first_text, is_digit)) {
    message += "; if this line is no row, use " + spelled("skip_rows", std::to_string(line));
  }
  throw InvalidInput(message + otherwise);
}

/// Why a column of text makes no categories; empty if it does. Throws if it holds numbers that
/// would be lost.
std::string objection_to_text(const Findings& found, std::size_t column) {
  const ColumnProfile& profile = found.profiles[column];
  const ValueCounts& distinct = profile.distinct;
  const double cells = found.numbers[column] + static_cast<double>(profile.texts);
  const std::string selector = found.selector(column);
  // Codes such as ticket numbers are often digits alone, but not this often a word of their own.
  const bool codes = static_cast<double>(profile.texts) > cells / 10 &&
                     count_texts(distinct.values) >= many_values && !profile.has_fraction &&
                     rarely_repeats(distinct, cells) &&
                     share_of_texts(distinct.values, is_formatted_number) < 0.5;
  if (!codes && (is_numeric(found, column) || has_marks(found, column))) {
    refuse_text(found, column,
                spelled("ignore", selector) + " or " + spelled("categorical", selector));
  }
  if (share_of_texts(distinct.values, is_stamped_number) > 0.5) {
    throw InvalidInput(
        fmt::format("{}: {} is {}, which holds a number behind a time stamp\n"
                    "  hint: put a delimiter between the two, or leave out both with {}",
                    found.heading.place(profile.first_text_line), found.heading.title(column),
                    quote(profile.first_text), spelled("ignore", selector)));
  }
  if (const std::string_view unit = unit_of(profile.first_text);
      !unit.empty() && distinct.values.size() > many_values && !rarely_repeats(distinct, cells) &&
      share_of_texts(distinct.values, [&](const auto& text) { return unit_of(text) == unit; }) >
          0.5) {
    throw InvalidInput(fmt::format(
        "{}: {} is {}, a number with a unit\n  hint: take {} out of the cells, or use {} or {}",
        found.heading.place(profile.first_text_line), found.heading.title(column),
        quote(profile.first_text), quote(unit), spelled("ignore", selector),
        spelled("categorical", selector)));
  }
  if (profile.kept) return {};
  if (holds_dates(profile)) {
    if (found.in_order) require_oldest_first(found, column);
    return "it holds dates or times";
  }
  if (!rarely_repeats(distinct, cells)) return {};
  if (found.more_to_come && profile.listed && starts_to_repeat(distinct, cells)) return {};
  return fmt::format(
      "with {}{} different values it looks like identifiers or free text ({} keeps it)",
      distinct.overflowed() ? "over " : "", std::min(distinct.limit, distinct.values.size()),
      spelled("categorical", selector));
}

Column infer_column(const Findings& found, std::size_t index, DataSummary& summary) {
  const ColumnProfile& profile = found.profiles[index];
  const ColumnType type = found.heading.type(index);
  Column column{.name = found.heading.names[index], .role = ColumnRole::unused};
  const auto left_out = [&](std::string_view reason) {
    summary.notes.push_back(fmt::format("left out {}: {}", found.heading.title(index), reason));
    return column;
  };

  if (std::ranges::count(found.targets, index) > 0) {
    column.role = ColumnRole::target;
    return column;
  }
  if (profile.group) column.role = ColumnRole::group;
  if (profile.may_show_order && holds_dates(profile)) require_oldest_first(found, index);
  if (profile.ignored || profile.weight || profile.group) return column;
  if (!profile.categorical && !profile.kept) {
    if (type == ColumnType::index) return left_out("it names the rows");
    if (type == ColumnType::time) return left_out("it holds dates or times");
  }
  if (found.numbers[index] == 0 && profile.texts == 0) {
    column.awaited = true;
    return left_out(found.only_top ? "it is empty, until it gets values" : "it is empty");
  }
  if (!profile.categorical && !profile.kept && index == 0 && found.heading.row_names) {
    return left_out(
        fmt::format("it names the rows ({} keeps it)", spelled("keep", found.selector(0))));
  }
  if (!profile.categorical && type != ColumnType::category) {
    if (profile.texts == 0) {
      column.role = ColumnRole::number;
      // Rows whose weights are faulty are refused when they are encoded.
      const bool weighted = !found.weights.empty() && found.weights[index] > 0;
      column.fill = weighted ? found.weighted_sums[index] / found.weights[index]
                             : found.sums[index] / found.numbers[index];
      return column;
    }
    if (const std::string reason = objection_to_text(found, index); !reason.empty())
      return left_out(reason);
  }
  if (profile.distinct.overflowed()) {
    throw InvalidInput(
        fmt::format("{}: {} has more than {} categories, which is the limit\n  hint: use {}",
                    found.heading.source, found.heading.title(index), profile.distinct.limit,
                    spelled("ignore", found.selector(index))));
  }
  column.role = ColumnRole::category;
  column.categories = list_categories(found, index, summary);
  return column;
}

/// In a table that is sorted by its target, a row's number gives the target away.
void leave_out_counters(const Findings& found, Schema& schema, DataSummary& summary) {
  std::vector<std::size_t> identifiers;
  std::vector<std::size_t> trends;
  for (std::size_t index = 0;
       index < schema.columns.size() && found.rows_seen >= least_counted_rows; ++index) {
    const Column& column = schema.columns[index];
    const std::optional<double> from = found.profiles[index].counts_from;
    if (!from || column.role != ColumnRole::number || found.profiles[index].kept) continue;
    // Years and wavelengths count up too, but not from 0 or 1.
    const bool from_start = from == 0 || from == 1;
    if (column.name.empty() ? from_start : is_identifier_name(column.name)) {
      identifiers.push_back(index);
    } else if (from_start) {
      trends.push_back(index);
    }
  }
  if (identifiers.size() == schema.features) trends.swap(identifiers);
  for (const std::size_t index : identifiers) {
    schema.columns[index] = {.name = schema.columns[index].name, .role = ColumnRole::unused};
    --schema.features;
    summary.notes.push_back(fmt::format("left out {}: it only counts the rows ({} keeps it)",
                                        found.heading.title(index),
                                        spelled("keep", found.selector(index))));
  }
  for (const std::size_t index : trends) {
    summary.notes.push_back(
        fmt::format("kept {}, which only counts the rows but may be a trend ({} leaves it out)",
                    found.heading.title(index), spelled("ignore", found.selector(index))));
  }
}

/// Such as Y1 or target_2.
bool is_numbered_target(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789_ ") + 1);
  return stem.size() < name.size() && is_one_of(stem, {"y", "target", "label", "output"});
}

void require_plain_target(const Findings& found, const Schema& schema) {
  const Heading& heading = found.heading;
  const std::size_t last = found.targets[0];
  const std::string& own = heading.names[last];
  if (!own.empty() && std::ranges::count(heading.names, own) == 2) {
    const auto twin =
        static_cast<std::size_t>(std::ranges::find(heading.names, own) - heading.names.begin());
    if (twin != last && schema.columns[twin].gives_features()) {
      throw InvalidInput(
          fmt::format("{}: {} is named like the last, so it could be a copy of the target\n"
                      "  hint: leave it out with {}, or keep it with {}",
                      heading.source, heading.title(twin), spelled("ignore", found.selector(twin)),
                      spelled("target", found.selector(last))));
    }
  }
  if (is_target_name(own)) return;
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

Schema infer_schema(const Findings& found, DataSummary& summary) {
  if (found.rows_seen == 0) throw InvalidInput(found.heading.source + ": there are no data rows");
  if (found.rows == 0 && !found.weights.empty()) {
    throw InvalidInput(found.heading.source + ": every row has a weight of zero, or no target");
  }
  const auto is_empty = [&](std::size_t column) {
    return found.numbers[column] == 0 && found.profiles[column].texts == 0;
  };
  if (found.rows == 0 || (found.task != Task::outliers && !found.heading.sparse &&
                          std::ranges::any_of(found.targets, is_empty))) {
    throw InvalidInput(fmt::format(
        "{}: no row has a target; {} is empty", found.heading.source,
        found.targets.size() == 1 ? found.heading.title(found.targets[0]) : "one or another"));
  }
  Schema schema{.letter_case = found.letter_case,
                .missing = found.missing,
                .separators = found.heading.separators};
  if (found.heading.sparse) {
    schema.first_index = found.first_index;
    schema.features = static_cast<std::size_t>(
        std::max<std::int64_t>(0, found.last_index + 1 - found.first_index));
  } else {
    schema.targets = found.targets;
    schema.keys = found.keys;
    for (std::size_t index = 0; index < found.heading.columns(); ++index) {
      const Column& column = schema.columns.emplace_back(infer_column(found, index, summary));
      schema.features += column.width();
    }
    if (found.heading.weighted) schema.columns.pop_back();
    leave_out_counters(found, schema, summary);
    schema.lone_decimal_commas = found.heading.decimal_commas &&
                                 std::ranges::count_if(schema.columns, &Column::is_input) == 1;
  }
  if (schema.features == 0) {
    std::string message = found.heading.source + ": there are no features to learn from";
    for (const std::string& note : summary.notes) message += "\n  " + note;
    if (found.heading.columns() == 1 && !found.heading.sparse) {
      message +=
          "\n  hint: there seems to be one column; if there are more, use " + spelled("delimiter");
    }
    throw InvalidInput(message);
  }
  if (found.target_guessed) require_plain_target(found, schema);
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
  return schema;
}

}  // namespace fitlet::data

bool fitlet::tells_of_loss(std::string_view note) {
  return note.starts_with("left out") || note.find(", read as one") != note.npos;
}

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
