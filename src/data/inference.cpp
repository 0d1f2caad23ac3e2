#include "data/inference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "data/categories.hpp"
#include "data/column_kinds.hpp"
#include "data/marks.hpp"
#include "data/target.hpp"
#include "data/text.hpp"
#include "data/time_order.hpp"
#include "fitlet/data.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

/// In fewer rows, values may count up by chance; in more, a small table keeps its row numbers.
constexpr std::uint64_t least_counted_rows = 5;

/// Whether, in the first rows of many, so many texts recur that there seem to be a few hundred at
/// most. A lower share would make categories of free text; a higher one would leave out 500 shops.
bool starts_to_repeat(const ValueCounts& distinct, double cells) {
  constexpr double least_share = 0.05;
  const auto recurring =
      std::ranges::count_if(distinct.counts, [](std::uint64_t count) { return count > 1; });
  return !distinct.overflowed() && static_cast<double>(recurring) >= least_share * cells;
}

bool holds_dates(const ColumnProfile& profile) {
  return share_of_texts(profile.distinct.values, is_date) > 0.5;
}

TimeOrder order_of(const ColumnProfile& profile) {
  TimeOrder order({});
  for (const std::string& time : profile.distinct.values.spellings()) {
    if (order.is_open()) order.add(time);
  }
  return order;
}

/// A column of rising dates with at least as many values would be the rows' own time.
void require_oldest_first(const Findings& found, std::size_t column) {
  const ColumnProfile& own = found.profiles[column];
  const auto overrules = [&](const ColumnProfile& other) {
    return other.distinct.values.size() >= own.distinct.values.size() && holds_dates(other) &&
           order_of(other).is_oldest_first();
  };
  if (!order_of(own).is_newest_first() || std::ranges::any_of(found.profiles, overrules)) return;
  throw InvalidInput(fmt::format(
      "{}: {} has the newest time first, so the past would be predicted from the future\n"
      "  hint: sort the rows by time, oldest first; to take them as they are, use {}",
      found.heading.source, found.heading.title(column),
      spelled("ignore", found.selector(column))));
}

/// Whether the texts beside a column's numbers seem to mark gaps: there is just one in some letter
/// case, or there are a few among many fractions.
bool has_marks(const Findings& found, std::size_t column) {
  const ColumnProfile& profile = found.profiles[column];
  const Vocabulary& values = profile.distinct.values;
  if (profile.has_fraction && 5 * count_texts(values) <= values.size()) return true;
  const std::string mark = lowered(profile.first_text);
  return found.numbers[column] > 0 && share_of_texts(values, [&](std::string_view text) {
                                        return lowered(text) == mark || is_missing(text);
                                      }) == 1;
}

/// Why a column of text makes no categories; empty if it does. Throws if it holds numbers that
/// would be lost.
std::string objection_to_text(const Findings& found, std::size_t column) {
  const ColumnProfile& profile = found.profiles[column];
  const ValueCounts& distinct = profile.distinct;
  const double cells = found.numbers[column] + static_cast<double>(profile.texts);
  const std::string selector = found.selector(column);
  // Codes such as ticket numbers are often digits alone, but not this often a word of their own.
  const bool codes = static_cast<double>(profile.texts) > cells / 10 &&
                     count_texts(distinct.values) >= many_values && !profile.has_fraction &&
                     rarely_repeats(distinct, cells) &&
                     share_of_texts(distinct.values, is_formatted_number) < 0.5;
  if (!codes && (is_numeric(found, column) || has_marks(found, column))) {
    refuse_text(found, column,
                spelled("ignore", selector) + " or " + spelled("categorical", selector));
  }
  if (share_of_texts(distinct.values, is_stamped_number) > 0.5) {
    throw InvalidInput(
        fmt::format("{}: {} is {}, which holds a number behind a time stamp\n"
                    "  hint: put a delimiter between the two, or leave out both with {}",
                    found.heading.place(profile.first_text_line), found.heading.title(column),
                    quote(profile.first_text), spelled("ignore", selector)));
  }
  if (const std::string_view unit = unit_of(profile.first_text);
      !unit.empty() && distinct.values.size() > many_values && !rarely_repeats(distinct, cells) &&
      share_of_texts(distinct.values, [&](const auto& text) { return unit_of(text) == unit; }) >
          0.5) {
    throw InvalidInput(fmt::format(
        "{}: {} is {}, a number with a unit\n  hint: take {} out of the cells, or use {} or {}",
        found.heading.place(profile.first_text_line), found.heading.title(column),
        quote(profile.first_text), quote(unit), spelled("ignore", selector),
        spelled("categorical", selector)));
  }
  if (profile.kept) return {};
  if (holds_dates(profile)) {
    if (found.in_order) require_oldest_first(found, column);
    return "it holds dates or times";
  }
  if (!rarely_repeats(distinct, cells)) return {};
  if (found.more_to_come && profile.listed && starts_to_repeat(distinct, cells)) return {};
  return fmt::format(
      "with {}{} different values it looks like identifiers or free text ({} keeps it)",
      distinct.overflowed() ? "over " : "", std::min(distinct.limit, distinct.values.size()),
      spelled("categorical", selector));
}

Column infer_column(const Findings& found, std::size_t index, DataSummary& summary) {
  const ColumnProfile& profile = found.profiles[index];
  const ColumnType type = found.heading.type(index);
  Column column{.name = found.heading.names[index], .role = ColumnRole::unused};
  const auto left_out = [&](std::string_view reason) {
    summary.notes.push_back(fmt::format("left out {}: {}", found.heading.title(index), reason));
    return column;
  };

  if (std::ranges::count(found.targets, index) > 0) {
    column.role = ColumnRole::target;
    return column;
  }
  if (profile.group) column.role = ColumnRole::group;
  if (profile.may_show_order && holds_dates(profile)) require_oldest_first(found, index);
  if (profile.ignored || profile.weight || profile.group) return column;
  if (!profile.categorical && !profile.kept) {
    if (type == ColumnType::index) return left_out("it names the rows");
    if (type == ColumnType::time) return left_out("it holds dates or times");
  }
  if (found.numbers[index] == 0 && profile.texts == 0) {
    column.awaited = true;
    return left_out(found.only_top ? "it is empty, until it gets values" : "it is empty");
  }
  if (!profile.categorical && !profile.kept && index == 0 && found.heading.row_names) {
    return left_out(
        fmt::format("it names the rows ({} keeps it)", spelled("keep", found.selector(0))));
  }
  if (!profile.categorical && type != ColumnType::category) {
    if (profile.texts == 0) {
      column.role = ColumnRole::number;
      // Rows whose weights are faulty are refused when they are encoded.
      const bool weighted = !found.weights.empty() && found.weights[index] > 0;
      column.fill = weighted ? found.weighted_sums[index] / found.weights[index]
                             : found.sums[index] / found.numbers[index];
      return column;
    }
    if (const std::string reason = objection_to_text(found, index); !reason.empty())
      return left_out(reason);
  }
  if (profile.distinct.overflowed()) {
    throw InvalidInput(
        fmt::format("{}: {} has more than {} categories, which is the limit\n  hint: use {}",
                    found.heading.source, found.heading.title(index), profile.distinct.limit,
                    spelled("ignore", found.selector(index))));
  }
  column.role = ColumnRole::category;
  column.categories = list_categories(found, index, summary);
  return column;
}

/// In a table that is sorted by its target, a row's number gives the target away.
void leave_out_counters(const Findings& found, Schema& schema, DataSummary& summary) {
  std::vector<std::size_t> identifiers;
  std::vector<std::size_t> trends;
  for (std::size_t index = 0;
       index < schema.columns.size() && found.rows_seen >= least_counted_rows; ++index) {
    const Column& column = schema.columns[index];
    const std::optional<double> from = found.profiles[index].counts_from;
    if (!from || column.role != ColumnRole::number || found.profiles[index].kept) continue;
    // Years and wavelengths count up too, but not from 0 or 1.
    const bool from_start = from == 0 || from == 1;
    if (column.name.empty() ? from_start : is_identifier_name(column.name)) {
      identifiers.push_back(index);
    } else if (from_start) {
      trends.push_back(index);
    }
  }
  if (identifiers.size() == schema.features) trends.swap(identifiers);
  for (const std::size_t index : identifiers) {
    schema.columns[index] = {.name = schema.columns[index].name, .role = ColumnRole::unused};
    --schema.features;
    summary.notes.push_back(fmt::format("left out {}: it only counts the rows ({} keeps it)",
                                        found.heading.title(index),
                                        spelled("keep", found.selector(index))));
  }
  for (const std::size_t index : trends) {
    summary.notes.push_back(
        fmt::format("kept {}, which only counts the rows but may be a trend ({} leaves it out)",
                    found.heading.title(index), spelled("ignore", found.selector(index))));
  }
}

/// Later rows from a source of float32 have a mark such as 99999999 rounded, but may no longer show
/// their type. So 1e8 becomes a mark too, unless a column of another type is large enough to have
/// it.
void add_rounded_marks(const Findings& found, std::vector<std::string>& missing) {
  const std::vector<std::size_t>& singles = found.heading.float32_columns;
  if (singles.empty()) return;
  double largest_sum = 0;
  for (std::size_t column = 0; column < found.sums.size(); ++column) {
    if (!std::ranges::binary_search(singles, column))
      largest_sum = std::max(largest_sum, std::fabs(found.sums[column]));
  }
  const MissingMarks marks(found.missing);
  for (const double mark : marks.rounded_counts()) {
    if (largest_sum < std::fabs(mark)) add_marks(missing, std::array{fmt::to_string(mark)});
  }
}

}  // namespace

Schema infer_schema(const Findings& found, DataSummary& summary) {
  if (found.rows_seen == 0) throw InvalidInput(found.heading.source + ": there are no data rows");
  if (found.rows == 0 && !found.weights.empty()) {
    throw InvalidInput(found.heading.source + ": every row has a weight of zero, or no target");
  }
  const auto is_empty = [&](std::size_t column) {
    return found.numbers[column] == 0 && found.profiles[column].texts == 0;
  };
  if (found.rows == 0 || (found.task != Task::outliers && !found.heading.sparse &&
                          std::ranges::any_of(found.targets, is_empty))) {
    throw InvalidInput(fmt::format(
        "{}: no row has a target; {} is empty", found.heading.source,
        found.targets.size() == 1 ? found.heading.title(found.targets[0]) : "one or another"));
  }
  Schema schema{.letter_case = found.letter_case,
                .missing = found.missing,
                .separators = found.heading.separators};
  add_rounded_marks(found, schema.missing);
  if (found.heading.sparse) {
    schema.first_index = found.first_index;
    schema.features = static_cast<std::size_t>(
        std::max<std::int64_t>(0, found.last_index + 1 - found.first_index));
  } else {
    schema.targets = found.targets;
    schema.keys = found.keys;
    for (std::size_t index = 0; index < found.heading.columns(); ++index) {
      const Column& column = schema.columns.emplace_back(infer_column(found, index, summary));
      schema.features += column.width();
    }
    if (found.heading.weighted) schema.columns.pop_back();
    leave_out_counters(found, schema, summary);
    schema.lone_decimal_commas = found.heading.decimal_commas &&
                                 std::ranges::count_if(schema.columns, &Column::is_input) == 1;
  }
  if (schema.features == 0) {
    std::string message = found.heading.source + ": there are no features to learn from";
    for (const std::string& note : summary.notes) message += "\n  " + note;
    if (found.heading.columns() == 1 && !found.heading.sparse) {
      message +=
          "\n  hint: there seems to be one column; if there are more, use " + spelled("delimiter");
    }
    throw InvalidInput(message);
  }
  infer_target(found, schema, summary);
  return schema;
}

}  // namespace fitlet::data

bool fitlet::tells_of_loss(std::string_view note) {
  return note.starts_with("left out") || note.find(", read as one") != note.npos;
}
