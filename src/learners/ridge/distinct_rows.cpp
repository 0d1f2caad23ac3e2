#include "learners/ridge/distinct_rows.hpp"

#include <string>
#include <unordered_map>
#include <utility>

#include "linalg/samples.hpp"

namespace fitlet::ridge {

std::optional<DistinctRows> DistinctRows::of(const Batch& batch) {
  const std::size_t m = batch.rows();
  DistinctRows distinct{std::vector<std::size_t>(m), Matrix(m, batch.y.columns()),
                        std::vector<double>(m)};
  // Equal inputs have equal random features, so the rows are compared as they were given.
  const FeatureRows given(batch.x.given());
  const std::vector<double> no_shift(given.dense() != nullptr ? given.features() : 0);
  linalg::PaddedMatrix dense(1, no_shift.size());
  const auto bytes_of = [&](std::size_t row) {
    std::string bytes;
    const auto append = [&](auto value) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    };
    if (given.sparse() != nullptr) {
      const auto [indices, values] = linalg::sparse_row(*given.sparse(), row);
      for (std::size_t at = 0; at < values.size(); ++at) {
        if (values[at] == 0.0) continue;
        append(indices[at]);
        append(values[at]);
      }
    } else {
      given.load(row, no_shift.data(), dense.block());
      // Adding 0 turns -0 into 0.
      for (std::size_t j = 0; j < dense.columns(); ++j) append(dense(0, j) + 0.0);
    }
    return bytes;
  };

  std::unordered_map<std::string, std::size_t> seen;
  bool repeats = false;
  for (std::size_t row = 0; row < m; ++row) {
    const double weight = batch.weight(row);
    const std::size_t first = distinct.firsts[row] =
        weight > 0.0 ? seen.try_emplace(bytes_of(row), row).first->second : row;
    repeats = repeats || first != row;
    if (weight == 0.0) continue;
    distinct.weights[first] += weight;
    for (std::size_t o = 0; o < batch.y.columns(); ++o) {
      double& mean = distinct.targets(first, o);
      mean += weight / distinct.weights[first] * (batch.y(row, o) - mean);
    }
  }
  return repeats ? std::optional(std::move(distinct)) : std::nullopt;
}

}  // namespace fitlet::ridge
