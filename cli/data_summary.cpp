#include "data_summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fitlet/text.hpp"

namespace fitlet::cli {
namespace {

using data::counted;

std::string describe_task(const Schema& schema) {
  const std::string target = schema.describe_targets();
  switch (schema.task) {
    case Task::classify:
      return fmt::format("classifying {} into {}: {}", target,
                         counted(schema.labels.size(), "class"), data::quote_some(schema.labels));
    case Task::multilabel:
      return fmt::format("classifying by {}, multi-label, from {}",
                         counted(schema.outputs, "label"), target);
    case Task::regress:
      if (!schema.keys.empty())
        return fmt::format("regressing {} for each key in {}", target, schema.describe_keys());
      return "regressing " + target;
    case Task::outliers:
      break;
  }
  return "detecting outliers";
}

}  // namespace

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
                         data::counted(clamped, "value")));
}

void say_data(const Status& status, const std::filesystem::path& path, const DataSummary& summary) {
  say_layout(status, path, summary, "; " + counted(summary.rows, "row"));
  if (!summary.first_dropped.empty()) warn(summary.first_dropped);
  say_counts(status, summary);
}

void say_layout(const Status& status, const std::filesystem::path& path, const DataSummary& summary,
                std::string_view more) {
  status.say(fmt::format("{}: {}{}", path == "-" ? "standard input" : path.string(), summary.layout,
                         more));
  for (const std::string& note : summary.notes) tells_of_loss(note) ? warn(note) : status.say(note);
}

void say_counts(const Status& status, const DataSummary& summary) {
  const auto say_count = [&](std::uint64_t count, std::string_view noun, std::string_view what) {
    if (count > 0) status.say(fmt::format("{} {}", counted(count, noun), what));
  };
  const auto warn_count = [](std::uint64_t count, std::string_view noun, std::string_view what) {
    if (count > 0) warn(fmt::format("{} {}", counted(count, noun), what));
  };
  say_count(summary.comment_lines, "comment line", "skipped");
  warn_count(summary.rows_with_margin, "row",
             "with cells past the last named column, which are left out");
  say_count(summary.rows_without_target, "row", "without a target, left out");
  say_count(summary.missing_cells, "missing cell",
            "filled: a number with its column's training mean, a category with none");
  if (summary.gaps_in_groups > 0) {
    warn(fmt::format("warning: {}; such a row is predicted with its group's mean, and not learned",
                     counted(summary.gaps_in_groups, "missing number")));
  }
  warn_count(summary.unseen_categories, "unseen value", "read as none of the known categories");
  warn_count(summary.unseen_entries, "value", "left out, at indices that training did not have");
  for (const std::string& warning : summary.warnings) warn("warning: " + warning);
}

}  // namespace fitlet::cli
