#include "data/inference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/categories.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::data {
namespace {

// Whole-number targets with up to this many values are classes, and with more than that, amounts.
constexpr std::size_t surely_classes = 30;
constexpr std::size_t surely_amounts = 100;

/// The share of the distinct texts that pass `test`.
double share_of_texts(const Vocabulary& values, bool (*test)(std::string_view)) {
  double texts = 0;
  double passed = 0;
  for (std::size_t place = 0; place < values.size(); ++place) {
    if (!std::isnan(values.numbers()[place])) continue;
    ++texts;
    if (test(values.spellings()[place])) ++passed;
  }
  return texts > 0 ? passed / texts : 0.0;
}

bool rarely_repeats(const ValueCounts& distinct, double cells) {
  const auto values = static_cast<double>(distinct.values.size());
  return distinct.overflowed() || (values > 20 && values > cells / 2) ||
         (values >= 8 && values == cells);
}

bool is_numeric(const Findings& found, std::size_t column) {
  const ColumnProfile& profile = found.profiles[column];
  if (profile.texts == 0) return true;
  if (!profile.listed && found.numbers[column] > 0) return true;
  const auto texts = static_cast<double>(profile.texts);
  const double dressed = texts * share_of_texts(profile.distinct.values, is_dressed_number);
  return found.numbers[column] + dressed >= texts - dressed;
}

[[noreturn]] void refuse_text(const Findings& found, std::size_t column, std::string_view remedy) {
  const ColumnProfile& profile = found.profiles[column];
  std::string message = fmt::format("{}: {} {}", found.heading.place(profile.first_text_line),
                                    found.heading.title(column), not_a_number(profile.first_text));
  if (message.ends_with("a number")) {
    const bool like_name = profile.first_text_line == found.first_line && !found.heading.sparse &&
                           std::ranges::none_of(profile.first_text, is_digit);
    message += fmt::format("\n  hint: correct the value{}{}{}",
                           like_name ? "; if this line is the header, use --header or --skip-rows, "
                                       "and if it gives units, remove it"
                                     : "",
                           remedy.empty() ? "" : "; if the column is not numeric, ", remedy);
  }
  throw InvalidInput(message);
}

Column infer_column(const Findings& found, std::size_t index, std::vector<std::string>& notes) {
  const ColumnProfile& profile = found.profiles[index];
  const ValueCounts& distinct = profile.distinct;
  const double cells = found.numbers[index] + static_cast<double>(profile.texts);
  Column column{.name = found.heading.names[index], .role = ColumnRole::unused};
  const auto left_out = [&](std::string_view reason) {
    notes.push_back(fmt::format("left out {}: {}", found.heading.title(index), reason));
    return column;
  };

  if (std::ranges::count(found.targets, index) > 0) {
    column.role = ColumnRole::target;
    return column;
  }
  if (profile.ignored || profile.weight) return column;
  if (cells == 0) return left_out("it is empty");
  if (!found.profiles[index].categorical) {
    if (index == 0 && found.heading.row_names) return left_out("it names the rows");
    if (profile.texts == 0) {
      return {.name = column.name, .role = ColumnRole::number, .fill = found.sums[index] / cells};
    }
    // Codes such as ticket numbers are often digits alone, but not this often a word of their own.
    const bool codes =
        profile.texts >= 20 && static_cast<double>(profile.texts) > cells / 10 &&
        std::ranges::count_if(distinct.values.numbers(),
                              [](double value) { return std::isnan(value); }) >= 20 &&
        !profile.has_fraction && rarely_repeats(distinct, cells) &&
        share_of_texts(distinct.values, is_dressed_number) < 0.5;
    if (!codes && is_numeric(found, index)) {
      refuse_text(found, index, fmt::format("use --ignore {0} or --categorical {0}", index + 1));
    }
    if (share_of_texts(distinct.values, is_date) > 0.5) return left_out("it holds dates or times");
    if (rarely_repeats(distinct, cells)) {
      return left_out(
          fmt::format("with {} different values it looks like identifiers or free text "
                      "(--categorical {} keeps it)",
                      distinct.overflowed() ? fmt::format("over {}", distinct.limit)
                                            : std::to_string(distinct.values.size()),
                      index + 1));
    }
  } else if (distinct.overflowed()) {
    throw InvalidInput(fmt::format(
        "{}: {} has more than {} categories, which is the limit\n  hint: use --ignore {}",
        found.heading.source, found.heading.title(index), distinct.limit, index + 1));
  }
  column.role = ColumnRole::category;
  column.categories = list_categories(found, index, notes);
  return column;
}

void require_plain_target(const Findings& found, const Schema& schema) {
  const std::size_t last = found.targets[0];
  if (is_target_name(found.heading.names[last])) return;
  const auto ask = [&](std::size_t rival, const std::string& why) {
    throw InvalidInput(
        fmt::format("{}: the target could be the last, {}, or {}{}\n  hint: choose with --target "
                    "{} or --target {}",
                    found.heading.source, found.heading.title(last), found.heading.title(rival),
                    why, last + 1, rival + 1));
  };
  for (std::size_t index = 0; index < last; ++index) {
    const std::string name = lowered(found.heading.names[index]);
    if (!found.profiles[index].ignored && (name == "label" || name == "target")) ask(index, "");
  }
  if (!is_numeric(found, last)) return;
  std::vector<std::size_t> texts;
  std::vector<std::size_t> named;
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    const Column& column = schema.columns[index];
    if (column.role != ColumnRole::category || found.profiles[index].categorical) continue;
    if (column.categories.size() < 2 || column.categories.size() > surely_amounts) continue;
    texts.push_back(index);
    if (is_target_name(column.name)) named.push_back(index);
  }
  if (named.size() != 1 && texts.size() != 1) return;
  const std::size_t rival = named.size() == 1 ? named[0] : texts[0];
  ask(rival, ", which holds " + quote_some(schema.columns[rival].categories));
}

Task infer_task(const Findings& found) {
  if (found.task == Task::outliers) return Task::outliers;
  if (found.heading.sparse && (found.has_label_lists || found.task == Task::multilabel)) {
    if (found.task != Task::regress) return Task::multilabel;
    throw InvalidInput(found.heading.source +
                       ": the labels are lists, which --task regress cannot take");
  }
  const bool several = found.targets.size() > 1 || found.task == Task::multilabel;
  bool all_binary = true;
  for (const std::size_t column : found.targets) {
    const ColumnProfile& profile = found.profiles[column];
    if (profile.texts > 0 && (several || found.task == Task::regress))
      refuse_text(found, column, "");
    if (profile.texts > 0 && !found.task && is_numeric(found, column)) {
      refuse_text(found, column, "use --task classify");
    }
    all_binary = all_binary && std::ranges::all_of(profile.distinct.values.numbers(),
                                                   [](double y) { return y == 0.0 || y == 1.0; });
  }
  if (found.task == Task::regress) return Task::regress;
  if (several) return found.task || all_binary ? Task::multilabel : Task::regress;

  const ColumnProfile& target = found.profiles[found.targets[0]];
  const std::size_t values = target.distinct.values.size();
  if (!found.task && target.texts > 0 && values > surely_classes &&
      rarely_repeats(target.distinct, static_cast<double>(found.rows))) {
    throw InvalidInput(fmt::format(
        "{}: the target, {}, has texts that rarely repeat, such as {}\n"
        "  hint: choose another with --target, or take each as a class with --task classify",
        found.heading.source, found.heading.title(found.targets[0]), quote(target.first_text)));
  }
  const auto ask = [&](const std::string& what) {
    return InvalidInput(
        fmt::format("{}: the target, {}, has {} in {}, which could be classes or amounts\n"
                    "  hint: choose with --task classify or --task regress",
                    found.heading.source, found.heading.title(found.targets[0]), what,
                    counted(found.rows, "row")));
  };
  // A reading that is flat at first would make a class of every later amount.
  if (found.only_top && !found.task && target.texts == 0 && !found.heading.has_classes &&
      (values == 1 || (values == 2 && target.has_fraction))) {
    throw ask("only " + quote_some(target.distinct.values.spellings()));
  }
  if (found.task || target.texts > 0 || values == 2 || found.heading.has_classes)
    return Task::classify;
  if (target.has_fraction || values > surely_amounts) return Task::regress;
  if (values <= surely_classes && std::ranges::min(target.distinct.counts) > 1) {
    return Task::classify;
  }
  throw ask(counted(values, "different whole number"));
}

std::vector<std::string> infer_labels(const Findings& found, Task task,
                                      std::vector<std::string>& notes) {
  if (task != Task::classify && !(task == Task::multilabel && found.heading.sparse)) return {};
  const ValueCounts& distinct = found.profiles[found.targets[0]].distinct;
  if (distinct.overflowed()) {
    throw InvalidInput(
        fmt::format("{}: {} has more than {} classes, which is the limit\n"
                    "  hint: choose another target with --target, or use --task regress",
                    found.heading.source, found.heading.title(found.targets[0]), distinct.limit));
  }
  if (distinct.values.size() == 0)
    throw InvalidInput(found.heading.source + ": no row has a label");
  return list_categories(found, found.targets[0], notes);
}

}  // namespace

Schema infer_schema(const Findings& found, std::vector<std::string>& notes) {
  if (found.rows_seen == 0) throw InvalidInput(found.heading.source + ": there are no data rows");
  if (found.rows == 0) {
    throw InvalidInput(fmt::format(
        "{}: no row has a target; {} is empty", found.heading.source,
        found.targets.size() == 1 ? found.heading.title(found.targets[0]) : "one or another"));
  }
  Schema schema{.letter_case = found.letter_case};
  if (found.heading.sparse) {
    schema.first_index = found.first_index;
    schema.features = static_cast<std::size_t>(
        std::max<std::int64_t>(0, found.last_index + 1 - found.first_index));
  } else {
    schema.targets = found.targets;
    for (std::size_t index = 0; index < found.heading.columns(); ++index) {
      const Column& column = schema.columns.emplace_back(infer_column(found, index, notes));
      schema.features += column.width();
    }
  }
  if (schema.features == 0) {
    std::string message = found.heading.source + ": there are no features to learn from";
    for (const std::string& note : notes) message += "\n  " + note;
    if (found.heading.columns() == 1 && !found.heading.sparse) {
      message += "\n  hint: there seems to be one column; if there are more, use --delimiter";
    }
    throw InvalidInput(message);
  }
  if (found.target_guessed) require_plain_target(found, schema);
  schema.task = infer_task(found);
  schema.labels = infer_labels(found, schema.task, notes);
  // With --task, a stream's other classes are taken to be yet to come.
  if (found.target_guessed && !(found.only_top && found.task) && schema.labels.size() == 1 &&
      !is_target_name(found.heading.names[found.targets[0]])) {
    throw InvalidInput(fmt::format(
        "{}: the last, {}, holds only {}, so it is no likely target\n"
        "  hint: name the target with --target",
        found.heading.source, found.heading.title(found.targets[0]), quote(schema.labels[0])));
  }
  schema.outputs = schema.task == Task::multilabel && found.heading.sparse
                       ? schema.labels.size()
                       : std::max<std::size_t>(1, found.targets.size());
  return schema;
}

}  // namespace fitlet::data
