#include "learners/grouped/runs.hpp"

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "runtime/context.hpp"

namespace fitlet::grouped {
namespace {

/// Ctrl-C is looked for after about a millisecond of rows.
constexpr std::size_t rows_between_polls = 1U << 16U;

/// Makes a run for each group, with its count. Returns the run of each row, unless every group's
/// rows are together.
template <class Key>
runtime::UnsetVector<Index> count_rows(std::span<const Key> keys, KeyIndex& index,
                                       std::vector<Index>& run_of, std::vector<Run>& runs) {
  const runtime::Context context;
  runtime::UnsetVector<Index> run_of_row;
  runs.reserve(std::min(keys.size(), index.size()));
  Index group = absent;
  for (std::size_t row = 0, end = 0, next_poll = 0; row < keys.size(); row = end) {
    if (row >= next_poll) {
      context.poll();
      next_poll = row + rows_between_polls;
    }
    for (end = row + 1; end < keys.size() && keys[end] == keys[row];) ++end;
    const GroupKey key(keys[row]);
    group = index.find(key, group);
    if (group == absent) group = index.add(key);
    if (group >= run_of.size()) run_of.resize(index.size());
    // What an earlier block has left in `run_of` does not point back at the group.
    Index& run = run_of[group];
    if (run >= runs.size() || runs[run].group != group) {
      run = static_cast<Index>(runs.size());
      runs.push_back({group, static_cast<Index>(row), 0});
    } else if (run_of_row.empty()) {
      run_of_row.resize(keys.size());
      for (Index each = 0; each < runs.size(); ++each)
        std::fill_n(&run_of_row[runs[each].first], runs[each].count, each);
    }
    runs[run].count += static_cast<Index>(end - row);
    if (run_of_row.empty()) continue;
    do run_of_row[row] = run;
    while (++row < end);
  }
  return run_of_row;
}

/// As count_rows(), for numbers that are shuffled and lie so close together that a table can give
/// each one's run, which is quicker than their hashes. For any others it does nothing.
runtime::UnsetVector<Index> count_close_numbers(std::span<const std::int64_t> keys, KeyIndex& index,
                                                std::vector<Run>& runs) {
  // The first rows tell whether the keys are shuffled. A block of fewer is not worth a table, and
  // looking at more would slow down sorted rows.
  constexpr std::size_t sampled_rows = 64;
  // With fewer rows for each place of the table, clearing it costs more than it saves.
  constexpr std::size_t least_rows_per_place = 4;
  if (keys.size() < sampled_rows) return {};
  std::size_t changes = 0;
  for (std::size_t row = 1; row < sampled_rows; ++row)
    changes += keys[row] != keys[row - 1] ? 1 : 0;
  if (2 * changes < sampled_rows) return {};
  const auto distance = [](std::int64_t from, std::int64_t to) {
    return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
  };
  std::int64_t least = keys.front();
  std::int64_t most = least;
  for (const std::int64_t key : keys) {
    least = std::min(least, key);
    most = std::max(most, key);
    if (distance(least, most) >= keys.size() / least_rows_per_place) return {};
  }

  const runtime::Context context;
  std::vector<Index> run_of_key(distance(least, most) + 1, absent);
  runtime::UnsetVector<Index> run_of_row(keys.size());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (row % rows_between_polls == 0) context.poll();
    Index& run = run_of_key[distance(least, keys[row])];
    if (run == absent) [[unlikely]] {
      const Index group = index.find(keys[row]);
      run = static_cast<Index>(runs.size());
      runs.push_back({group != absent ? group : index.add(keys[row]), 0, 0});
    }
    ++runs[run].count;
    run_of_row[row] = run;
  }
  return run_of_row;
}

/// A panel sorted by time repeats the keys of its first rows throughout. Returns how many those
/// are, or else the number of rows.
template <class Key>
std::size_t period_of(std::span<const Key> keys) {
  if (keys.empty()) return 0;
  const auto again = std::find(keys.begin() + 1, keys.end(), keys.front());
  const auto period = static_cast<std::size_t>(again - keys.begin());
  const bool repeats = keys.size() % period == 0 && std::equal(again, keys.end(), keys.begin());
  return repeats && period > 1 ? period : keys.size();
}

/// From the runs of one row each in a panel's first period, makes those of all its rows.
void extend_over_periods(std::size_t rows, Grouping& grouping) {
  const auto period = static_cast<Index>(grouping.runs.size());
  const auto count = static_cast<Index>(rows / period);
  grouping.order.resize(rows);
  for (Run& run : grouping.runs) {
    const Index row = run.first;
    run = {run.group, row * count, count};
    for (Index step = 0; step < count; ++step)
      grouping.order[run.first + step] = row + step * period;
  }
}

/// A counting sort, which fills each run from its end.
void sort_by_run(std::span<const Index> run_of_row, Grouping& grouping) {
  Index end = 0;
  for (Run& run : grouping.runs) run.first = end += run.count;
  grouping.order.resize(run_of_row.size());
  for (auto row = static_cast<Index>(run_of_row.size()); row-- > 0;)
    grouping.order[--grouping.runs[run_of_row[row]].first] = row;
}

template <class Key>
Grouping group_by(std::span<const Key> keys, KeyIndex& index, std::vector<Index>& run_of) {
  Grouping grouping;
  if (const std::size_t period = period_of(keys); period < keys.size()) {
    count_rows(keys.first(period), index, run_of, grouping.runs);
    if (grouping.runs.size() == period) {
      extend_over_periods(keys.size(), grouping);
      return grouping;
    }
    grouping.runs.clear();
  }
  runtime::UnsetVector<Index> run_of_row;
  if constexpr (std::integral<Key>) run_of_row = count_close_numbers(keys, index, grouping.runs);
  if (run_of_row.empty()) run_of_row = count_rows(keys, index, run_of, grouping.runs);
  if (!run_of_row.empty()) sort_by_run(run_of_row, grouping);
  return grouping;
}

}  // namespace

Grouping group_rows(const GroupKeys& keys, KeyIndex& index, std::vector<Index>& run_of) {
  const auto* const numbers = std::get_if<std::span<const std::int64_t>>(&keys);
  if (numbers == nullptr || !index.has_just(*numbers))
    return std::visit([&](auto each) { return group_by(each, index, run_of); }, keys);
  // One row for each group, in their order, is the usual step of a panel.
  Grouping grouping{std::vector<Run>(index.size()), {}};
  for (Index group = 0; group < index.size(); ++group) grouping.runs[group] = {group, group, 1};
  return grouping;
}

}  // namespace fitlet::grouped
