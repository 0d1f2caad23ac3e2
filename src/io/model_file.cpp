#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/model.hpp"
#include "io/archive.hpp"
#include "io/input.hpp"
#include "io/records.hpp"

namespace fitlet {
namespace {

using io::Archive;

void write_columns(const std::vector<Column>& columns, Archive& archive) {
  std::vector<std::string> names;
  std::vector<std::int64_t> roles;
  std::vector<double> fills;
  std::vector<std::int64_t> counts;
  std::vector<std::string> categories;
  for (const Column& column : columns) {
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
}

std::vector<Column> read_columns(const Archive& archive) {
  const std::vector<std::string>& names = archive.texts("columns.names");
  const std::vector<std::int64_t>& roles = archive.integers("columns.roles");
  const std::vector<double>& fills = archive.numbers("columns.fills");
  const std::vector<std::int64_t>& counts = archive.integers("columns.category_counts");
  const std::vector<std::string>& categories = archive.texts("columns.categories");
  if (roles.size() != names.size() || fills.size() != names.size() ||
      counts.size() != names.size()) {
    io::refuse_entry("columns");
  }
  std::vector<Column> columns;
  auto next = categories.begin();
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (roles[index] < 0 || roles[index] >= std::ssize(role_names) || counts[index] < 0 ||
        counts[index] > categories.end() - next) {
      io::refuse_entry("columns");
    }
    columns.push_back({names[index],
                       static_cast<ColumnRole>(roles[index]),
                       fills[index],
                       {next, next + counts[index]}});
    next += counts[index];
  }
  return columns;
}

void write_schema(const Schema& schema, Archive& archive) {
  archive.put_text("schema.task", task_names.at(static_cast<std::size_t>(schema.task)));
  archive.put_integer("schema.features", static_cast<std::int64_t>(schema.features));
  archive.put_integer("schema.outputs", static_cast<std::int64_t>(schema.outputs));
  archive.put_integers("schema.targets", {schema.targets.begin(), schema.targets.end()});
  archive.put_texts("schema.labels", schema.labels);
  if (schema.first_index) archive.put_integer("schema.first_index", *schema.first_index);
  write_columns(schema.columns, archive);
}

Schema read_schema(const Archive& archive) {
  const std::vector<std::int64_t>& targets = archive.integers("schema.targets");
  Schema schema{.task = static_cast<Task>(archive.choice("schema.task", task_names)),
                .features = static_cast<std::size_t>(archive.integer("schema.features")),
                .outputs = static_cast<std::size_t>(archive.integer("schema.outputs")),
                .columns = read_columns(archive),
                .targets = {targets.begin(), targets.end()},
                .labels = archive.texts("schema.labels")};
  if (archive.has("schema.first_index"))
    schema.first_index = archive.flag("schema.first_index") ? 1 : 0;
  return schema;
}

template <std::size_t index = 0>
Learner read_learner(std::size_t kind, const Archive& archive) {
  if constexpr (index + 1 < std::variant_size_v<Learner>) {
    if (kind != index) return read_learner<index + 1>(kind, archive);
  }
  return io::read_record(std::type_identity<std::variant_alternative_t<index, Learner>>(), archive);
}

Archive to_archive(const Model& model) {
  validate(model);
  Archive archive;
  write_schema(model.schema, archive);
  archive.put_text("scaler.scaling",
                   scaling_names.at(static_cast<std::size_t>(model.scaler.scaling)));
  archive.put_numbers("scaler.offset", model.scaler.offset);
  archive.put_numbers("scaler.scale", model.scaler.scale);
  archive.put_text("learner", io::learner_names.at(model.learner.index()));
  std::visit([&](const auto& kind) { io::write_record(kind, archive); }, model.learner);
  std::vector<std::string> metadata;
  for (const auto& [key, value] : model.metadata) metadata.insert(metadata.end(), {key, value});
  archive.put_texts("metadata", std::move(metadata));
  return archive;
}

}  // namespace

void Model::save(const std::filesystem::path& path) const {
  const Archive archive = to_archive(*this);
  io::write_atomically(path, [&](const io::ByteSink& sink) { archive.write(sink); });
}

std::string Model::to_bytes() const {
  std::string bytes;
  to_archive(*this).write([&](std::string_view more) { bytes += more; });
  return bytes;
}

Model Model::load(const std::filesystem::path& path) {
  io::InputFile file(path);
  io::Input input(file);
  // Whatever else this is, it may be large.
  if (input.peek(io::archive_magic.size()).starts_with(io::archive_magic)) {
    input.peek(std::numeric_limits<std::size_t>::max());
  }
  try {
    return from_bytes(input.buffered());
  } catch (const InvalidInput& error) {
    throw InvalidInput(fmt::format("{}: {}", file.name(), error.what()));
  }
}

Model Model::from_bytes(std::string_view bytes) {
  const Archive archive = Archive::parse(bytes);
  Scaler scaler{static_cast<Scaling>(archive.choice("scaler.scaling", scaling_names)),
                archive.numbers("scaler.offset"), archive.numbers("scaler.scale")};
  Model model(read_schema(archive), std::move(scaler),
              read_learner(archive.choice("learner", io::learner_names), archive));
  const std::vector<std::string>& metadata = archive.texts("metadata");
  if (metadata.size() % 2 != 0) io::refuse_entry("metadata");
  for (std::size_t index = 0; index < metadata.size(); index += 2) {
    model.metadata[metadata[index]] = metadata[index + 1];
  }
  return model;
}

}  // namespace fitlet
