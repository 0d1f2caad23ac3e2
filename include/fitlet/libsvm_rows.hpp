#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "fitlet/sparse.hpp"

namespace fitlet::data {

/// A LIBSVM data file as LIBSVM's own programs see it: a number for a label, and the file's own
/// indices for columns.
struct LibsvmRows {
  std::string name;
  SparseMatrix x;
  std::vector<double> labels;
  std::vector<std::uint64_t> lines;

  /// Such as "train.txt:12".
  [[nodiscard]] std::string place(std::size_t row) const;
};

/// Throws InvalidInput, also for a file without rows, and FileError.
[[nodiscard]] LibsvmRows read_libsvm_rows(const std::filesystem::path& path);

}  // namespace fitlet::data
