#include "data_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "features/text.hpp"
#include "io/file.hpp"

namespace fitlet::cli {
namespace {

using features::counted;

char parse_delimiter(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() == 1 && std::string_view(",;|\t :^~").find(text[0]) != std::string_view::npos)
    return text[0];
  throw UsageError("must be tab, space or one of , ; | : ^ ~; got " + features::quote(text));
}

char parse_decimal(const std::string& text) {
  if (text == "." || text == "point") return '.';
  if (text == "," || text == "comma") return ',';
  throw UsageError("must be '.' or ',', got " + features::quote(text));
}

std::string describe_task(const Schema& schema) {
  std::vector<std::string> titles;
  titles.reserve(schema.targets.size());
  for (const std::size_t target : schema.targets) {
    titles.push_back(features::column_title(target, schema.columns[target].name));
  }
  const std::string target = titles.empty()       ? "the label"
                             : titles.size() <= 3 ? fmt::format("{}", fmt::join(titles, ", "))
                                                  : counted(titles.size(), "column");
  switch (schema.task) {
    case Task::classify:
      return fmt::format("classifying {} into {}: {}", target,
                         counted(schema.labels.size(), "class"),
                         features::quote_some(schema.labels));
    case Task::multilabel:
      return fmt::format("classifying by {}, multi-label, from {}",
                         counted(schema.outputs, "label"), target);
    case Task::regress:
      return "regressing " + target;
    case Task::outliers:
      break;
  }
  return "detecting outliers";
}

}  // namespace

void DataArguments::declare(Command& command, const Status& status, bool training) {
  command.path("DATA", "", "CSV, TSV, LIBSVM, IDX or .npy, gzipped or not; - is stdin", path)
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
  if (training) {
    command.list("--categorical", "A,B", "Columns to encode one-hot, whatever they hold",
                 options.categorical);
    command.choice("--case", "Whether letter case tells values apart", options.letter_case,
                   letter_case_names);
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
  command.flag("--header", "The first row names the columns", [this] { options.header = true; });
  command.flag("--no-header", "The first row is data", [this] { options.header = false; });
  command.integer("--skip-rows", "Lines to skip at the top", options.skip_rows);
  command.flag("--zero-based", "LIBSVM indices start at 0", options.zero_based);

  command.group("Options");
  command.integer("--n-jobs", "Most threads to use (default: all cores that help)", options.n_jobs,
                  -4096, 4096);
  options.progress = [&status](std::uint64_t rows, double share) {
    status.progress(counted(rows, "row"), share);
  };
}

void DataArguments::protect_from(const std::filesystem::path& output) const {
  protect(path, output);
  protect(labels_file(path, options), output);
}

void protect(const std::filesystem::path& input, const std::filesystem::path& output) {
  std::error_code error;
  if (is_regular_file(output, error) &&
      equivalent(input == "-" ? "/dev/stdin" : input, output, error)) {
    throw UsageError(
        fmt::format("the output {} is the input {}, which would be lost\n"
                    "  hint: choose another path for the output",
                    output.string(), input.string()));
  }
}

void require_distinct(const std::filesystem::path& one, const std::filesystem::path& other) {
  if (one.empty() || other.empty()) return;
  if (weakly_canonical(absolute(one)) != weakly_canonical(absolute(other))) return;
  throw UsageError(fmt::format("the outputs {} and {} are one file", one.string(), other.string()));
}

void claim_output(const std::filesystem::path& output) {
  static std::optional<io::OutputLock> lock;
  io::require_writable(output);
  lock.emplace(output);
}

std::size_t rows_per_block(const Schema& schema) {
  constexpr std::size_t values = std::size_t{1} << 18;
  // The width of sparse rows says little about their size.
  const std::size_t least = schema.first_index ? 1024 : 16;
  return std::max(least, values / (schema.features + schema.outputs));
}

void say_training_data(const Status& status, const std::filesystem::path& path,
                       const Dataset& data) {
  say_data(status, path, data.summary);
  say_schema(status, data.schema);
}

void say_schema(const Status& status, const Schema& schema) {
  const auto categorical = static_cast<std::size_t>(
      std::ranges::count(schema.columns, ColumnRole::category, &Column::role));
  status.say(fmt::format("{}{}{}; {}", counted(schema.features, "feature"),
                         categorical > 0 ? fmt::format(", with {} encoded one-hot",
                                                       counted(categorical, "categorical column"))
                                         : "",
                         schema.first_index == 0 ? ", from index 0" : "", describe_task(schema)));
}

void say_clamped(const Status& status, std::uint64_t clamped) {
  if (clamped == 0) return;
  status.say(fmt::format("clamped {} to the range of the fixed-point inputs",
                         features::counted(clamped, "value")));
}

void say_data(const Status& status, const std::filesystem::path& path, const DataSummary& summary) {
  status.say(fmt::format("{}: {}; {}", path == "-" ? "standard input" : path.string(),
                         summary.layout, counted(summary.rows, "row")));
  for (const std::string& note : summary.notes) status.say(note);
  const auto say_count = [&](std::uint64_t count, std::string_view noun, std::string_view what) {
    if (count > 0) status.say(fmt::format("{} {}", counted(count, noun), what));
  };
  say_count(summary.rows_without_target, "row", "without a target, left out");
  say_count(summary.missing_cells, "missing cell",
            "filled: a number with its column's training mean, a category with none");
  say_count(summary.unseen_categories, "unseen value", "read as none of the known categories");
  say_count(summary.unseen_entries, "value", "left out, at indices that training did not have");
}

}  // namespace fitlet::cli
