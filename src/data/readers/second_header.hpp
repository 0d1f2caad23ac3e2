#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/readers/table_syntax.hpp"

namespace fitlet::data {

/// Finds the columns' names in another order, and any letter case, among the rows, as a logger may
/// write them when it starts again. The rows under them would be read into the wrong columns.
class SecondHeader {
 public:
  static constexpr std::string_view fault =
      "this line has the columns' names in another order\n"
      "  hint: give the rows from this line on to another run";

  SecondHeader(std::vector<std::string> names, char delimiter);

  /// Looks at the first line, which may be a comment and must have its line end.
  [[nodiscard]] bool is(std::string_view line) const;
  /// The bytes before the first such line of `text`.
  [[nodiscard]] std::string_view rows_above(std::string_view text) const;

 private:
  std::vector<std::string> names_;
  std::vector<std::string> sorted_;
  /// Of the names that are no numbers; empty if there is none.
  std::string longest_word_;
  TableSyntax syntax_;
};

}  // namespace fitlet::data
