#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/cells.hpp"

namespace fitlet::data {

/// The user's own marks of a missing cell. A text matches in any letter case, and a number however
/// it is spelled.
class MissingMarks {
 public:
  explicit MissingMarks(std::span<const std::string> marks);

  [[nodiscard]] bool match(Cell cell) const;
  /// Makes the cells that match missing.
  void apply(Cells& cells) const;

 private:
  std::vector<std::string> texts_;
  std::vector<double> numbers_;
};

/// Adds to `marks` those of `more` that it lacks.
void add_marks(std::vector<std::string>& marks, std::span<const std::string> more);

/// The option that makes `text` a mark, for a hint.
[[nodiscard]] std::string missing_option(const std::string& text);

}  // namespace fitlet::data
