#include "kernel/extended_products.hpp"

#include <cmath>

#include "linalg/samples.hpp"

namespace fitlet::kernel {
namespace {

struct Entry {
  std::size_t column;
  long double value;
};
// A row's stored values, by increasing column.
using Entries = std::vector<Entry>;

void read_entries(const Samples& x, std::size_t row, Entries& out) {
  out.clear();
  if (x.dense()) {
    for (std::size_t column = 0; column < x.columns(); ++column) {
      out.push_back({column, (*x.dense())(row, column)});
    }
    return;
  }
  const auto [indices, values] = linalg::sparse_row(*x.sparse(), row);
  for (std::size_t at = 0; at < indices.size(); ++at) {
    out.push_back({static_cast<std::size_t>(indices[at]), values[at]});
  }
}

// Calls visit(column, a's value, b's value) for each column that either row stores.
template <class Visit>
void for_each_column(const Entries& a, const Entries& b, const Visit& visit) {
  auto left = a.begin();
  auto right = b.begin();
  while (left != a.end() || right != b.end()) {
    const bool in_a = right == b.end() || (left != a.end() && left->column <= right->column);
    const bool in_b = left == a.end() || (right != b.end() && right->column <= left->column);
    visit(in_a ? left->column : right->column, in_a ? left->value : 0, in_b ? right->value : 0);
    if (in_a) ++left;
    if (in_b) ++right;
  }
}

Entries difference(const Entries& a, const Entries& b) {
  Entries result;
  for_each_column(a, b, [&](std::size_t column, long double left, long double right) {
    result.push_back({column, left - right});
  });
  return result;
}

long double value_of(const Kernel& kernel, const Entries& a, const Entries& b) {
  long double sum = 0;
  for_each_column(a, b, [&](std::size_t /*column*/, long double left, long double right) {
    sum += kernel.type == KernelType::rbf         ? (left - right) * (left - right)
           : kernel.type == KernelType::laplacian ? std::abs(left - right)
                                                  : left * right;
  });
  if (kernel.type == KernelType::linear) return sum;
  if (depends_on_distance(kernel.type)) return std::exp(-kernel.gamma * sum);
  const long double inner = kernel.gamma * sum + kernel.coef0;
  return kernel.type == KernelType::poly ? std::pow(inner, kernel.degree) : std::tanh(inner);
}

}  // namespace

std::vector<long double> extended_products(const Samples& x, const KernelSpace& space,
                                           std::span<const RowIndex> sources,
                                           std::span<const double> weights,
                                           std::span<const RowIndex> targets,
                                           const runtime::Context& context) {
  Entries centre;
  if (space.kernel().type == KernelType::linear) {
    read_entries(space.coordinates().centre(x.columns()), 0, centre);
  }
  std::vector<long double> sums(targets.size());
  Entries row;
  std::vector<Entries> block;
  for (std::size_t index = 0; index * block_rows < targets.size(); ++index) {
    block.clear();
    for (const RowIndex target : block_of(targets, index)) {
      read_entries(x, target, row);
      block.push_back(difference(row, centre));
    }
    for (std::size_t j = 0; j < sources.size(); ++j) {
      read_entries(x, sources[j], row);
      for (std::size_t i = 0; i < block.size(); ++i) {
        sums[index * block_rows + i] += weights[j] * value_of(space.kernel(), row, block[i]);
      }
      context.poll();
    }
  }
  return sums;
}

}  // namespace fitlet::kernel
