#include "learners/svm/linear_coef.hpp"

#include <algorithm>
#include <numeric>

#include "fitlet/error.hpp"
#include "kernel/linear_weights.hpp"
#include "learners/common/pairs.hpp"
#include "platform/memory.hpp"

namespace fitlet::svm {
namespace {

// Calls take(weights) for each decision function in turn, so that only one is in memory.
template <class Take>
void for_each_function(const SvmModel& model, const kernel::Coordinates& coordinates,
                       const Take& take) {
  kernel::LoadedRows<double> loaded;
  const auto add = [&](kernel::LinearWeights& sum, std::size_t coef_row, std::size_t first,
                       std::size_t last) {
    for (; first < last; first += kernel::block_rows) {
      coordinates.load(model.support_vectors,
                       linalg::row_range(first, std::min(last, first + kernel::block_rows)),
                       loaded);
      for (std::size_t i = 0; i < loaded.count; ++i) {
        sum.add(loaded, i, model.dual_coef(coef_row, first + i));
      }
    }
  };
  if (model.classes.empty()) {
    kernel::LinearWeights sum(coordinates);
    add(sum, 0, 0, model.dual_coef.columns());
    return take(sum);
  }
  std::vector<std::size_t> starts{0};
  for (const std::int64_t count : model.n_support) starts.push_back(starts.back() + count);
  for (std::size_t first = 0; first < model.classes.size(); ++first) {
    for (std::size_t second = first + 1; second < model.classes.size(); ++second) {
      kernel::LinearWeights sum(coordinates);
      add(sum, learners::coef_row(first, second), starts[first], starts[first + 1]);
      add(sum, learners::coef_row(second, first), starts[second], starts[second + 1]);
      take(sum);
    }
  }
}

}  // namespace

SampleMatrix linear_coef(const SvmModel& model) {
  if (model.kernel.type != KernelType::linear) {
    throw InvalidInput("only a model with the linear kernel has a weight for each feature");
  }
  const kernel::Coordinates coordinates(model.support_vectors, false, false);
  if (std::holds_alternative<Matrix>(model.support_vectors)) {
    platform::require_memory(
        static_cast<double>(sizeof(double) * model.intercept.size() * model.features),
        "the weights of every pair of classes", "use fewer classes");
    Matrix dense(model.intercept.size(), model.features);
    std::size_t function = 0;
    for_each_function(model, coordinates, [&](const kernel::LinearWeights& weights) {
      for (std::size_t j = 0; j < model.features; ++j) dense(function, j) = weights[j];
      ++function;
    });
    return dense;
  }

  const std::vector<std::int32_t> columns = coordinates.columns_by_slot();
  std::vector<linalg::RowIndex> slots = linalg::row_range(0, columns.size());
  std::ranges::sort(slots, {}, [&](linalg::RowIndex slot) { return columns[slot]; });
  SparseMatrix sparse;
  sparse.column_count = model.features;
  for_each_function(model, coordinates, [&](const kernel::LinearWeights& weights) {
    for (const linalg::RowIndex slot : slots) {
      if (weights[slot] == 0) continue;
      sparse.indices.push_back(columns[slot]);
      sparse.values.push_back(weights[slot]);
    }
    sparse.row_starts.push_back(std::ssize(sparse.values));
  });
  return sparse;
}

}  // namespace fitlet::svm
