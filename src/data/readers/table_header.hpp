#pragma once

#include <cstddef>

#include "data/readers/source.hpp"
#include "data/readers/table_sample.hpp"

namespace fitlet::data {

/// Where a table begins. The records before it are titles.
struct TableTop {
  std::size_t first_record = 0;
  /// The first record names the columns.
  bool header = false;
};

/// Whether a lone line is neither a row nor a header for the request's model. A live stream must
/// pass such lines over, since the first that it takes settles its layout.
[[nodiscard]] bool is_banner(std::string_view line, const SourceRequest& request);

[[nodiscard]] TableTop find_table_top(const TableSample& sample, const SourceRequest& request);

}  // namespace fitlet::data
