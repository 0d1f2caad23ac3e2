#include "model/schema_record.hpp"

#include <utility>

#include "fitlet/error.hpp"

namespace fitlet::model {
namespace {

void write_columns(const std::vector<Column>& columns, Archive& archive) {
  std::vector<std::string> names;
  std::vector<std::int64_t> roles;
  std::vector<double> fills;
  std::vector<std::int64_t> counts;
  std::vector<std::string> categories;
  std::vector<std::int64_t> awaited;
  for (const Column& column : columns) {
    if (column.awaited) awaited.push_back(std::ssize(names));
    names.push_back(column.name);
    roles.push_back(static_cast<std::int64_t>(column.role));
    fills.push_back(column.fill);
    counts.push_back(std::ssize(column.categories));
    categories.insert(categories.end(), column.categories.begin(), column.categories.end());
  }
  archive.put_texts("columns.names", std::move(names));
  archive.put_integers("columns.roles", std::move(roles));
  archive.put_numbers("columns.fills", std::move(fills));
  archive.put_integers("columns.category_counts", std::move(counts));
  archive.put_texts("columns.categories", std::move(categories));
  if (!awaited.empty()) archive.put_integers("columns.awaited", std::move(awaited));
}

std::vector<Column> read_columns(const Archive& archive) {
  const std::vector<std::string>& names = archive.texts("columns.names");
  const std::vector<std::int64_t> roles = archive.integers("columns.roles");
  const std::vector<double> fills = archive.numbers("columns.fills");
  const std::vector<std::int64_t> counts = archive.integers("columns.category_counts");
  const std::vector<std::string>& categories = archive.texts("columns.categories");
  if (roles.size() != names.size() || fills.size() != names.size() ||
      counts.size() != names.size()) {
    refuse_entry("columns");
  }
  std::vector<Column> columns;
  auto next = categories.begin();
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (roles[index] < 0 || roles[index] >= std::ssize(role_names) || counts[index] < 0 ||
        counts[index] > categories.end() - next) {
      refuse_entry("columns");
    }
    columns.push_back({names[index],
                       static_cast<ColumnRole>(roles[index]),
                       fills[index],
                       {next, next + counts[index]}});
    next += counts[index];
  }
  if (!archive.has("columns.awaited")) return columns;
  for (const std::int64_t index : archive.integers("columns.awaited")) {
    if (index < 0 || index >= std::ssize(columns)) refuse_entry("columns.awaited");
    columns[static_cast<std::size_t>(index)].awaited = true;
  }
  return columns;
}

}  // namespace

void write_schema(const Schema& schema, Archive& archive) {
  archive.put_text("schema.task", task_names.at(static_cast<std::size_t>(schema.task)));
  archive.put_integer("schema.features", static_cast<std::int64_t>(schema.features));
  archive.put_integer("schema.outputs", static_cast<std::int64_t>(schema.outputs));
  archive.put_integers("schema.targets", {schema.targets.begin(), schema.targets.end()});
  if (!schema.keys.empty())
    archive.put_integers("schema.keys", {schema.keys.begin(), schema.keys.end()});
  archive.put_texts("schema.labels", schema.labels);
  if (schema.first_index) archive.put_integer("schema.first_index", *schema.first_index);
  if (schema.letter_case != LetterCase::by_column) {
    archive.put_text("schema.letter_case",
                     letter_case_names.at(static_cast<std::size_t>(schema.letter_case)));
  }
  if (!schema.missing.empty()) {
    // A reader that passed over the marks would take -200 for a value.
    archive.needs_version(2);
    archive.put_texts("schema.missing", schema.missing);
  }
  if (schema.narrowed) archive.put_integer("schema.narrowed", 1);
  if (schema.lone_decimal_commas) archive.put_integer("schema.lone_decimal_commas", 1);
  if (const auto& marks = schema.separators)
    archive.put_text("schema.separators", std::string{marks->delimiter, marks->thousands});
  write_columns(schema.columns, archive);
}

Schema read_schema(const Archive& archive) {
  const std::vector<std::int64_t> targets = archive.integers("schema.targets");
  Schema schema{.task = static_cast<Task>(archive.choice("schema.task", task_names)),
                .features = static_cast<std::size_t>(archive.integer("schema.features")),
                .outputs = static_cast<std::size_t>(archive.integer("schema.outputs")),
                .columns = read_columns(archive),
                .targets = {targets.begin(), targets.end()},
                .labels = archive.texts("schema.labels")};
  if (archive.has("schema.keys")) {
    const std::vector<std::int64_t> keys = archive.integers("schema.keys");
    schema.keys.assign(keys.begin(), keys.end());
  }
  if (archive.has("schema.first_index"))
    schema.first_index = archive.flag("schema.first_index") ? 1 : 0;
  if (archive.has("schema.letter_case")) {
    schema.letter_case =
        static_cast<LetterCase>(archive.choice("schema.letter_case", letter_case_names));
  }
  if (archive.has("schema.missing")) schema.missing = archive.texts("schema.missing");
  schema.narrowed = archive.has("schema.narrowed") && archive.flag("schema.narrowed");
  schema.lone_decimal_commas =
      archive.has("schema.lone_decimal_commas") && archive.flag("schema.lone_decimal_commas");
  if (archive.has("schema.separators")) {
    const std::string& marks = archive.text("schema.separators");
    if (marks.size() != 2) throw InvalidInput("schema.separators must have two characters");
    schema.separators = {marks[0], marks[1]};
  }
  return schema;
}

void write_scaler(const Scaler& scaler, Archive& archive) {
  archive.put_text("scaler.scaling", scaling_names.at(static_cast<std::size_t>(scaler.scaling)));
  archive.put_numbers("scaler.offset", scaler.offset);
  archive.put_numbers("scaler.scale", scaler.scale);
}

Scaler read_scaler(const Archive& archive) {
  return {static_cast<Scaling>(archive.choice("scaler.scaling", scaling_names)),
          archive.numbers("scaler.offset"), archive.numbers("scaler.scale")};
}

void write_metadata(const Metadata& metadata, Archive& archive) {
  std::vector<std::string> texts;
  for (const auto& [key, value] : metadata) texts.insert(texts.end(), {key, value});
  archive.put_texts("metadata", std::move(texts));
}

Metadata read_metadata(const Archive& archive) {
  const std::vector<std::string>& texts = archive.texts("metadata");
  if (texts.size() % 2 != 0) refuse_entry("metadata");
  Metadata metadata;
  for (std::size_t index = 0; index < texts.size(); index += 2)
    metadata[texts[index]] = texts[index + 1];
  return metadata;
}

}  // namespace fitlet::model
