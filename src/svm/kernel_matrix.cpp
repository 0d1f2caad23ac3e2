#include "svm/kernel_matrix.hpp"

#include <fmt/core.h>

#include <cmath>

#include "compute/rows.hpp"
#include "compute/threads.hpp"
#include "fitlet/error.hpp"
#include "svm/linear_weights.hpp"

namespace fitlet::svm {
namespace {

using compute::BlockOf;

// Leaves room to square a gradient.
constexpr double largest_kernel_value = 1e150;

// out[i] = gram[row, columns[i]]
template <class T>
void gather(const MatrixView& gram, Row row, std::span<const Row> columns, T* out) {
  const std::ptrdiff_t stride = gram.column_stride();
  gram.visit_row(row, [&](const auto* values) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      out[i] = static_cast<T>(values[columns[i] * stride]);
    }
  });
}

struct Terms {
  std::vector<Row> rows;
  std::vector<double> weights;
};

// One term for each row whose weights do not sum to zero, in the order of memory.
Terms collect_terms(std::span<const Row> rows, std::span<const double> weights) {
  std::vector<std::pair<Row, double>> sorted;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (weights[i] != 0) sorted.emplace_back(rows[i], weights[i]);
  }
  std::ranges::sort(sorted);
  Terms terms;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    auto [row, weight] = sorted[i];
    while (i + 1 < sorted.size() && sorted[i + 1].first == row) weight += sorted[++i].second;
    if (weight == 0) continue;
    terms.rows.push_back(row);
    terms.weights.push_back(weight);
  }
  return terms;
}

}  // namespace

KernelMatrix::KernelMatrix(const Samples& x, const Kernel& kernel, bool centre_linear) : x_(x) {
  if (kernel.type == KernelType::precomputed) {
    compute::require_valid_values(*x.dense(), "X");
    for (Row row = 0; row < x.rows(); ++row) {
      largest_value_ = std::max(largest_value_, std::abs(diagonal(row)));
    }
    return;
  }
  largest_value_ = space_.emplace(x, kernel, centre_linear).largest_value();
  if (!(largest_value_ <= largest_kernel_value)) {
    throw InvalidInput(fmt::format(
        "the {} kernel overflows on this data: its values reach {:.3g}, and the limit is {}; scale "
        "the features{}",
        kernel_names[static_cast<std::size_t>(kernel.type)], largest_value_, largest_kernel_value,
        kernel.type == KernelType::poly ? ", or lower gamma, coef0 or degree" : ""));
  }
}

double KernelMatrix::diagonal(Row row) const {
  return space_ ? space_->diagonal(row) : (*x_.dense())(row, row);
}

template <class T>
double KernelMatrix::rounding(std::optional<Row> row) const {
  if (space_) return space_->rounding<T>(row ? space_->norm(*row) : space_->mean_norm());
  // The diagonal only bounds the caller's matrix if that is semidefinite: too weak for float32.
  if (sizeof(T) == 4) return std::numeric_limits<double>::infinity();
  return 8 * std::numeric_limits<double>::epsilon() * largest_value_;
}

template <class T>
RowFiller<T> KernelMatrix::filler(std::span<const Row> rows, Workspace& workspace) const {
  if (!space_) {
    return [this, rows](std::span<const Row> variables, BlockOf<T> out) {
      for (std::size_t i = 0; i < out.rows; ++i) {
        gather(*x_.dense(), rows[variables[i]], rows, out.row(i));
      }
    };
  }
  space_->pack(x_, rows, workspace.points<T>());
  return [this, rows, &workspace, loaded = std::vector<KernelRows<T>>(workspace.threads),
          wanted = std::vector<Row>()](std::span<const Row> variables, BlockOf<T> out) mutable {
    wanted.clear();
    for (const Row variable : variables) wanted.push_back(rows[variable]);
    const double work = static_cast<double>(out.rows * out.columns) * cost();
    const std::size_t share =
        compute::round_up(compute::divide_up(out.rows, workspace.threads_for(work)), 6);
    const std::size_t chunk = space_->chunk<T>(out.columns);
    compute::run_team(compute::divide_up(out.rows, share), [&](std::size_t member) {
      KernelRows<T>& mine = loaded[member];
      space_->load(x_, block_of(std::span(wanted), member, share), mine);
      const std::size_t step = mine.count == 1 ? out.columns : chunk;
      for (std::size_t first = 0; first < out.columns; first += step) {
        space_->evaluate(mine, workspace.points<T>(), first,
                         {out.row(member * share) + first, mine.count,
                          std::min(step, out.columns - first), out.stride});
      }
    });
    if (work > 1e6) workspace.monitor.poll();
  };
}

void KernelMatrix::add_linear_products(std::span<const Row> sources,
                                       std::span<const double> weights,
                                       std::span<const Row> targets, std::span<double> out,
                                       Workspace& workspace) const {
  const Coordinates& coordinates = space_->coordinates();
  const std::size_t threads = workspace.threads_for(8 * static_cast<double>(out.size()) * cost());
  std::vector<LoadedRows<double>> loaded(threads);
  LinearWeights sum(coordinates);
  for (std::size_t block = 0; block * block_rows < sources.size(); ++block) {
    coordinates.load(x_, block_of(sources, block), loaded[0]);
    for (std::size_t i = 0; i < loaded[0].count; ++i) {
      sum.add(loaded[0], i, weights[block * block_rows + i]);
    }
  }
  compute::parallel_for(compute::divide_up(targets.size(), block_rows), threads,
                        [&](std::size_t block, std::size_t member) {
                          coordinates.load(x_, block_of(targets, block), loaded[member]);
                          sum.add_products(loaded[member], &out[block * block_rows], 1);
                        });
}

template <class T>
void KernelMatrix::add_products(std::span<const Row> all_sources,
                                std::span<const double> all_weights, std::span<const Row> targets,
                                std::span<double> out, Workspace& workspace) const {
  const Terms terms = collect_terms(all_sources, all_weights);
  const std::span<const Row> sources = terms.rows;
  const std::span<const double> weights = terms.weights;
  if (sources.empty()) return;
  if (!space_) {
    std::vector<double> row(targets.size());
    for (std::size_t j = 0; j < sources.size(); ++j) {
      gather(*x_.dense(), sources[j], targets, row.data());
      for (std::size_t i = 0; i < row.size(); ++i) out[i] += weights[j] * row[i];
      workspace.monitor.poll();
    }
    return;
  }
  if (space_->kernel().type == KernelType::linear) {
    return add_linear_products(sources, weights, targets, out, workspace);
  }

  struct Scratch {
    KernelRows<T> rows;
    compute::AlignedVector<T> values;
  };
  std::vector<Scratch> scratch(workspace.threads);
  const auto add_dots = compute::kernel_steps<T>().add_dots;
  KernelPoints<T>& points = workspace.points<T>();
  // Packed sources stay within the last-level cache, and within the memory allowed.
  const double packed_bytes = std::min(8e6, workspace.cache_bytes / 8);
  const auto fitting = static_cast<std::size_t>(packed_bytes) / (sizeof(T) * (depth() + 1));
  const std::size_t batch = std::clamp<std::size_t>(fitting / 64 * 64, 64, 4096);

  for (std::size_t index = 0; index * batch < sources.size(); ++index) {
    space_->pack(x_, block_of(sources, index, batch), points);
    std::vector<T> factors(points.count + compute::padded<T>(1));
    std::ranges::copy(block_of(weights, index, batch), factors.begin());
    const double work = static_cast<double>(targets.size() * points.count) * cost();
    compute::parallel_for(compute::divide_up(targets.size(), block_rows),
                          workspace.threads_for(work), [&](std::size_t block, std::size_t member) {
                            auto& [rows, values] = scratch[member];
                            space_->load(x_, block_of(targets, block), rows);
                            space_->for_each_chunk(
                                rows, points, values, [&](std::size_t first, BlockOf<T> chunk) {
                                  add_dots(chunk, &factors[first], &out[block * block_rows], 1);
                                });
                            workspace.monitor.poll();
                          });
  }
}

using Rows = std::span<const Row>;
template double KernelMatrix::rounding<float>(std::optional<Row>) const;
template double KernelMatrix::rounding<double>(std::optional<Row>) const;
template RowFiller<float> KernelMatrix::filler(Rows, Workspace&) const;
template RowFiller<double> KernelMatrix::filler(Rows, Workspace&) const;
template void KernelMatrix::add_products<float>(Rows, std::span<const double>, Rows,
                                                std::span<double>, Workspace&) const;
template void KernelMatrix::add_products<double>(Rows, std::span<const double>, Rows,
                                                 std::span<double>, Workspace&) const;

}  // namespace fitlet::svm
