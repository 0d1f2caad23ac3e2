#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "fitlet/model.hpp"

namespace fitlet::exporting {

/// An exported model takes one input for each column that gives features. That of a categorical
/// column is the category's index.
struct Inputs {
  explicit Inputs(const Schema& schema);

  [[nodiscard]] std::size_t count() const { return fills.size(); }
  [[nodiscard]] bool has_fills() const;
  [[nodiscard]] bool has_categories() const;
  /// Whether the features are the inputs as they are.
  [[nodiscard]] bool plain() const { return !has_categories() && !has_fills(); }
  /// Rows of inputs as rows of unscaled features.
  [[nodiscard]] Matrix encode(const Matrix& inputs) const;

  std::size_t features;
  /// 0 for a number.
  std::vector<std::int64_t> category_counts;
  /// NaN for a category, and for a number that may not be missing.
  std::vector<double> fills;
  /// The user's marks of a gap that are numbers.
  std::vector<double> marks;
};

/// A column without a name goes by its number, from 1.
[[nodiscard]] std::string column_name(const Schema& schema, std::size_t index);

/// The classes, or the names of several labels, as the user wrote them; otherwise empty.
[[nodiscard]] std::vector<std::string> labels_of(const Model& model);

}  // namespace fitlet::exporting
