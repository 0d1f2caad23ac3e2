#include "learners/svm/kernel_matrix.hpp"

#include <fmt/format.h>

#include <cmath>

#include "fitlet/error.hpp"
#include "learners/svm/linear_weights.hpp"
#include "learners/svm/smo_passes.hpp"
#include "linalg/rows.hpp"
#include "runtime/threads.hpp"

namespace fitlet::svm {
namespace {

using kernel::BlockOf;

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

template <class T>
struct Scratch {
  KernelRows<T> rows;
  runtime::AlignedVector<T> values;
};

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

KernelMatrix::KernelMatrix(const Samples& x, const Kernel& kernel, bool centre_linear, int n_jobs)
    : x_(x) {
  if (kernel.type == KernelType::precomputed) {
    linalg::require_valid_values(*x.dense(), "X", n_jobs);
    for (Row row = 0; row < x.rows(); ++row) {
      largest_value_ = std::max(largest_value_, std::abs(diagonal(row)));
    }
    return;
  }
  largest_value_ = space_.emplace(x, kernel, centre_linear, n_jobs).largest_value();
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
  space_->pack(x_, rows, workspace.points<T>(), workspace.n_jobs());
  return [this, rows, &workspace, loaded = std::vector<KernelRows<T>>(workspace.threads),
          wanted = std::vector<Row>()](std::span<const Row> variables, BlockOf<T> out) mutable {
    wanted.clear();
    for (const Row variable : variables) wanted.push_back(rows[variable]);
    const double work = static_cast<double>(out.rows * out.columns) * cost();
    const std::size_t threads = workspace.threads_for(work);
    // Threads share out the points, which then stay in their own caches; but lists cannot be split.
    const bool by_rows = space_->chunk<T>(out.columns) >= out.columns;
    const std::size_t share = by_rows ? runtime::round_up(runtime::divide_up(out.rows, threads), 6)
                                      : runtime::round_up(runtime::divide_up(out.columns, threads),
                                                          kernel::panel_width<T>);
    const std::size_t members = runtime::divide_up(by_rows ? out.rows : out.columns, share);
    runtime::run_team(members, [&](std::size_t member) {
      const std::span<const Row> all(wanted);
      space_->load(x_, by_rows ? block_of(all, member, share) : all, loaded[member]);
      const std::size_t first = by_rows ? 0 : member * share;
      space_->evaluate(loaded[member], workspace.points<T>(), first,
                       {out.row(by_rows ? member * share : 0) + first, loaded[member].count,
                        by_rows ? out.columns : std::min(share, out.columns - first), out.stride});
    });
    if (work > 1e6) workspace.monitor.poll();
  };
}

bool KernelMatrix::mirroring_pays() const {
  return space_ && cost() >= 200 && space_->coordinates().rare_columns() == 0;
}

template <class T>
void KernelMatrix::fill_square(std::span<const Row> rows, BlockOf<T> out,
                               Workspace& workspace) const {
  space_->pack(x_, rows, workspace.points<T>(), workspace.n_jobs());
  const std::size_t blocks = runtime::divide_up(rows.size(), block_rows);
  std::vector<KernelRows<T>> loaded(workspace.threads);
  runtime::parallel_for(blocks, loaded.size(), [&](std::size_t index, std::size_t member) {
    const std::size_t block = blocks - 1 - index;
    space_->load(x_, block_of(rows, block), loaded[member]);
    const std::size_t first = block * block_rows;
    const std::size_t count = loaded[member].count;
    space_->evaluate(loaded[member], workspace.points<T>(), 0,
                     {out.row(first), count, first + count, out.stride});
    workspace.monitor.poll();
  });
  constexpr std::size_t group = runtime::padded<T>(1);
  runtime::parallel_for(blocks, loaded.size(), [&](std::size_t block, std::size_t /*member*/) {
    const std::size_t first = block * block_rows;
    std::size_t below = first + block_rows;
    for (; below + group <= rows.size(); below += group) {
      kernel::kernel_steps<T>().transpose({out.row(below) + first, group, block_rows, out.stride},
                                          out.row(first) + below, out.stride);
    }
    for (; below < rows.size(); ++below) {
      for (std::size_t i = first; i < first + block_rows; ++i)
        out.row(i)[below] = out.row(below)[i];
    }
  });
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
  runtime::parallel_for(runtime::divide_up(targets.size(), block_rows), threads,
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

  // Packing takes longer than reading, so the side that is much smaller gets it.
  if (targets.size() <= 256 && 2 * targets.size() < sources.size()) {
    return add_by_packed_targets<T>(sources, weights, targets, out, workspace);
  }
  add_by_packed_sources<T>(sources, weights, targets, out, workspace);
}

template <class T>
void KernelMatrix::add_by_packed_targets(std::span<const Row> sources,
                                         std::span<const double> weights,
                                         std::span<const Row> targets, std::span<double> out,
                                         Workspace& workspace) const {
  const auto add_scaled = smo_passes<T>().add_scaled;
  space_->pack(x_, targets, workspace.points<T>(), workspace.n_jobs());
  const std::size_t threads =
      workspace.threads_for(static_cast<double>(targets.size() * sources.size()) * cost());
  Matrix sums(threads, runtime::padded(targets.size()) + runtime::padded(1));
  runtime::run_team(threads, [&](std::size_t member) {
    Scratch<T> scratch;
    for (std::size_t block = member; block * block_rows < sources.size(); block += threads) {
      space_->load(x_, block_of(sources, block), scratch.rows);
      space_->for_each_chunk(scratch.rows, workspace.points<T>(), scratch.values,
                             [&](std::size_t first, BlockOf<T> chunk) {
                               for (std::size_t r = 0; r < chunk.rows; ++r) {
                                 add_scaled(&sums(member, first), weights[block * block_rows + r],
                                            chunk.row(r), chunk.columns);
                               }
                             });
      workspace.monitor.poll();
    }
  });
  for (std::size_t member = 0; member < threads; ++member) {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] += sums(member, i);
  }
}

template <class T>
void KernelMatrix::add_by_packed_sources(std::span<const Row> sources,
                                         std::span<const double> weights,
                                         std::span<const Row> targets, std::span<double> out,
                                         Workspace& workspace) const {
  std::vector<Scratch<T>> scratch(workspace.threads);
  const auto add_dots = kernel::kernel_steps<T>().add_dots;
  KernelPoints<T>& points = workspace.points<T>();
  // Packed sources stay within the last-level cache, and within the memory allowed.
  const double packed_bytes = std::min(8e6, workspace.cache_bytes / 8);
  const auto fitting = static_cast<std::size_t>(packed_bytes) / (sizeof(T) * (depth() + 1));
  const std::size_t batch = std::clamp<std::size_t>(fitting / 64 * 64, 64, 4096);

  for (std::size_t index = 0; index * batch < sources.size(); ++index) {
    space_->pack(x_, block_of(sources, index, batch), points, workspace.n_jobs());
    std::vector<T> factors(points.count + runtime::padded<T>(1));
    std::ranges::copy(block_of(weights, index, batch), factors.begin());
    const double work = static_cast<double>(targets.size() * points.count) * cost();
    runtime::parallel_for(runtime::divide_up(targets.size(), block_rows),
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
template void KernelMatrix::fill_square(Rows, BlockOf<float>, Workspace&) const;
template void KernelMatrix::fill_square(Rows, BlockOf<double>, Workspace&) const;
template void KernelMatrix::add_products<float>(Rows, std::span<const double>, Rows,
                                                std::span<double>, Workspace&) const;
template void KernelMatrix::add_products<double>(Rows, std::span<const double>, Rows,
                                                 std::span<double>, Workspace&) const;

}  // namespace fitlet::svm
