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
  command.list("--target", "A,B",
               training ? "What to predict (default: the last column)"
                        : "The targets, if not those of the model",
               options.target);
  command.list("--ignore", "A,B", "Columns to leave out", options.ignore);
  command.list("--keep", "A,B", "Columns to use though they seem to name or count the rows",
               options.keep);
  command.list("--missing", "MARK,MARK", "Further marks of a missing cell; the model keeps them",
               options.missing);
  if (training) {
    command.list("--categorical", "A,B", "Columns to encode one-hot, whatever they hold",
                 options.categorical);
    case_option = command.choice("--case", "Whether letter case tells values apart",
                                 options.letter_case, letter_case_names);
    command.choice("--task", "Overrides what the target suggests", options.task,
                   std::span(task_names).first(3));
  }
  command.path("--labels", "FILE", "A second file that holds the targets", options.labels);

  command.group("Layout, found from the data unless given");
  command.choice("--format", "The kind of file", options.format, format_names);
  command.option("--delimiter", "CHAR", "Between cells: , ; | tab space",
                 [this](const std::string& text) { options.delimiter = parse_delimiter(text); });
  command.option("--decimal", "CHAR", "The decimal mark: . or ,",
                 [this](const std::string& text) { options.decimal = parse_decimal(text); });
  command.option("--thousands", "CHAR", "The thousands separator: point, comma, space, apostrophe",
                 [this](const std::string& text) { options.thousands = parse_thousands(text); });
  command.flag("--header", "The first row names the columns", [this] { options.header = true; });
  command.flag("--no-header", "The first row is data", [this] { options.header = false; });
  command.integer("--skip-rows", "Lines to skip at the top", options.skip_rows);
  command.flag("--all-rows", "Rows that look like totals or a second table are samples",
               options.all_rows);
  command.flag("--zero-based", "LIBSVM indices start at 0", options.zero_based);

  command.group("Options");
  command.listed("n_jobs", options.n_jobs);
  options.progress = [&status](std::uint64_t rows, double share) {
    status.progress(counted(rows, "row"), share);
  };
}

Option DataArguments::declare_weight(Command& command, bool online) {
  const Option column =
      command.option("--weight", "COLUMN", std::string(option_named("weight").help),
                     [this](const std::string& text) { options.weight = text; });
  if (online) {
    command
        .flag("--no-weight", "Weigh rows alike, though the model remembers a column",
              options.no_weight)
        .excludes(column);
  }
  return column;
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
