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
  /// Whether the features are the inputs as they are.
  [[nodiscard]] bool plain() const;
  /// Rows of inputs as rows of unscaled features.
  [[nodiscard]] Matrix encode(const Matrix& inputs) const;

  std::size_t features;
  /// 0 for a number.
  Integers category_counts;
  std::vector<double> fills;
};

/// Writes the sizes and the categories' counts, if `with_counts`, then the names of the columns,
/// categories and classes with their functions. Sets flash_bytes and text_bytes.
void write_columns(const Model& model, bool with_counts, CWriter& out, ExportedModel& sizes);

}  // namespace fitlet::c_export
