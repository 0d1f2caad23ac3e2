#include "data/reshaping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/columns.hpp"
#include "data/marks.hpp"
#include "data/text.hpp"
#include "data/vocabulary.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "linalg/samples.hpp"

namespace fitlet::data {
namespace {

/// The first feature of each column, and then the number of features.
std::vector<std::size_t> starts_of(const std::vector<Column>& columns) {
  std::vector<std::size_t> starts{0};
  for (const Column& column : columns) starts.push_back(starts.back() + column.width());
  return starts;
}

[[noreturn]] void refuse(std::string_view difference) {
  throw InvalidInput(fmt::format("cannot merge models that differ in {}", difference));
}

/// Adds to `ours` what only `theirs` has, and returns where each of theirs is.
std::vector<std::size_t> unite_values(std::vector<std::string>& ours,
                                      const std::vector<std::string>& theirs,
                                      LetterCase letter_case) {
  Vocabulary values(ours, letter_case, theirs);
  std::vector<std::size_t> places;
  for (const std::string& text : theirs) {
    const double number = number_in_any_style(text);
    const std::size_t place = values.find(text, number);
    places.push_back(place != Vocabulary::absent ? place : values.add(text, number));
  }
  ours = values.spellings();
  return places;
}

/// The column of `first` that each of `second`'s is: by name, or by position if they have none.
/// A column that one awaits may be in use in the other.
std::vector<std::size_t> pair_columns(const Schema& first, const Schema& second) {
  std::vector<std::size_t> pairs(second.columns.size());
  std::iota(pairs.begin(), pairs.end(), 0);
  if (first.has_names() && second.has_names())
    pairs = places_by_name(second, heading_of(first).names);
  const auto refuse_lone = [](std::size_t index, const Column& column) {
    refuse(column_title(index, column.name) + ": only one has it");
  };
  std::vector<bool> taken(first.columns.size());
  for (std::size_t index = 0; index < second.columns.size(); ++index) {
    const Column& theirs = second.columns[index];
    const std::size_t at = pairs[index];
    const ColumnRole role = at < taken.size() ? first.columns[at].role : ColumnRole::unused;
    // A model from a data frame does not know its target's column.
    const bool excused =
        theirs.role == ColumnRole::target && first.targets.empty() && role == ColumnRole::unused;
    const bool joins =
        at < taken.size() &&
        (first.columns[at].awaited ? theirs.gives_features()
                                   : theirs.awaited && first.columns[at].gives_features());
    if (role != theirs.role && !excused && !joins) {
      if (at >= taken.size()) refuse_lone(index, theirs);
      refuse(fmt::format("{}: it is {} in one and {} in the other",
                         column_title(index, theirs.name),
                         role_names.at(static_cast<std::size_t>(role)),
                         role_names.at(static_cast<std::size_t>(theirs.role))));
    }
    if (at < taken.size()) taken[at] = true;
  }
  for (std::size_t index = 0; index < taken.size(); ++index) {
    if (!taken[index] && first.columns[index].is_input()) {
      refuse_lone(index, first.columns[index]);
    }
  }
  for (std::size_t k = 0; !first.targets.empty() && k < second.targets.size(); ++k) {
    if (pairs[second.targets[k]] != first.targets[k]) refuse("the order of their targets");
  }
  for (std::size_t k = 0; k < second.keys.size(); ++k) {
    if (pairs[second.keys[k]] != first.keys[k]) refuse("the order of their columns of keys");
  }
  return pairs;
}

void unite_columns(const Schema& first, const Schema& second, double second_share,
                   UnitedSchema& united) {
  std::vector<Column>& columns = united.schema.columns;
  const std::vector<std::size_t> pairs = pair_columns(first, second);
  std::vector<std::vector<std::size_t>> within(pairs.size());
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const Column& theirs = second.columns[index];
    if (!theirs.gives_features()) continue;
    Column& ours = columns[pairs[index]];
    if (ours.awaited) ours = {.name = ours.name, .role = theirs.role, .fill = theirs.fill};
    // A model that has no fill had no gaps, and takes the other's.
    if (std::isnan(ours.fill)) ours.fill = theirs.fill;
    if (!std::isnan(theirs.fill)) ours.fill = std::lerp(ours.fill, theirs.fill, second_share);
    within[index] = theirs.role == ColumnRole::number
                        ? std::vector<std::size_t>{0}
                        : unite_values(ours.categories, theirs.categories, first.letter_case);
  }
  const std::vector<std::size_t> starts = starts_of(columns);
  united.schema.features = starts.back();
  for (std::size_t index = 0; index < columns.size(); ++index) {
    for (std::size_t k = 0; k < first.columns[index].width(); ++k)
      united.first_places.push_back(starts[index] + k);
  }
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    for (const std::size_t k : within[index])
      united.second_places.push_back(starts[pairs[index]] + k);
  }
}

/// LIBSVM files are as wide as their highest index, and start at 0 only if they use it.
void unite_numbered(const Schema& first, const Schema& second, UnitedSchema& united) {
  const bool indexed = first.first_index && second.first_index;
  if (!indexed && first.features != second.features) {
    refuse(fmt::format("features: {} and {}", first.features, second.features));
  }
  const int lowest = indexed ? std::min(*first.first_index, *second.first_index) : 0;
  if (indexed) united.schema.first_index = lowest;
  for (const auto& [schema, places] :
       {std::pair{&first, &united.first_places}, {&second, &united.second_places}}) {
    places->resize(schema->features);
    std::iota(places->begin(), places->end(), indexed ? *schema->first_index - lowest : 0);
    united.schema.features = std::max(united.schema.features, places->back() + 1);
  }
}

}  // namespace

Schema keep_features(const Schema& schema, std::span<const std::size_t> kept) {
  Schema narrow = schema;
  narrow.features = kept.size();
  if (narrow.columns.empty()) narrow.columns.resize(schema.features, {.fill = no_number});
  std::size_t feature = 0;
  const auto keeps_next = [&] { return std::ranges::binary_search(kept, feature++); };
  for (Column& column : narrow.columns) {
    if (column.role == ColumnRole::number && !keeps_next()) column.role = ColumnRole::unused;
    if (column.role != ColumnRole::category) continue;
    for (std::string& category : std::exchange(column.categories, {})) {
      if (keeps_next()) {
        column.categories.push_back(std::move(category));
      } else {
        narrow.narrowed = true;
      }
    }
    if (column.categories.empty()) column.role = ColumnRole::unused;
  }
  return narrow;
}

Schema without_emptied(const Schema& schema, std::span<const std::size_t> kept) {
  Schema narrow = schema.columns.empty() ? schema : keep_features(schema, kept);
  narrow.features = kept.size();
  narrow.narrowed = schema.narrowed;
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    if (schema.columns[index].gives_features())
      narrow.columns[index].awaited = !narrow.columns[index].gives_features();
  }
  return narrow;
}

Rows keep_features(const Rows& rows, std::span<const std::size_t> kept) {
  Rows narrow{keep_columns(rows.x, kept), rows.y, rows.weights};
  const std::size_t width = Samples(rows.x).columns();
  for (const std::size_t gap : rows.gaps) {
    const auto place = std::ranges::lower_bound(kept, gap % width);
    if (place != kept.end() && *place == gap % width)
      narrow.gaps.push_back(gap / width * kept.size() +
                            static_cast<std::size_t>(place - kept.begin()));
  }
  return narrow;
}

Matrix keep_columns(const Samples& x, std::span<const std::size_t> kept) {
  Matrix narrow(x.rows(), kept.size());
  const std::vector<double> no_shift(x.columns());
  linalg::PaddedMatrix whole(1, x.columns());
  for (std::size_t row = 0; row < x.rows(); ++row) {
    linalg::load_samples(x, row, no_shift.data(), whole.block());
    for (std::size_t k = 0; k < kept.size(); ++k) narrow(row, k) = whole(0, kept[k]);
  }
  return narrow;
}

UnitedSchema unite(const Schema& first, const Schema& second, double second_share) {
  if (first.task != second.task) {
    refuse(fmt::format("task: {} and {}\n  hint: train each shard with the same {}",
                       task_names.at(static_cast<std::size_t>(first.task)),
                       task_names.at(static_cast<std::size_t>(second.task)), spelled("task")));
  }
  if (first.labels.empty() != second.labels.empty() ||
      (first.task != Task::classify && first.labels != second.labels)) {
    refuse("their labels");
  }
  if (first.letter_case != second.letter_case) refuse(spelled("letter_case"));
  UnitedSchema united{first};
  add_marks(united.schema.missing, second.missing);
  if (!first.separators) united.schema.separators = second.separators;
  united.schema.narrowed = first.narrowed || second.narrowed;
  for (const std::size_t place :
       unite_values(united.schema.labels, second.labels, first.letter_case)) {
    united.second_classes.push_back(static_cast<int>(place));
  }
  if (first.columns.empty() != second.columns.empty())
    refuse("their columns: only one was trained on a table");
  if (first.columns.empty()) {
    unite_numbered(first, second, united);
  } else {
    unite_columns(first, second, second_share, united);
  }
  return united;
}

}  // namespace fitlet::data
