#include "linalg/sparse_layouts.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "linalg/samples.hpp"
#include "runtime/threads.hpp"

namespace fitlet::linalg {

SparseRows copy_of(const SparseView& x) {
  const std::int64_t first = x.row_starts.front();
  SparseRows copy(x.rows(), x.columns(), entries_of(x));
  std::ranges::transform(x.row_starts, copy.row_starts.begin(),
                         [&](std::int64_t start) { return start - first; });
  std::copy_n(x.indices.begin() + first, entries_of(x), copy.indices.begin());
  std::copy_n(x.values.begin() + first, entries_of(x), copy.values.begin());
  return copy;
}

SparseRows transposed(const SparseView& x) {
  SparseRows columns(x.columns(), x.rows(), entries_of(x));
  for (const std::int32_t column : x.indices.subspan(x.row_starts.front(), entries_of(x)))
    ++columns.row_starts[column + 1];
  // Each column's end starts at its start, and moves up as the column fills.
  std::exclusive_scan(columns.row_starts.begin(), columns.row_starts.end(),
                      columns.row_starts.begin(), std::int64_t{0});
  for (std::size_t row = 0; row < x.rows(); ++row) {
    const auto [indices, values] = sparse_row(x, row);
    for (std::size_t at = 0; at < indices.size(); ++at) {
      const std::int64_t slot = columns.row_starts[indices[at] + 1]++;
      columns.indices[slot] = static_cast<std::int32_t>(row);
      columns.values[slot] = values[at];
    }
  }
  return columns;
}

SparseRows grouped_by_length(const SparseView& x, std::vector<std::size_t>& origins,
                             const runtime::Context& context) {
  // Rows are grouped within blocks of this many. Larger blocks scatter the reads; in smaller ones
  // few rows have one length.
  constexpr std::size_t block = 4096;
  // In longer rows one mispredicted branch no longer shows.
  constexpr std::size_t longest = 255;
  const auto length = [&](std::size_t row) {
    return std::min(longest, sparse_row(x, row).values.size());
  };
  SparseRows grouped(x.rows(), x.columns(), entries_of(x));
  origins.resize(x.rows());
  runtime::parallel_for(runtime::divide_up(x.rows(), block), context,
                        [&](std::size_t index, std::size_t /*member*/) {
                          const std::size_t first = index * block;
                          const std::size_t end = std::min(x.rows(), first + block);
                          std::array<std::size_t, longest + 1> places{};
                          for (std::size_t row = first; row < end; ++row) ++places[length(row)];
                          std::exclusive_scan(places.begin(), places.end(), places.begin(), first);
                          for (std::size_t row = first; row < end; ++row)
                            origins[places[length(row)]++] = row;
                          std::int64_t at = x.row_starts[first] - x.row_starts.front();
                          for (std::size_t row = first; row < end; ++row) {
                            const auto [indices, values] = sparse_row(x, origins[row]);
                            std::ranges::copy(indices, grouped.indices.begin() + at);
                            std::ranges::copy(values, grouped.values.begin() + at);
                            grouped.row_starts[row + 1] = at += std::ssize(values);
                          }
                        });
  return grouped;
}

}  // namespace fitlet::linalg
