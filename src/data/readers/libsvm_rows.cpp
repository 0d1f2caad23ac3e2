#include "data/readers/libsvm_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/readers/data_file.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "linalg/samples.hpp"
#include "platform/memory.hpp"

namespace fitlet::data {

std::string LibsvmRows::place(std::size_t row) const {
  return fmt::format("{}:{}", name, lines[row]);
}

LibsvmRows read_libsvm_rows(const std::filesystem::path& path) {
  DataFile file(path, {.format = DataFormat::libsvm}, false);
  file.open();
  const Heading& heading = file.heading();
  if (!heading.sparse) throw InvalidInput(heading.source + ": this is no LIBSVM file");
  LibsvmRows rows{heading.source, {}, {}, {}};
  SparseMatrix& x = rows.x;
  file.deliver([&](const Parcel& parcel) {
    const Cells& cells = parcel.cells;
    heading.require_no_fault(cells);
    for (std::size_t row = 0; row < cells.rows(); ++row) {
      rows.lines.push_back(cells.lines[row]);
      const auto [text, label] = cells.cell(*cells.values_of(row));
      rows.labels.push_back(label);
      x.row_starts.push_back(std::ssize(x.indices) + cells.entries.row_starts[row + 1]);
      if (!std::isnan(rows.labels.back())) continue;
      throw InvalidInput(fmt::format("{}: the label is {}, expected a finite number",
                                     rows.place(rows.lines.size() - 1),
                                     text.empty() ? "missing or NaN" : quote(text)));
    }
    x.indices.insert(x.indices.end(), cells.entries.indices.begin(), cells.entries.indices.end());
    x.values.insert(x.values.end(), cells.entries.values.begin(), cells.entries.values.end());
    return Verdict::go_on;
  });
  if (rows.labels.empty()) throw InvalidInput(rows.name + ": there are no data rows");
  x.column_count =
      1 + static_cast<std::size_t>(x.indices.empty() ? 0 : std::ranges::max(x.indices));
  return rows;
}

std::vector<std::int64_t> serial_numbers(const LibsvmRows& rows) {
  std::vector<std::int64_t> serials;
  for (std::size_t row = 0; row < rows.x.rows(); ++row) {
    const auto [indices, values] = linalg::sparse_row(rows.x, row);
    const double serial = !indices.empty() && indices[0] == 0 ? values[0] : 0;
    if (serial < 1 || serial >= static_cast<double>(rows.x.columns()) ||
        serial != std::floor(serial)) {
      throw InvalidInput(
          fmt::format("{}: the first column must be 0:sample_serial_number, from 1 to {}",
                      rows.place(row), rows.x.columns() - 1));
    }
    serials.push_back(static_cast<std::int64_t>(serial));
  }
  return serials;
}

Matrix kernel_values(const LibsvmRows& rows, std::span<const std::int64_t> serials) {
  platform::require_memory(
      sizeof(double) * static_cast<double>(rows.x.rows()) * static_cast<double>(serials.size()),
      "the precomputed kernel", "use fewer rows");
  Matrix result(rows.x.rows(), serials.size());
  for (std::size_t row = 0; row < result.rows(); ++row) {
    const auto [indices, values] = linalg::sparse_row(rows.x, row);
    for (std::size_t column = 0; column < serials.size(); ++column) {
      const auto found = std::ranges::lower_bound(indices, serials[column]);
      if (found == indices.end() || *found != serials[column]) {
        throw InvalidInput(fmt::format(
            "{}: index {} is missing; a precomputed kernel lists every value, zeros too",
            rows.place(row), serials[column]));
      }
      result(row, column) = values[found - indices.begin()];
    }
  }
  return result;
}

}  // namespace fitlet::data
