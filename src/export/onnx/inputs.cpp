#include "export/onnx/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "data/text.hpp"
#include "export/common/inputs.hpp"
#include "export/onnx/categories.hpp"

namespace fitlet::exporting::onnx {
namespace {

using data::no_number;

bool has_number(const std::vector<double>& values) {
  return std::ranges::any_of(values, [](double value) { return !std::isnan(value); });
}

/// Makes NaN of the user's own marks of a gap.
Value without_marks(Value numbers, const Schema& schema, Type given_type) {
  Graph& graph = *numbers.graph;
  for (double number : exporting::Inputs(schema).marks) {
    if (given_type == Type::float32) number = static_cast<float>(number);
    if (!std::isfinite(number)) continue;
    numbers =
        op("Where", {op("Equal", {numbers, graph.real(number)}), graph.real(no_number), numbers});
  }
  return numbers;
}

/// For each value of `given`, the first place at which `listed` has it, or else `unknown`. Sets
/// `of_listed` to those places for the listed values themselves.
template <class Key>
Value first_places(const Value& given, const std::vector<Key>& listed, std::int64_t unknown,
                   Integers& of_listed) {
  constexpr bool is_text = std::is_same_v<Key, std::string>;
  std::map<Key, std::int64_t> first;
  of_listed.clear();
  for (const Key& key : listed) {
    const std::int64_t place = first.try_emplace(key, std::ssize(of_listed)).first->second;
    of_listed.push_back(place);
    // A column of real numbers spells the key 7 as 7.0.
    if constexpr (is_text) {
      if (GroupKey(key + ".0").text.empty()) first.try_emplace(key + ".0", place);
    }
  }
  std::vector<Key> keys;
  Integers places;
  for (const auto& [key, place] : first) {
    keys.push_back(key);
    places.push_back(place);
  }
  return op("LabelEncoder", {given},
            {{is_text ? "keys_strings" : "keys_int64s", keys},
             {"values_int64s", places},
             {"default_int64", unknown}});
}

/// The group of each row, from an input for each part of its key; past the last if it has none.
Value group_places(const Values& inputs, const GroupMaps& groups) {
  const std::int64_t unknown = std::ssize(groups.intercepts);
  const auto look_up = [&](std::size_t part, Integers& of_groups) {
    return std::visit(
        [&](const auto& keys) { return first_places(inputs[part], keys, unknown, of_groups); },
        groups.keys[part]);
  };
  Integers so_far;
  Value places = look_up(0, so_far);
  // The parts so far and the next one make a pair, whose two places are the digits of one number.
  for (std::size_t part = 1; part < inputs.size(); ++part) {
    Integers pairs;
    const Value next = look_up(part, pairs);
    for (std::size_t group = 0; group < pairs.size(); ++group)
      pairs[group] += so_far[group] * (unknown + 1);
    places =
        first_places(places * places.graph->integer(unknown + 1) + next, pairs, unknown, so_far);
  }
  return places;
}

}  // namespace

GraphInputs::GraphInputs(Graph& graph, const Model& model, const ScoringForm& form, Type given_type)
    : model_(model), form_(form) {
  const Schema& schema = model.schema;
  const auto is_text = [&](const Column& column) {
    return !numeric_categories(column, given_type);
  };
  std::int64_t numbers = std::ranges::count_if(schema.columns, [&](const Column& column) {
    return column.gives_features() && !is_text(column);
  });
  if (schema.columns.empty()) numbers = static_cast<std::int64_t>(schema.features);
  Values parts;
  if (numbers > 0) {
    Value given = graph.input("X", given_type, {any_rows, numbers});
    if (given_type != graph.real_type) given = cast(given, graph.real_type);
    parts.push_back(without_marks(given, schema, given_type));
  }
  width = numbers;
  std::int64_t next_number = 0;
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    const Column& column = schema.columns[index];
    if (!column.gives_features()) continue;
    const std::string name = column_name(schema, index);
    std::vector<double> values(column.width(), no_number);
    if (const auto listed = numeric_categories(column, given_type)) {
      std::ranges::copy(*listed, values.begin());
      columns_by_input["X"].push_back(name);
      sources_.insert(sources_.end(), values.size(), next_number++);
    } else {
      const Value texts = graph.input(name, Type::text, {any_rows, 1});
      parts.push_back(category_codes(texts, schema, index));
      std::iota(values.begin(), values.end(), 1.0);
      columns_by_input[texts.name] = {name};
      sources_.insert(sources_.end(), values.size(), width++);
    }
    categories_.insert(categories_.end(), values.begin(), values.end());
    fills_.resize(categories_.size(), column.role == ColumnRole::number ? column.fill : no_number);
  }
  if (form.groups) {
    Values keys;
    for (const std::size_t index : schema.keys) {
      const std::string& name = schema.columns[index].name;
      const bool whole = std::holds_alternative<Integers>(form.groups->keys[keys.size()]);
      keys.push_back(graph.input(name.empty() ? "groups" : name, whole ? Type::int64 : Type::text,
                                 {any_rows, 1}));
      columns_by_input[keys.back().name] = {column_name(schema, index)};
    }
    parts.push_back(cast(group_places(keys, *form.groups), graph.real_type));
    ++width;
  }
  cells = side_by_side(parts);
}

Value GraphInputs::groups(const Value& rows) const {
  return cast(op("Gather", {rows, rows.graph->integer(width - 1)}, {{"axis", 1}}), Type::int64);
}

Value GraphInputs::one_hot(const Value& rows) const {
  if (!has_number(categories_)) return form_.groups ? columns(rows, sources_) : rows;
  Graph& graph = *rows.graph;
  const Value sources = columns(rows, sources_);
  const Value categories = graph.reals(categories_);
  return op("Where", {op("IsNaN", {categories}), sources,
                      cast(op("Equal", {sources, categories}), graph.real_type)});
}

Value GraphInputs::features(const Value& rows) const {
  Graph& graph = *rows.graph;
  const auto filled = [](const Value& x, const Value& fills) {
    return op("Where", {op("IsNaN", {x}), fills, x});
  };
  const bool by_group = form_.groups && form_.groups->fills.rows() > 0;
  Value x = one_hot(rows);
  if (has_number(fills_) && !by_group) x = filled(x, graph.reals(fills_));
  if (model_.scaler.scaling != Scaling::none) {
    x = (x - graph.reals(model_.scaler.offset)) / graph.reals(model_.scaler.scale);
  }
  if (!has_number(fills_) || !by_group) return x;
  Matrix fills = form_.groups->fills;
  fills.resize_rows(fills.rows() + 1);
  for (std::size_t at = 0; at < fills.values().size(); ++at) {
    if (std::isnan(fills_[at % fills.columns()])) fills.values()[at] = no_number;
  }
  return filled(x, op("Gather", {graph.reals(fills), groups(rows)}));
}

}  // namespace fitlet::exporting::onnx
