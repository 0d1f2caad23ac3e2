#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/cells.hpp"
#include "fitlet/data.hpp"

// Which column of a source is which.
namespace fitlet::data {

/// The columns that the user's names or 1-based numbers stand for, as in DataOptions. `option`
/// is the name of the one that gave them.
[[nodiscard]] std::vector<std::size_t> find_columns(const Heading& heading,
                                                    const std::vector<std::string>& wanted,
                                                    std::string_view option);

inline constexpr auto nowhere = static_cast<std::size_t>(-1);

// Those of options.group and options.features. They throw InvalidInput if an option that rules such
// a column out names it too.
[[nodiscard]] std::vector<std::size_t> key_columns(const Heading& heading,
                                                   const DataOptions& options);
[[nodiscard]] std::vector<std::size_t> chosen_columns(const Heading& heading,
                                                      const DataOptions& options);

/// The place in `names` of each of the schema's columns, or `nowhere`. Exact names pair off first,
/// in order, and then those that differ in letter case or Unicode form.
[[nodiscard]] std::vector<std::size_t> places_by_name(const Schema& schema,
                                                      std::span<const std::string> names);

/// That of the table which `schema` was found from.
[[nodiscard]] Heading heading_of(const Schema& schema);

/// Where a source keeps its times, and how they are written; see DataOptions.
struct TimeColumn {
  std::size_t column = nowhere;
  std::optional<bool> dated{};
  std::optional<DateOrder> date_order{};

  /// The message of a failure goes on from the column's name.
  [[nodiscard]] RowTime read(Cell cell, bool needed) const;
};

/// Where a source keeps what a schema needs.
struct ColumnMatch {
  /// The source's column for each of the schema's feature columns, or for each numbered feature.
  std::vector<std::size_t> features{};
  /// The source's column for each target; empty if it has none.
  std::vector<std::size_t> targets{};
  std::size_t weight = nowhere;
  /// The source's column for each part of a group's key.
  std::vector<std::size_t> keys{};
  /// The source's column, or `nowhere`, for each of the schema's.
  std::vector<std::size_t> places{};
  TimeColumn time{};
};

/// For the source that `schema` was found from.
[[nodiscard]] ColumnMatch own_columns(const Schema& schema, const Heading& heading,
                                      const DataOptions& options);

/// For any source: by name if both sides have names, and otherwise by position.
[[nodiscard]] ColumnMatch match_columns(const Schema& schema, const Heading& heading,
                                        const DataOptions& options);

/// The widths that match_columns() takes by position: with targets, without, and features only.
[[nodiscard]] std::vector<std::size_t> positional_widths(const Schema& schema);

}  // namespace fitlet::data
