#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/cells.hpp"

namespace fitlet::data {

/// Finds the columns' names in another order among the rows, as a logger may write them when it
/// starts again. The rows under them would be read into the wrong columns.
class SecondHeader {
 public:
  static constexpr std::string_view fault =
      "this line has the columns' names in another order, so the rows from here on were not read\n"
      "  hint: give them to a new run, from this line on";

  explicit SecondHeader(const std::vector<std::string>& names);

  /// The first such row.
  [[nodiscard]] std::optional<std::size_t> find(const Cells& cells) const;

 private:
  /// By name_key(); repeated names are left out.
  std::unordered_map<std::string, std::size_t> columns_;
};

}  // namespace fitlet::data
