#include "data_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fitlet/separators.hpp"
#include "fitlet/text.hpp"
#include "outputs.hpp"

namespace fitlet::cli {

using data::counted;

void DataArguments::declare(Command& command, const Status& status, bool training) {
  command.path("DATA", "", "CSV, TSV, ARFF, LIBSVM, IDX or .npy, gzipped or not; - is stdin", path)
      .required();
  declare_options(command, status, training);
}

void DataArguments::declare_options(Command& command, const Status& status, bool training) {
  command.group("Columns, by name or by number from 1");
  command.listed("target", options.target);
  if (training) command.listed("features", options.features);
  command.listed("ignore", options.ignore);
  command.listed("keep", options.keep);
  command.listed("missing", options.missing, "MARK,MARK");
  if (training) {
    command.listed("categorical", options.categorical);
    case_option = command.listed("letter_case", options.letter_case, letter_case_names);
    command.listed("task", options.task, std::span(task_names).first(3));
  }
  command.path("--labels", "FILE", help_of("labels"), options.labels);

  command.group("Layout, found from the data unless given");
  command.listed("format", options.format, format_names);
  const auto mark = [&](const char* name, std::optional<char>& value,
                        char (*parse)(std::string_view)) {
    command.option(spelled(name), "CHAR", help_of(name),
                   [&value, parse](const std::string& text) { value = parse(text); });
  };
  mark("delimiter", options.delimiter, parse_delimiter);
  mark("decimal", options.decimal, parse_decimal);
  mark("thousands", options.thousands, parse_thousands);
  command.flag("--header", help_of("header"), [this] { options.header = true; });
  command.flag("--no-header", "The first row is data", [this] { options.header = false; });
  command.listed("skip_rows", options.skip_rows);
  command.listed("all_rows", options.all_rows);
  command.listed("zero_based", options.zero_based);

  command.group("Options");
  command.listed("n_jobs", options.n_jobs);
  options.progress = [&status](std::uint64_t rows, double share) {
    status.progress(counted(rows, "row"), share);
  };
}

Option DataArguments::declare_weight(Command& command, bool online) {
  const Option column = command.option("--weight", "COLUMN", help_of("weight"),
                                       [this](const std::string& text) { options.weight = text; });
  if (online) {
    command
        .flag("--no-weight", "Weigh rows alike, though the model remembers a column",
              options.no_weight)
        .excludes(column);
  }
  return column;
}

void DataArguments::declare_time(Command& command) {
  const auto set = [this](const std::string& text) { options.time = text; };
  command.option("--time", "COLUMN", help_of("time"), set);
  command.listed("date_order", options.date_order, date_order_names);
}

void DataArguments::protect_from(const std::filesystem::path& output) const {
  protect(path, output);
  protect(labels_file(path, options), output);
}

void DataArguments::require_schema(const Schema& schema, const std::filesystem::path& model) const {
  const bool several_classes = options.task == Task::classify && schema.task == Task::multilabel;
  if (options.task && options.task != schema.task && !several_classes)
    refuse_change("--task", model);
  if (case_option && case_option->given() && options.letter_case != schema.letter_case)
    refuse_change("--case", model);
  if (!options.group.empty() && find_columns(schema, options.group, "group") != schema.keys)
    refuse_change("--group", model);
  const std::vector<std::size_t> chosen = find_columns(schema, options.features, "features");
  for (std::size_t index = 0; index < schema.columns.size() && !chosen.empty(); ++index) {
    const Column& column = schema.columns[index];
    if ((column.gives_features() || column.awaited) != (std::ranges::count(chosen, index) > 0))
      refuse_change("--features", model);
  }
  if (schema.columns.empty() && !options.categorical.empty()) refuse_change("--categorical", model);
  for (const std::size_t column : find_columns(schema, options.categorical, "categorical")) {
    if (schema.columns[column].role == ColumnRole::number) refuse_change("--categorical", model);
  }
  for (const std::size_t column : find_columns(schema, options.keep, "keep")) {
    if (schema.columns[column].role == ColumnRole::unused && !schema.columns[column].awaited)
      refuse_change("--keep", model);
  }
}

void refuse_change(std::string_view option, const std::filesystem::path& model) {
  throw UsageError(
      fmt::format("{} is for a new model, and {} has learned with another setting\n"
                  "  hint: leave the option out, or start another model",
                  option, model.string()));
}

}  // namespace fitlet::cli
