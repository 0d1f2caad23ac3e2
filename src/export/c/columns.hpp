#pragma once

#include "export/c/c_writer.hpp"
#include "export/common/inputs.hpp"
#include "fitlet/model.hpp"

namespace fitlet::exporting::c {

/// Writes the sizes, the marks of a gap and the categories' counts, then the names of the columns,
/// categories and classes with their functions. Adds to flash_bytes and sets text_bytes.
void write_columns(const Model& model, CWriter& out, ExportedModel& sizes);

/// The columns whose categories are whole numbers, which could be mistaken for their indices.
[[nodiscard]] std::vector<std::string> columns_of_codes(const Schema& schema);

/// What name_predict() returns for rows of unscaled features: the index of each one's class, or the
/// sign that marks an outlier.
[[nodiscard]] Integers decisions_for(const Model& model, const Matrix& x);

}  // namespace fitlet::exporting::c
