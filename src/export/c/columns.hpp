#pragma once

#include <cstddef>
#include <vector>

#include "export/c/c_writer.hpp"
#include "fitlet/model.hpp"

namespace fitlet::c_export {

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
  Integers category_counts;
  /// NaN for a category, and for a number that may not be missing.
  std::vector<double> fills;
};

/// Writes the sizes and the categories' counts, then the names of the columns,
/// categories and classes with their functions. Adds to flash_bytes and sets text_bytes.
void write_columns(const Model& model, CWriter& out, ExportedModel& sizes);

}  // namespace fitlet::c_export
