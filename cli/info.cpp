#include <memory>

#include "commands.hpp"
#include "report.hpp"

namespace fitlet::cli {
namespace {

struct InfoArguments {
  std::filesystem::path model;
  ReportArguments report;
};

void add_columns(const Schema& schema, ColumnRole role, const std::string& name, Facts& facts) {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    const Column& column = schema.columns[index];
    if (column.role == role)
      names.push_back(column.name.empty() ? std::to_string(index + 1) : column.name);
  }
  if (!names.empty()) facts.emplace_back(name, std::move(names));
}

void run(const InfoArguments& arguments) {
  const Model model = Model::load(arguments.model);
  Facts facts = model.describe();
  add_columns(model.schema, ColumnRole::target, "target", facts);
  add_columns(model.schema, ColumnRole::number, "numeric", facts);
  add_columns(model.schema, ColumnRole::category, "categorical", facts);
  add_columns(model.schema, ColumnRole::unused, "unused", facts);
  if (model.schema.first_index)
    facts.emplace_back("first_index", std::int64_t{*model.schema.first_index});
  arguments.report.print(facts);
}

}  // namespace

void declare_info(Command& command) {
  const auto arguments = std::make_shared<InfoArguments>();
  command.path("MODEL", "", "A model file", arguments->model).required();
  arguments->report.declare(command);
  command.examples("  fitlet info houses.fitlet");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
