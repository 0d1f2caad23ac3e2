#include "data/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "data/cell_kernels.hpp"
#include "data/limits.hpp"
#include "data/slips.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {

Survey::Survey(Heading heading, const DataOptions& options)
    : found_{std::move(heading), options.task, options.letter_case, options.missing},
      uses_(found_.heading.columns(), CellUse::number) {
  const Heading& known = found_.heading;
  std::vector<ColumnProfile>& profiles = found_.profiles;
  found_.sums.resize(uses_.size());
  found_.numbers.resize(uses_.size());
  profiles.resize(uses_.size());
  found_.more_to_come = options.grow;
  found_.in_order = options.in_order && options.time.empty();
  if (options.zero_based) found_.first_index = 0;
  if (known.case_sensitive && options.letter_case == LetterCase::by_column) {
    found_.letter_case = LetterCase::keep;
  }
  for (const std::size_t column : find_columns(known, options.categorical, "categorical"))
    profiles[column].categorical = true;
  for (const std::size_t column : find_columns(known, options.ignore, "ignore"))
    profiles[column].ignored = true;
  const std::size_t time =
      options.time.empty() ? nowhere : find_columns(known, {options.time}, "time").front();
  if (time != nowhere) profiles[time].ignored = true;
  for (const std::size_t column : find_columns(known, options.keep, "keep"))
    profiles[column].kept = true;
  for (const std::size_t column : chosen_columns(known, options))
    profiles[column].chosen = profiles[column].kept = true;
  for (std::size_t column = 0; column < uses_.size(); ++column) {
    ColumnProfile& profile = profiles[column];
    const ColumnType type = known.type(column);
    if (const std::string& name = known.names[column]; !name.empty() && is_digit(name[0]))
      found_.numeric_names.insert(name);
    profile.distinct.limit = profile.categorical ? max_classes : max_categories;
    if (profile.categorical || (type != ColumnType::unknown && type != ColumnType::amount))
      uses_[column] = CellUse::text;
    const bool asked_for = profile.categorical || profile.kept;
    if (profile.ignored || (type == ColumnType::index && !asked_for)) uses_[column] = CellUse::skip;
  }
  if (known.weighted || !options.weight.empty()) {
    weight_ = known.weighted ? known.columns() - 1
                             : find_columns(known, {options.weight}, "weight").front();
    profiles[weight_].weight = true;
    uses_[weight_] = CellUse::number;
    found_.weighted_sums = found_.weights = found_.sums;
  }
  // The keys are read as texts, but not looked at, so that a million of them cost nothing.
  found_.keys = key_columns(known, options);
  for (const std::size_t column : found_.keys) {
    profiles[column].group = true;
    uses_[column] = CellUse::skip;
    found_.task = options.task.value_or(Task::regress);
  }
  choose_targets(options);
  if (!options.features.empty()) ignore_unchosen();
  for (std::size_t column = 0; column < uses_.size(); ++column) {
    // Dates that will be left out are not worth spelling.
    if (known.type(column) == ColumnType::time && !profiles[column].categorical &&
        !profiles[column].kept && std::ranges::count(found_.targets, column) == 0) {
      profiles[column].may_show_order |= found_.in_order && uses_[column] != CellUse::skip;
      uses_[column] = CellUse::skip;
    }
    if (profiles[column].may_show_order) uses_[column] = CellUse::text;
    profiles[column].listed = uses_[column] == CellUse::text;
    if (uses_[column] == CellUse::number) counters_.push_back(column);
  }
  for (const std::size_t column : found_.keys) uses_[column] = CellUse::text;
  if (time != nowhere) uses_[time] = CellUse::text;
  if (found_.targets.size() != 1) return;
  // Numbers with many values are amounts, unless something says otherwise.
  const ColumnType type = known.type(found_.targets[0]);
  if (found_.task == Task::classify || known.sparse || type == ColumnType::text ||
      type == ColumnType::category) {
    profiles[found_.targets[0]].distinct.limit = max_classes;
  }
}

void Survey::choose_targets(const DataOptions& options) {
  found_.targets = find_columns(found_.heading, options.target, "target");
  for (std::size_t k = 0; options.target.empty() && k < found_.heading.label_columns; ++k) {
    found_.targets.push_back(found_.heading.own_columns() + k);
  }
  for (std::size_t column = found_.heading.columns();
       column-- > 0 && found_.targets.empty() && found_.task != Task::outliers;) {
    if (uses_[column] != CellUse::skip && column != weight_ && !found_.profiles[column].chosen)
      found_.targets.push_back(column);
    found_.target_guessed = true;
  }
  if (found_.task == Task::outliers ? found_.targets.size() > 1 : found_.targets.empty()) {
    throw InvalidInput(fmt::format("{}: expected one target column, but {} are left",
                                   found_.heading.source, found_.targets.size()));
  }
  for (const std::size_t column : found_.targets) {
    if (uses_[column] == CellUse::skip) {
      throw InvalidInput(fmt::format("{}: {} is both a target and ignored", found_.heading.source,
                                     found_.heading.title(column)));
    }
    uses_[column] = CellUse::text;
  }
}

void Survey::ignore_unchosen() {
  for (std::size_t column = 0; column < uses_.size(); ++column) {
    ColumnProfile& profile = found_.profiles[column];
    if (profile.chosen || uses_[column] == CellUse::skip || column == weight_ ||
        std::ranges::count(found_.targets, column) > 0) {
      continue;
    }
    // Nothing more is seen of it, so it could not be weighed against the last as the target.
    if (found_.target_guessed) {
      throw InvalidInput(fmt::format("{}: the target could be {} or {}\n  hint: name it with {}",
                                     found_.heading.source, found_.heading.title(found_.targets[0]),
                                     found_.heading.title(column), spelled("target")));
    }
    profile.may_show_order = found_.in_order && uses_[column] == CellUse::text;
    profile.ignored = true;
    uses_[column] = CellUse::skip;
  }
}

void Survey::observe(const Cells& cells) {
  found_.heading.require_no_fault(cells);
  if (found_.heading.sparse) observe_entries(cells.entries);
  observe_counters(cells);
  found_.rows_seen += cells.rows();
  const std::vector<std::size_t> starts = rows_that_count(cells);
  if (starts.empty()) return;
  if (found_.rows == 0) found_.first_line = cells.lines[starts[0] / cells.columns];
  found_.rows += starts.size();
  // The rows are summed in their order, so that how the file was cut changes no bit.
  add_columns(cells.values.data(), starts, found_.sums, found_.numbers);
  if (weight_ != nowhere) observe_weighted(cells, starts);
  observe_words(cells, starts);
  if (found_.has_label_lists && found_.lists_may_be_numbers) {
    found_.lists_may_be_numbers = std::ranges::all_of(
        cells.entries.values, [](double value) { return value == std::floor(value); });
  }
  for (const std::size_t column : found_.targets) {
    if (found_.profiles[column].distinct.overflowed()) uses_[column] = CellUse::number;
  }
  for (std::size_t column = 0; column < uses_.size() && found_.in_order; ++column) {
    const ColumnProfile& profile = found_.profiles[column];
    if (profile.may_show_order && profile.distinct.overflowed()) uses_[column] = CellUse::skip;
  }
}

/// Returns where the values of each begin.
std::vector<std::size_t> Survey::rows_that_count(const Cells& cells) {
  std::vector<std::size_t> starts(cells.rows());
  for (std::size_t row = 0; row < starts.size(); ++row) starts[row] = row * cells.columns;
  if (weight_ != nowhere) {
    std::erase_if(starts, [&](std::size_t start) {
      return cells.cell(cells.values[start + weight_]).number == 0;
    });
  }
  for (const std::size_t column : found_.targets) {
    if (found_.task == Task::outliers) break;
    const ColumnType type = found_.heading.type(column);
    const bool of_text = type == ColumnType::text || type == ColumnType::category;
    std::erase_if(starts, [&](std::size_t start) {
      const double value = cells.values[start + column];
      if (of_text || !cells.cell(value).is_quoted_mark()) return cells.is_missing(value);
      // It is a class after all if texts come further down.
      observe_value(column, cells.cell(value), cells.lines[start / cells.columns], 1);
      return true;
    });
  }
  return starts;
}

void Survey::observe_counters(const Cells& cells) {
  if (cells.rows() == 0) return;
  std::erase_if(counters_, [&](std::size_t column) {
    std::optional<double>& from = found_.profiles[column].counts_from;
    const double first = from.value_or(std::floor(cells.values[column]));
    bool counts = true;
    for (std::size_t row = 0; counts && row < cells.rows(); ++row) {
      counts = cells.values_of(row)[column] - first == static_cast<double>(found_.rows_seen + row);
    }
    from = counts ? std::optional(first) : std::nullopt;
    return !counts;
  });
}

void Survey::observe_weighted(const Cells& cells, std::span<const std::size_t> starts) {
  for (const std::size_t start : starts) {
    const double weight = cells.cell(cells.values[start + weight_]).number;
    for (std::size_t column = 0; column < cells.columns && weight > 0; ++column) {
      const double number = cells.cell(cells.values[start + column]).number;
      found_.weighted_sums[column] += std::isnan(number) ? 0.0 : weight * number;
      found_.weights[column] += std::isnan(number) ? 0.0 : weight;
    }
  }
}

void Survey::observe_top(std::span<Cells> top) {
  found_.only_top = true;
  if (!found_.targets.empty()) hide_slips(top, found_);
  for (const Cells& cells : top) observe(cells);
}

// Words are first counted, and then each is looked at once.
void Survey::observe_words(const Cells& cells, std::span<const std::size_t> starts) {
  struct Occurrences {
    std::uint64_t count = 0;
    std::size_t first_start = 0;
  };
  const auto line_at = [&](std::size_t start) { return cells.lines[start / cells.columns]; };
  std::vector<Occurrences> word_uses(cells.words.size());
  std::vector<bool> has_words(cells.columns);
  for (const Cells::Word& word : cells.words) has_words[word.column] = true;
  for (std::size_t column = 0; column < cells.columns; ++column) {
    const bool listed = uses_[column] == CellUse::text;
    if (found_.profiles[column].group || (!listed && !has_words[column])) continue;
    for (const std::size_t start : starts) {
      const double value = cells.values[start + column];
      if (const std::uint64_t word = Cells::word_of(value); word < word_uses.size()) {
        if (word_uses[word].count++ == 0) word_uses[word].first_start = start;
      } else if (listed && !std::isnan(value)) {
        observe_value(column, {{}, value}, line_at(start), 1);
      }
    }
  }
  for (std::size_t index = 0; index < word_uses.size(); ++index) {
    const Cells::Word& word = cells.words[index];
    const auto [count, start] = word_uses[index];
    if (count == 0) continue;
    observe_value(word.column, cells.cell(word), line_at(start), count);
    if (std::isnan(word.number)) continue;
    found_.sums[word.column] += static_cast<double>(count) * word.number;
    found_.numbers[word.column] += static_cast<double>(count);
  }
}

void Survey::observe_entries(const SparseMatrix& entries) {
  for (std::size_t row = 0; row < entries.rows(); ++row) {
    const auto first = static_cast<std::size_t>(entries.row_starts[row]);
    const auto last = static_cast<std::size_t>(entries.row_starts[row + 1]);
    if (first == last) continue;
    found_.first_index = std::min(found_.first_index, entries.indices[first]);
    found_.last_index = std::max<std::int64_t>(found_.last_index, entries.indices[last - 1]);
  }
}

void Survey::observe_value(std::size_t column, Cell cell, std::uint64_t line, std::uint64_t count) {
  ColumnProfile& profile = found_.profiles[column];
  if (!std::isnan(cell.number)) {
    profile.has_fraction = profile.has_fraction || cell.number != std::floor(cell.number);
  } else if (found_.heading.sparse && cell.text.find(',') != std::string_view::npos) {
    found_.has_label_lists = true;
    if (std::isnan(to_number(cell.text, ','))) found_.lists_may_be_numbers = false;
    double previous = no_number;
    return for_each_label(cell.text, no_number, [&](std::string_view label, double number) {
      if (std::exchange(previous, number) >= number) found_.falling_list = cell.text;
      profile.distinct.add(label, number, line, count);
    });
  } else if (cell.is_quoted_mark() && found_.heading.type(column) != ColumnType::category) {
    // Whether it is a value is known only at the end.
  } else if (std::exchange(profile.texts, profile.texts + count) == 0) {
    profile.first_text = cell.text;
    profile.first_text_line = line;
  }
  profile.distinct.add(cell.text, cell.number, line, count);
}

}  // namespace fitlet::data
