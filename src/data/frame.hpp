#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/scaler.hpp"
#include "fitlet/schema.hpp"

namespace fitlet::data {

/// Neighbouring columns of a table in memory.
struct FramePart {
  /// NaN is a missing cell.
  MatrixView values;
  /// If there are any, the part is one column of places among them; a negative one is missing.
  std::optional<std::vector<std::string>> texts{};
};

/// The columns that give a schema's features, in its order. The parts have the same rows.
using FrameParts = std::vector<FramePart>;

/// Writes the rows as a learner takes them, one after another. Returns their Rows::gaps.
/// Throws InvalidInput for a bad cell.
std::vector<std::size_t> encode_frame(const FrameParts& frame, const Schema& schema,
                                      const Scaler& scaler, std::span<double> features);

}  // namespace fitlet::data
