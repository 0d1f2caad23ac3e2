#pragma once

#include <cstdint>

#include "fitlet/path.hpp"
#include "fitlet/rows.hpp"
#include "fitlet/schema.hpp"
#include "platform/file.hpp"

namespace fitlet::pipeline {

/// Writes a path as CSV, with a line for each row of the data.
class PathTable {
 public:
  explicit PathTable(const platform::ByteSink& write) : write_(write) {}

  /// Writes the next rows.
  void add(const Schema& schema, const Rows& rows, const RidgePath& path);

 private:
  const platform::ByteSink& write_;
  std::uint64_t rows_ = 0;
};

}  // namespace fitlet::pipeline
