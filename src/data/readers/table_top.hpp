#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "data/readers/source.hpp"
#include "data/readers/table_sample.hpp"

namespace fitlet::data {

/// What stands above a table's rows, by places among the sample's records: a preamble, the names,
/// and from there to the first row, lines that describe the columns.
struct TableTop {
  std::optional<std::size_t> names{};
  std::size_t first_row = 0;
  /// There are no names, unless the first row is.
  bool doubtful = false;
};

/// Instruments write up to about five lines under their names. Looking further would take a line of
/// the preamble for the names of a table that has none.
inline constexpr std::size_t most_lines_from_names = 8;

/// Judges the top of the sample against its body. A live table cannot wait for a body, and is
/// judged against the request's model: its sample starts with a line that is no banner.
[[nodiscard]] TableTop find_table_top(const TableSample& sample, const SourceRequest& request);

/// Whether a record that passes for a row of the request's model could as well be a key and its
/// values, such as "Ticker,7203,7203". Only the lines under it can tell.
[[nodiscard]] bool may_be_setting(const SampleRecord& record, const TableSample& sample,
                                  const SourceRequest& request);

/// Whether a lone line is neither a row nor a header for the request's model. A live stream must
/// pass such lines over, since the first that it takes settles its layout.
[[nodiscard]] bool is_banner(std::string_view line, const SourceRequest& request);

}  // namespace fitlet::data
