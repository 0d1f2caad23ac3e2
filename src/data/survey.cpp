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

namespace fitlet::data {

Survey::Survey(Heading heading, const ColumnOptions& options)
    : found_{std::move(heading), options.task, options.letter_case},
      uses_(found_.heading.columns(), CellUse::number) {
  found_.sums.resize(uses_.size());
  found_.numbers.resize(uses_.size());
  found_.profiles.resize(uses_.size());
  if (options.zero_based) found_.first_index = 0;
  for (const std::size_t column : found_.heading.text_columns) uses_[column] = CellUse::text;
  for (const std::size_t column :
       find_columns(found_.heading, options.categorical, "--categorical")) {
    uses_[column] = CellUse::text;
    found_.profiles[column].categorical = true;
  }
  for (const std::size_t column : find_columns(found_.heading, options.ignore, "--ignore")) {
    uses_[column] = CellUse::skip;
    found_.profiles[column].ignored = true;
  }
  if (!options.weight.empty()) {
    found_.profiles[find_columns(found_.heading, {options.weight}, "--weight").front()].weight =
        true;
  }
  choose_targets(options);
  for (std::size_t column = 0; column < found_.heading.columns(); ++column) {
    found_.profiles[column].distinct.limit =
        found_.profiles[column].categorical ? max_classes : max_categories;
    found_.profiles[column].listed = uses_[column] == CellUse::text;
  }
  if (found_.targets.size() != 1) return;
  // Numbers with many values are amounts, unless something says otherwise.
  if (found_.task == Task::classify || found_.heading.has_classes || found_.heading.sparse ||
      std::ranges::count(found_.heading.text_columns, found_.targets[0]) > 0) {
    found_.profiles[found_.targets[0]].distinct.limit = max_classes;
  }
}

void Survey::choose_targets(const ColumnOptions& options) {
  found_.targets = find_columns(found_.heading, options.target, "--target");
  for (std::size_t count = found_.targets.empty() ? found_.heading.label_columns : 0; count > 0;
       --count) {
    found_.targets.push_back(found_.heading.columns() - count);
  }
  for (std::size_t column = found_.heading.columns();
       column-- > 0 && found_.targets.empty() && found_.task != Task::outliers;) {
    if (uses_[column] != CellUse::skip) found_.targets.push_back(column);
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

void Survey::observe(const Cells& cells) {
  found_.heading.require_no_fault(cells);
  if (found_.heading.sparse) observe_entries(cells.entries);
  found_.rows_seen += cells.rows();

  // Where the values of each row that counts begin.
  std::vector<std::size_t> starts(cells.rows());
  for (std::size_t row = 0; row < starts.size(); ++row) starts[row] = row * cells.columns;
  for (const std::size_t column : found_.targets) {
    if (found_.task == Task::outliers) break;
    std::erase_if(
        starts, [&](std::size_t start) { return cells.is_missing(cells.values[start + column]); });
  }
  if (starts.empty()) return;
  if (found_.rows == 0) found_.first_line = cells.lines[starts[0] / cells.columns];
  found_.rows += starts.size();
  // The rows are summed in their order, so that how the file was cut changes no bit.
  add_columns(cells.values.data(), starts, found_.sums, found_.numbers);
  observe_words(cells, starts);
  for (const std::size_t column : found_.targets) {
    if (found_.profiles[column].distinct.overflowed()) uses_[column] = CellUse::number;
  }
}

void Survey::observe_top(std::span<Cells> top) {
  found_.only_top = true;
  if (!found_.targets.empty()) hide_slips(top, found_);
  for (const Cells& cells : top) observe(cells);
}

// Words are first counted, and then each is looked at once.
void Survey::observe_words(const Cells& cells, std::span<const std::size_t> starts) {
  struct Use {
    std::uint64_t count = 0;
    std::size_t first_start = 0;
  };
  const auto line_at = [&](std::size_t start) { return cells.lines[start / cells.columns]; };
  std::vector<Use> word_uses(cells.words.size());
  std::vector<bool> has_words(cells.columns);
  for (const Cells::Word& word : cells.words) has_words[word.column] = true;
  for (std::size_t column = 0; column < cells.columns; ++column) {
    const bool listed = uses_[column] == CellUse::text;
    if (!listed && !has_words[column]) continue;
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
    return for_each_label(cell.text, no_number, [&](std::string_view label, double number) {
      profile.distinct.add(label, number, line, count);
    });
  } else if (std::exchange(profile.texts, profile.texts + count) == 0) {
    profile.first_text = cell.text;
    profile.first_text_line = line;
  }
  profile.distinct.add(cell.text, cell.number, line, count);
}

}  // namespace fitlet::data
