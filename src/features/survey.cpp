#include "features/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "features/columns.hpp"
#include "features/limits.hpp"
#include "features/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::features {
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

/// Points out what may be slips: two values that differ only in case, or a lone one among many.
void note_odd_values(const ValueCounts& distinct, const std::string& title,
                     std::vector<std::string>& notes) {
  const std::vector<std::string>& spellings = distinct.values.spellings();
  std::map<std::string, std::size_t> seen;
  for (std::size_t place = 0; place < spellings.size(); ++place) {
    std::string key = lowered(spellings[place]);
    if (key.ends_with('.')) key.pop_back();
    const auto [twin, is_new] = seen.emplace(std::move(key), place);
    if (is_new) continue;
    notes.push_back(fmt::format("{} has both {} (line {}) and {} (line {}), which are kept apart",
                                title, quote(spellings[twin->second]),
                                distinct.first_lines[twin->second], quote(spellings[place]),
                                distinct.first_lines[place]));
    return;
  }
  const auto lone =
      static_cast<std::size_t>(std::ranges::find(distinct.counts, 1) - distinct.counts.begin());
  const std::uint64_t cells = std::reduce(distinct.counts.begin(), distinct.counts.end());
  if (lone < spellings.size() && cells >= 5 * spellings.size()) {
    notes.push_back(fmt::format("{} has {} only on line {}", title, quote(spellings[lone]),
                                distinct.first_lines[lone]));
  }
}

}  // namespace

void ValueCounts::add(std::string_view text, double number, std::uint64_t line,
                      std::uint64_t count) {
  if (overflowed()) return;
  const std::size_t place = values.find(text, number);
  if (place != Vocabulary::absent) {
    counts[place] += count;
    return;
  }
  values.add(text, number);
  counts.push_back(count);
  first_lines.push_back(line);
}

Survey::Survey(Heading heading, const DataOptions& options)
    : heading_(std::move(heading)),
      task_(options.task),
      categorical_(heading_.columns()),
      uses_(heading_.columns(), CellUse::number),
      sums_(heading_.columns()),
      numbers_(heading_.columns()),
      profiles_(heading_.columns()),
      first_index_(options.zero_based ? 0 : 1) {
  for (const std::size_t column : heading_.text_columns) uses_[column] = CellUse::text;
  for (const std::size_t column : find_columns(heading_, options.categorical, "--categorical")) {
    uses_[column] = CellUse::text;
    categorical_[column] = true;
  }
  for (const std::size_t column : find_columns(heading_, options.ignore, "--ignore")) {
    uses_[column] = CellUse::skip;
  }
  choose_targets(options);
  for (std::size_t column = 0; column < heading_.columns(); ++column) {
    profiles_[column].distinct.limit = categorical_[column] ? max_classes : max_categories;
    profiles_[column].listed = uses_[column] == CellUse::text;
  }
  if (targets_.size() != 1) return;
  // Numbers with many values are amounts, unless something says otherwise.
  if (task_ == Task::classify || heading_.has_classes || heading_.sparse ||
      std::ranges::count(heading_.text_columns, targets_[0]) > 0) {
    profiles_[targets_[0]].distinct.limit = max_classes;
  }
}

void Survey::choose_targets(const DataOptions& options) {
  targets_ = find_columns(heading_, options.target, "--target");
  for (std::size_t count = targets_.empty() ? heading_.label_columns : 0; count > 0; --count) {
    targets_.push_back(heading_.columns() - count);
  }
  for (std::size_t column = heading_.columns();
       column-- > 0 && targets_.empty() && task_ != Task::outliers;) {
    if (uses_[column] != CellUse::skip) targets_.push_back(column);
    target_guessed_ = true;
  }
  if (task_ == Task::outliers ? targets_.size() > 1 : targets_.empty()) {
    throw InvalidInput(fmt::format("{}: expected one target column, but {} are left",
                                   heading_.source, targets_.size()));
  }
  for (const std::size_t column : targets_) {
    if (uses_[column] == CellUse::skip) {
      throw InvalidInput(
          fmt::format("{}: {} is both a target and ignored", heading_.source, title(column)));
    }
    uses_[column] = CellUse::text;
  }
}

void Survey::observe(const Cells& cells) {
  if (!cells.faults.empty()) {
    const Cells::Fault& fault = cells.faults.front();
    throw InvalidInput(fmt::format("{}: {}", heading_.place(fault.line), fault.message));
  }
  if (heading_.sparse) observe_entries(cells.entries);
  rows_seen_ += cells.rows();

  // Words are first counted, and then each is looked at once.
  struct Use {
    std::uint64_t count = 0;
    std::uint64_t first_line = 0;
  };
  std::vector<Use> word_uses(cells.words.size());
  std::vector<bool> has_words(cells.columns);
  for (const Cells::Word& word : cells.words) has_words[word.column] = true;
  std::vector<std::size_t> watched;
  for (std::size_t column = 0; column < cells.columns; ++column) {
    if (has_words[column] || uses_[column] == CellUse::text) watched.push_back(column);
  }

  const std::span<const std::size_t> needed(targets_.data(),
                                            task_ == Task::outliers ? 0 : targets_.size());
  for (std::size_t row = 0; row < cells.rows(); ++row) {
    const double* const values = cells.values_of(row);
    const auto is_missing = [&](std::size_t column) { return cells.is_missing(values[column]); };
    if (std::ranges::any_of(needed, is_missing)) continue;
    if (rows_++ == 0) first_line_ = cells.lines[row];
    add_to_sums(values);
    for (const std::size_t column : watched) {
      if (const std::uint64_t word = Cells::word_of(values[column]); word < word_uses.size()) {
        if (word_uses[word].count++ == 0) word_uses[word].first_line = cells.lines[row];
      } else if (uses_[column] == CellUse::text && !std::isnan(values[column])) {
        observe_value(column, {{}, values[column]}, cells.lines[row], 1);
      }
    }
  }
  for (std::size_t index = 0; index < word_uses.size(); ++index) {
    const Cells::Word& word = cells.words[index];
    const auto [count, line] = word_uses[index];
    if (count == 0) continue;
    observe_value(word.column, cells.cell(word), line, count);
    if (std::isnan(word.number)) continue;
    sums_[word.column] += static_cast<double>(count) * word.number;
    numbers_[word.column] += static_cast<double>(count);
  }
  for (const std::size_t column : targets_) {
    if (profiles_[column].distinct.overflowed()) uses_[column] = CellUse::number;
  }
}

void Survey::observe_entries(const SparseMatrix& entries) {
  for (std::size_t row = 0; row < entries.rows(); ++row) {
    const auto first = static_cast<std::size_t>(entries.row_starts[row]);
    const auto last = static_cast<std::size_t>(entries.row_starts[row + 1]);
    if (first == last) continue;
    first_index_ = std::min(first_index_, entries.indices[first]);
    last_index_ = std::max<std::int64_t>(last_index_, entries.indices[last - 1]);
  }
}

inline void Survey::add_to_sums(const double* values) {
  double* const sums = sums_.data();
  double* const numbers = numbers_.data();
  const std::size_t columns = sums_.size();
#pragma omp simd
  for (std::size_t column = 0; column < columns; ++column) {
    // std::isnan would keep this loop from being vectorised.
    const bool is_number = values[column] == values[column];  // NOLINT(misc-redundant-expression)
    sums[column] += is_number ? values[column] : 0.0;
    numbers[column] += is_number ? 1.0 : 0.0;
  }
}

void Survey::observe_value(std::size_t column, Cell cell, std::uint64_t line, std::uint64_t count) {
  ColumnProfile& profile = profiles_[column];
  if (!std::isnan(cell.number)) {
    profile.has_fraction = profile.has_fraction || cell.number != std::floor(cell.number);
  } else if (heading_.sparse && cell.text.find(',') != std::string_view::npos) {
    has_label_lists_ = true;
    return for_each_label(cell.text, no_number, [&](std::string_view label, double number) {
      profile.distinct.add(label, number, line, count);
    });
  } else if (std::exchange(profile.texts, profile.texts + count) == 0) {
    profile.first_text = cell.text;
    profile.first_text_line = line;
  }
  profile.distinct.add(cell.text, cell.number, line, count);
}

Schema Survey::conclude(std::vector<std::string>& notes) const {
  if (rows_seen_ == 0) throw InvalidInput(heading_.source + ": there are no data rows");
  if (rows_ == 0) {
    throw InvalidInput(fmt::format("{}: no row has a target; {} is empty", heading_.source,
                                   targets_.size() == 1 ? title(targets_[0]) : "one or another"));
  }
  Schema schema;
  if (heading_.sparse) {
    schema.first_index = first_index_;
    schema.features =
        static_cast<std::size_t>(std::max<std::int64_t>(0, last_index_ + 1 - first_index_));
  } else {
    schema.targets = targets_;
    for (std::size_t index = 0; index < heading_.columns(); ++index) {
      const Column& column = schema.columns.emplace_back(conclude_column(index, notes));
      schema.features += column.role == ColumnRole::number ? 1 : column.categories.size();
    }
  }
  if (schema.features == 0) {
    std::string message = heading_.source + ": there are no features to learn from";
    for (const std::string& note : notes) message += "\n  " + note;
    if (heading_.columns() == 1 && !heading_.sparse) {
      message += "\n  hint: there seems to be one column; if there are more, use --delimiter";
    }
    throw InvalidInput(message);
  }
  if (target_guessed_) require_plain_target(schema);
  schema.task = conclude_task();
  schema.labels = conclude_labels(schema.task, notes);
  schema.outputs = schema.task == Task::multilabel && heading_.sparse
                       ? schema.labels.size()
                       : std::max<std::size_t>(1, targets_.size());
  return schema;
}

bool Survey::is_numeric(std::size_t column) const {
  const ColumnProfile& profile = profiles_[column];
  if (profile.texts == 0) return true;
  if (!profile.listed && numbers_[column] > 0) return true;
  const auto texts = static_cast<double>(profile.texts);
  const double dressed = texts * share_of_texts(profile.distinct.values, is_dressed_number);
  return numbers_[column] + dressed >= texts - dressed;
}

Column Survey::conclude_column(std::size_t index, std::vector<std::string>& notes) const {
  const ColumnProfile& profile = profiles_[index];
  const ValueCounts& distinct = profile.distinct;
  const double cells = numbers_[index] + static_cast<double>(profile.texts);
  Column column{.name = heading_.names[index], .role = ColumnRole::unused};
  const auto left_out = [&](std::string_view reason) {
    notes.push_back(fmt::format("left out {}: {}", title(index), reason));
    return column;
  };

  if (std::ranges::count(targets_, index) > 0) {
    column.role = ColumnRole::target;
    return column;
  }
  if (uses_[index] == CellUse::skip) return column;
  if (cells == 0) return left_out("it is empty");
  if (!categorical_[index]) {
    if (index == 0 && heading_.row_names) return left_out("it names the rows");
    if (profile.texts == 0) {
      return {.name = column.name, .role = ColumnRole::number, .fill = sums_[index] / cells};
    }
    // Codes such as ticket numbers are often digits alone, but not this often a word of their own.
    const bool codes =
        profile.texts >= 20 && static_cast<double>(profile.texts) > cells / 10 &&
        std::ranges::count_if(distinct.values.numbers(),
                              [](double value) { return std::isnan(value); }) >= 20 &&
        !profile.has_fraction && rarely_repeats(distinct, cells) &&
        share_of_texts(distinct.values, is_dressed_number) < 0.5;
    if (!codes && is_numeric(index)) {
      refuse_text(index, fmt::format("use --ignore {0} or --categorical {0}", index + 1));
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
        heading_.source, title(index), distinct.limit, index + 1));
  }
  note_odd_values(distinct, title(index), notes);
  column.role = ColumnRole::category;
  column.categories = distinct.values.sorted();
  return column;
}

void Survey::require_plain_target(const Schema& schema) const {
  const std::size_t last = targets_[0];
  if (is_target_name(heading_.names[last])) return;
  const auto ask = [&](std::size_t rival, const std::string& why) {
    throw InvalidInput(
        fmt::format("{}: the target could be the last, {}, or {}{}\n  hint: choose with --target "
                    "{} or --target {}",
                    heading_.source, title(last), title(rival), why, last + 1, rival + 1));
  };
  for (std::size_t index = 0; index < last; ++index) {
    const std::string name = lowered(heading_.names[index]);
    if (uses_[index] != CellUse::skip && (name == "label" || name == "target")) ask(index, "");
  }
  if (!is_numeric(last)) return;
  std::vector<std::size_t> texts;
  std::vector<std::size_t> named;
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    const Column& column = schema.columns[index];
    if (column.role != ColumnRole::category || categorical_[index]) continue;
    if (column.categories.size() < 2 || column.categories.size() > surely_amounts) continue;
    texts.push_back(index);
    if (is_target_name(column.name)) named.push_back(index);
  }
  if (named.size() != 1 && texts.size() != 1) return;
  const std::size_t rival = named.size() == 1 ? named[0] : texts[0];
  ask(rival, ", which holds " + quote_some(schema.columns[rival].categories));
}

Task Survey::conclude_task() const {
  if (task_ == Task::outliers) return Task::outliers;
  if (heading_.sparse && (has_label_lists_ || task_ == Task::multilabel)) {
    if (task_ != Task::regress) return Task::multilabel;
    throw InvalidInput(heading_.source +
                       ": the labels are lists, which --task regress cannot take");
  }
  const bool several = targets_.size() > 1 || task_ == Task::multilabel;
  bool all_binary = true;
  for (const std::size_t column : targets_) {
    const ColumnProfile& profile = profiles_[column];
    if (profile.texts > 0 && (several || task_ == Task::regress)) refuse_text(column, "");
    if (profile.texts > 0 && !task_ && is_numeric(column)) {
      refuse_text(column, "use --task classify");
    }
    all_binary = all_binary && std::ranges::all_of(profile.distinct.values.numbers(),
                                                   [](double y) { return y == 0.0 || y == 1.0; });
  }
  if (task_ == Task::regress) return Task::regress;
  if (several) return task_ || all_binary ? Task::multilabel : Task::regress;

  const ColumnProfile& target = profiles_[targets_[0]];
  const std::size_t values = target.distinct.values.size();
  if (!task_ && target.texts > 0 && values > surely_classes &&
      rarely_repeats(target.distinct, static_cast<double>(rows_))) {
    throw InvalidInput(fmt::format(
        "{}: the target, {}, has texts that rarely repeat, such as {}\n"
        "  hint: choose another with --target, or take each as a class with --task classify",
        heading_.source, title(targets_[0]), quote(target.first_text)));
  }
  if (task_ || target.texts > 0 || values == 2 || heading_.has_classes) return Task::classify;
  if (target.has_fraction || values > surely_amounts) return Task::regress;
  if (values <= surely_classes && std::ranges::min(target.distinct.counts) > 1) {
    return Task::classify;
  }
  throw InvalidInput(
      fmt::format("{}: the target, {}, has {} in {}, which could be classes or amounts\n"
                  "  hint: choose with --task classify or --task regress",
                  heading_.source, title(targets_[0]), counted(values, "different whole number"),
                  counted(rows_, "row")));
}

std::vector<std::string> Survey::conclude_labels(Task task, std::vector<std::string>& notes) const {
  if (task != Task::classify && !(task == Task::multilabel && heading_.sparse)) return {};
  const ValueCounts& distinct = profiles_[targets_[0]].distinct;
  if (distinct.overflowed()) {
    throw InvalidInput(
        fmt::format("{}: {} has more than {} classes, which is the limit\n"
                    "  hint: choose another target with --target, or use --task regress",
                    heading_.source, title(targets_[0]), distinct.limit));
  }
  if (distinct.values.size() == 0) throw InvalidInput(heading_.source + ": no row has a label");
  note_odd_values(distinct, title(targets_[0]), notes);
  return distinct.values.sorted();
}

void Survey::refuse_text(std::size_t column, std::string_view remedy) const {
  const ColumnProfile& profile = profiles_[column];
  std::string message = fmt::format("{}: {} {}", heading_.place(profile.first_text_line),
                                    title(column), not_a_number(profile.first_text));
  if (message.ends_with("a number")) {
    const bool like_name = profile.first_text_line == first_line_ && !heading_.sparse &&
                           std::ranges::none_of(profile.first_text, is_digit);
    message += fmt::format("\n  hint: correct the value{}{}{}",
                           like_name ? "; if this line is the header, use --header or --skip-rows, "
                                       "and if it gives units, remove it"
                                     : "",
                           remedy.empty() ? "" : "; if the column is not numeric, ", remedy);
  }
  throw InvalidInput(message);
}

std::string Survey::title(std::size_t column) const {
  return heading_.sparse ? "the label" : column_title(column, heading_.names[column]);
}

}  // namespace fitlet::features
