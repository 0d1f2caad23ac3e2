#include "fitlet/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "fitlet/error.hpp"
#include "fitlet/text.hpp"

namespace fitlet {
namespace {

std::string titles_of(const Schema& schema, const std::vector<std::size_t>& places) {
  constexpr std::size_t most_to_name = 3;
  if (places.size() > most_to_name) return data::counted(places.size(), "column");
  std::string titles;
  for (const std::size_t place : places)
    titles += (titles.empty() ? "" : ", ") + data::column_title(place, schema.columns[place].name);
  return titles;
}

/// Whether `places` has each column of that role once, and no other.
bool lists_each(const Schema& schema, ColumnRole role, const std::vector<std::size_t>& places) {
  std::set<std::size_t> expected;
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    if (schema.columns[index].role == role) expected.insert(index);
  }
  return std::set(places.begin(), places.end()) == expected && places.size() == expected.size();
}

}  // namespace

bool Schema::has_names() const {
  return std::ranges::any_of(columns, [](const Column& column) { return !column.name.empty(); });
}

std::optional<std::size_t> Schema::column_with(ColumnRole role) const {
  const auto found = std::ranges::find(columns, role, &Column::role);
  if (found == columns.end()) return std::nullopt;
  return static_cast<std::size_t>(found - columns.begin());
}

std::vector<std::string> Schema::feature_names() const {
  std::vector<std::string> names;
  const auto first = static_cast<std::size_t>(first_index.value_or(1));
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Column& column = columns[index];
    const std::string name = column.name.empty() ? std::to_string(index + first) : column.name;
    if (column.role == ColumnRole::number) names.push_back(name);
    for (const std::string& category : column.categories) {
      names.push_back(fmt::format("{}={}", name, category));
    }
  }
  while (names.size() < features) names.push_back(std::to_string(names.size() + first));
  return names;
}

std::string Schema::describe_targets() const {
  return targets.empty() ? "the label" : titles_of(*this, targets);
}

std::string Schema::describe_keys() const { return titles_of(*this, keys); }

std::string Schema::label_of(double predicted) const {
  if (predicted >= 0 && predicted < static_cast<double>(labels.size())) {
    return labels[static_cast<std::size_t>(predicted)];
  }
  return labels.empty() ? fmt::format("{}", predicted) : "";
}

void validate(const Schema& schema) {
  const auto require = [](bool holds, std::string_view what) {
    if (!holds) throw InvalidInput(fmt::format("the schema's {}", what));
  };
  require(schema.features > 0 && schema.features <= std::numeric_limits<std::int32_t>::max(),
          "number of features is out of range");
  const bool several = schema.task == Task::regress || schema.task == Task::multilabel;
  require(several ? schema.outputs > 0 : schema.outputs == 1, "outputs do not suit its task");
  require(schema.labels.empty() || schema.task == Task::classify ||
              (schema.task == Task::multilabel && schema.labels.size() == schema.outputs),
          "labels do not suit its task");
  require(schema.first_index.value_or(0) == 0 || schema.first_index == 1,
          "first index is neither 0 nor 1");

  std::size_t features = 0;
  for (const Column& column : schema.columns) {
    require(!std::isinf(column.fill), "fill values include infinity");
    require((column.role == ColumnRole::category) != column.categories.empty(),
            "categories do not match its columns");
    require(!column.awaited || column.role == ColumnRole::unused, "awaited columns are in use");
    features += column.width();
  }
  require(schema.columns.empty() || features == schema.features,
          "columns do not add up to its features");
  require(lists_each(schema, ColumnRole::target, schema.targets) &&
              (schema.targets.empty() || schema.targets.size() == schema.outputs),
          "targets do not match its columns");
  require(lists_each(schema, ColumnRole::group, schema.keys), "keys do not match its columns");
}

}  // namespace fitlet
