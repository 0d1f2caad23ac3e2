#include "data/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

bool has_names(const Heading& heading) {
  return std::ranges::any_of(
      heading.names.begin(),
      heading.names.end() - static_cast<std::ptrdiff_t>(heading.label_columns),
      [](const std::string& name) { return !name.empty(); });
}

std::size_t find_column(const Heading& heading, std::string_view wanted, std::string_view option) {
  const auto fail = [&](const std::string& why) {
    return InvalidInput(
        fmt::format("{}: {} {} {}", heading.source, spelled(option), quote(wanted), why));
  };
  const auto named = [&](std::string_view name) {
    for (const bool exact : {true, false}) {
      const auto matches = [&](const std::string& other) {
        return !other.empty() && (exact ? other == name : name_key(other) == name_key(name));
      };
      const auto count = std::ranges::count_if(heading.names, matches);
      if (count > 1) throw fail(fmt::format("names {} columns; give a number instead", count));
      if (count == 1) {
        return static_cast<std::size_t>(std::ranges::find_if(heading.names, matches) -
                                        heading.names.begin());
      }
    }
    return nowhere;
  };
  const auto numbered = [&](std::string_view text) {
    const double number = to_number(text);
    const bool valid = number >= 1 && number <= static_cast<double>(heading.columns()) &&
                       std::ranges::all_of(text, is_digit);
    return valid ? static_cast<std::size_t>(number) - 1 : nowhere;
  };
  const std::size_t by_name = named(wanted);
  const std::size_t by_number = numbered(wanted);
  if (by_name != by_number && by_name != nowhere && by_number != nowhere) {
    throw fail(fmt::format(
        "could be the name of column {} or the number of {}\n  hint: choose with {} or {}",
        by_name + 1, heading.title(by_number), spelled(option, "name:" + std::string(wanted)),
        spelled(option, "number:" + std::string(wanted))));
  }
  const std::string_view rest = wanted.substr(wanted.find(':') + 1);
  const std::size_t column = by_name != nowhere              ? by_name
                             : wanted.starts_with("name:")   ? named(rest)
                             : wanted.starts_with("number:") ? numbered(rest)
                                                             : by_number;
  if (column != nowhere) return column;
  throw fail(has_names(heading)
                 ? fmt::format("is no column; the {} are {}", counted(heading.columns(), "column"),
                               quote_some(heading.names))
                 : fmt::format("is no column; there is no header, so give a number from 1 to {}",
                               heading.columns()));
}

ColumnMatch match_places(const Schema& schema, const Heading& heading,
                         const std::vector<std::size_t>& places) {
  ColumnMatch match{.places = places};
  std::vector<std::string> absent;
  for (std::size_t index = 0; index < places.size(); ++index) {
    if (!schema.columns[index].is_input()) continue;
    if (schema.columns[index].gives_features()) match.features.push_back(places[index]);
    if (places[index] == nowhere) absent.push_back(schema.columns[index].name);
  }
  if (!absent.empty()) {
    throw InvalidInput(fmt::format("{}: the model needs {} {}, but the columns are {}",
                                   heading.source, absent.size() == 1 ? "column" : "columns",
                                   quote_some(absent), quote_some(heading.names)));
  }
  for (const std::size_t key : schema.keys) match.keys.push_back(places[key]);
  for (const std::size_t target : schema.targets) match.targets.push_back(places[target]);
  if (std::ranges::count(match.targets, nowhere) > 0) match.targets.clear();
  return match;
}

/// Of two columns with one name, either could be the one that the model knows.
void require_clear_names(const Schema& schema, const Heading& heading,
                         const std::vector<std::size_t>& places) {
  std::map<std::string_view, std::size_t> used;
  std::vector<bool> matched(heading.columns());
  for (std::size_t index = 0; index < places.size(); ++index) {
    if (places[index] == nowhere) continue;
    matched[places[index]] = true;
    if (schema.columns[index].role != ColumnRole::unused)
      used.emplace(heading.names[places[index]], places[index]);
  }
  for (std::size_t column = 0; column < heading.own_columns(); ++column) {
    const auto twin = matched[column] ? used.end() : used.find(heading.names[column]);
    if (twin == used.end() || twin->first.empty()) continue;
    throw InvalidInput(fmt::format("{}: the model needs one of {} and {}\n  hint: rename the other",
                                   heading.source, heading.title(twin->second),
                                   heading.title(column)));
  }
}

/// `free` lists the source's columns that the user has not spoken for.
ColumnMatch match_by_position(const Schema& schema, const Heading& heading,
                              std::vector<std::size_t> free, bool targets_given) {
  const std::vector<std::size_t> widths = positional_widths(schema);
  const auto fits = [&] {
    return std::ranges::find(widths.begin() + targets_given, widths.end(), free.size());
  };
  const bool trained_with_row_names =
      !schema.columns.empty() && schema.columns.front().role == ColumnRole::unused;
  if (heading.row_names && !(trained_with_row_names && fits() != widths.end())) std::erase(free, 0);
  const auto form = fits() - widths.begin();
  if (fits() == widths.end()) {
    throw InvalidInput(
        fmt::format("{}: found {}, but the model takes {}, or {} with {}\n"
                    "  hint: leave columns out with {}",
                    heading.source, counted(free.size(), "column"), widths[1], widths[0],
                    schema.outputs == 1 ? "the target" : "the targets", spelled("ignore")));
  }

  ColumnMatch match;
  if (schema.columns.empty()) {
    match.features = free;
    match.features.resize(schema.features);
  } else {
    std::vector<std::size_t> places;
    auto next = free.begin();
    for (const Column& column : schema.columns) {
      const bool present =
          column.is_input() || form == 0 || (form == 1 && column.role == ColumnRole::unused);
      places.push_back(present ? *next++ : nowhere);
    }
    match = match_places(schema, heading, places);
  }
  if (form == 0 && schema.targets.empty()) {
    match.targets.assign(free.end() - static_cast<std::ptrdiff_t>(schema.outputs), free.end());
  }
  return match;
}

ColumnMatch with_weight(ColumnMatch match, const Schema& schema, const Heading& heading,
                        const DataOptions& options) {
  if (options.weight.empty()) return match;
  if (schema.columns.empty() || heading.sparse) {
    throw InvalidInput(spelled("weight") + " needs a table");
  }
  // Weights that were given beside the training table have no column in the schema.
  const auto own = std::ranges::find(heading.names, trimmed(options.weight));
  const auto spare = static_cast<std::size_t>(own - heading.names.begin());
  if (own != heading.names.end() && std::ranges::count(match.places, spare) == 0 &&
      std::ranges::count(match.targets, spare) == 0) {
    match.weight = spare;
    return match;
  }
  const std::size_t place = find_column(heading_of(schema), trimmed(options.weight), "weight");
  const std::string option = spelled("weight", quote(options.weight));
  if (schema.columns[place].role != ColumnRole::unused) {
    throw InvalidInput(option + " is a feature or a target of the model");
  }
  match.weight = match.places[place];
  if (match.weight == nowhere && !match.targets.empty()) {
    throw InvalidInput(
        fmt::format("{}: the column of {} is absent\n  hint: to weigh rows alike, use {}",
                    heading.source, option, spelled("no_weight", "true")));
  }
  return match;
}

ColumnMatch with_time(ColumnMatch match, const Schema& schema, const Heading& heading,
                      const DataOptions& options) {
  if (options.time.empty()) return match;
  // A model from Python's arrays knows only its features, so the source must name the column.
  const bool in_schema =
      !heading.sparse && std::ranges::count(schema.columns, ColumnRole::unused, &Column::role) > 0;
  const std::size_t found =
      find_columns(in_schema ? heading_of(schema) : heading, {options.time}, "time")[0];
  match.time = {in_schema ? match.places[found] : found, options.dated, options.date_order};
  const std::string option = spelled("time", quote(options.time));
  if (match.time.column == nowhere && !match.targets.empty())
    throw InvalidInput(fmt::format("{}: the column of {} is absent", heading.source, option));
  if (std::ranges::count(match.features, match.time.column) > 0 ||
      std::ranges::count(match.targets, match.time.column) > 0) {
    throw InvalidInput(option + " is a feature or a target of the model");
  }
  return match;
}

/// An option, and the columns that it names.
struct Naming {
  std::string_view option;
  std::span<const std::string> names;
};

std::span<const std::string> as_list(const std::string& name) {
  return {&name, name.empty() ? 0U : 1U};
}

/// The columns of `own`, which none of its `rivals` may name.
std::vector<std::size_t> exclusive_columns(const Heading& heading, const Naming& own,
                                           std::initializer_list<Naming> rivals) {
  const auto columns_of = [&](const Naming& naming) {
    return find_columns(heading, {naming.names.begin(), naming.names.end()}, naming.option);
  };
  std::vector<std::size_t> columns = columns_of(own);
  if (columns.empty()) return columns;
  for (const Naming& rival : rivals) {
    for (const std::size_t column : columns_of(rival)) {
      if (std::ranges::count(columns, column) == 0) continue;
      throw InvalidInput(fmt::format("{}: {} is named by both {} and {}", heading.source,
                                     heading.title(column), spelled(own.option),
                                     spelled(rival.option)));
    }
  }
  return columns;
}

std::vector<std::size_t> first_columns(std::size_t count) {
  std::vector<std::size_t> columns(count);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

}  // namespace

std::vector<std::size_t> find_columns(const Heading& heading,
                                      const std::vector<std::string>& wanted,
                                      std::string_view option) {
  if (heading.sparse && !wanted.empty()) {
    throw InvalidInput(fmt::format("{}: {} is for tables, and this is a LIBSVM file",
                                   heading.source, spelled(option)));
  }
  std::vector<std::size_t> columns;
  for (const std::string& name : wanted) {
    const std::size_t column = find_column(heading, trimmed(name), option);
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
  return columns;
}

std::vector<std::size_t> key_columns(const Heading& heading, const DataOptions& options) {
  return exclusive_columns(heading, {"group", options.group},
                           {{"target", options.target},
                            {"ignore", options.ignore},
                            {"categorical", options.categorical},
                            {"weight", as_list(options.weight)}});
}

std::vector<std::size_t> chosen_columns(const Heading& heading, const DataOptions& options) {
  return exclusive_columns(heading, {"features", options.features},
                           {{"target", options.target},
                            {"ignore", options.ignore},
                            {"group", options.group},
                            {"weight", as_list(options.weight)},
                            {"time", as_list(options.time)}});
}

std::vector<std::size_t> places_by_name(const Schema& schema, std::span<const std::string> names) {
  std::vector<std::size_t> places(schema.columns.size(), nowhere);
  std::vector<bool> taken(names.size());
  for (const bool exact : {true, false}) {
    const auto key = [&](const std::string& name) { return exact ? name : name_key(name); };
    std::multimap<std::string, std::size_t> free;
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (!taken[column]) free.emplace(key(names[column]), column);
    }
    for (std::size_t index = 0; index < places.size(); ++index) {
      const std::string name = key(schema.columns[index].name);
      const auto found = free.lower_bound(name);
      if (places[index] != nowhere || found == free.end() || found->first != name) continue;
      places[index] = found->second;
      taken[found->second] = true;
      free.erase(found);
    }
  }
  return places;
}

Heading heading_of(const Schema& schema) {
  Heading heading{.source = "the training table"};
  for (const Column& column : schema.columns) heading.names.push_back(column.name);
  return heading;
}

ColumnMatch own_columns(const Schema& schema, const Heading& heading, const DataOptions& options) {
  if (heading.sparse) return {{}, {0}};
  ColumnMatch match = match_places(schema, heading, first_columns(schema.columns.size()));
  match = with_time(std::move(match), schema, heading, options);
  if (!heading.weighted) return with_weight(std::move(match), schema, heading, options);
  match.weight = heading.columns() - 1;
  return match;
}

ColumnMatch match_columns(const Schema& schema, const Heading& heading,
                          const DataOptions& options) {
  if (heading.weighted) {
    Heading others = heading;
    others.names.pop_back();
    others.weighted = false;
    DataOptions unweighted = options;
    unweighted.weight.clear();
    ColumnMatch match = match_columns(schema, others, unweighted);
    match.weight = others.columns();
    return match;
  }
  std::vector<std::size_t> targets = find_columns(heading, options.target, "target");
  if (heading.sparse) {
    for (const Column& column : schema.columns) {
      if (column.role != ColumnRole::category && column.role != ColumnRole::group) continue;
      throw InvalidInput(
          fmt::format("{}: this is a LIBSVM file, but the model takes a table with {}",
                      heading.source, column.role == ColumnRole::group ? "keys" : "categories"));
    }
    return with_weight(with_time({{}, {0}}, schema, heading, options), schema, heading, options);
  }
  for (std::size_t count = options.target.empty() ? heading.label_columns : 0; count > 0; --count) {
    targets.push_back(heading.columns() - count);
  }
  if (!targets.empty() && targets.size() != schema.outputs) {
    throw InvalidInput(fmt::format("{}: found {}, but the model has {}", heading.source,
                                   counted(targets.size(), "target"), schema.outputs));
  }

  ColumnMatch match;
  if (schema.has_names() && has_names(heading)) {
    match = match_places(schema, heading, places_by_name(schema, heading.names));
    if (heading.own_columns() > match.features.size())
      require_clear_names(schema, heading, match.places);
    // A model from a data frame does not know its target's name, but one spare column is it.
    const std::size_t inputs = match.features.size() + match.keys.size();
    if (schema.targets.empty() &&
        heading.columns() - heading.row_names == inputs + schema.outputs) {
      match.targets = first_columns(heading.columns());
      if (heading.row_names) std::erase(match.targets, 0);
      for (const std::size_t column : match.features) std::erase(match.targets, column);
      for (const std::size_t column : match.keys) std::erase(match.targets, column);
      match.targets.resize(schema.outputs);
    }
  } else {
    std::vector<std::size_t> free = first_columns(heading.columns());
    for (const std::size_t column : targets) std::erase(free, column);
    const std::vector<std::size_t> ignored = find_columns(heading, options.ignore, "ignore");
    const auto is_unused = [&](std::size_t column) {
      return column < schema.columns.size() && schema.columns[column].role == ColumnRole::unused;
    };
    // What training ignored, given again, names columns that the schema already passes over.
    if (heading.columns() != positional_widths(schema).front() ||
        !std::ranges::all_of(ignored, is_unused)) {
      for (const std::size_t column : ignored) std::erase(free, column);
    }
    match = match_by_position(schema, heading, std::move(free), !targets.empty());
  }
  if (!targets.empty()) match.targets = std::move(targets);
  match = with_time(std::move(match), schema, heading, options);
  return with_weight(std::move(match), schema, heading, options);
}

std::vector<std::size_t> positional_widths(const Schema& schema) {
  if (schema.columns.empty()) {
    return {schema.features + schema.outputs, schema.features, schema.features};
  }
  const std::size_t others = schema.columns.size() - schema.targets.size();
  return {others + schema.outputs, others,
          static_cast<std::size_t>(std::ranges::count_if(schema.columns, &Column::is_input))};
}

}  // namespace fitlet::data
