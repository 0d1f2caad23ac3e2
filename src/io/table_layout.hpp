#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "io/source.hpp"
#include "io/table_syntax.hpp"

namespace fitlet::io {

struct TableLayout {
  Layout layout;
  TableSyntax syntax;
  char decimal = '.';
  /// The size of the titles and the header.
  std::size_t top_bytes = 0;
  std::uint64_t top_lines = 0;
};

/// Finds whatever the options leave open from `text`, the top of the file `name` after
/// `lines_before` lines. Throws InvalidInput if it is ambiguous.
[[nodiscard]] TableLayout find_table_layout(std::string_view text, const std::string& name,
                                            std::uint64_t lines_before,
                                            const SourceRequest& request);

}  // namespace fitlet::io
