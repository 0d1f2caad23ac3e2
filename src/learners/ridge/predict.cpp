#include "learners/ridge/predict.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernel/kernel_blocks.hpp"
#include "learners/ridge/posterior.hpp"
#include "linalg/linear_outputs.hpp"
#include "linalg/samples.hpp"
#include "linalg/sparse_products.hpp"
#include "linalg/vectors.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {
namespace {

using linalg::Block;

// Costs, in multiply-adds of a large matrix product. They only size the team of threads: if too
// high, small calls wake threads for nothing, and if too low, middling ones leave cores idle.
constexpr double sparse_entry_cost = 24.0;
/// A row costs as much as this many more features, and reading a feature as this many outputs.
constexpr std::size_t row_cost = 4;
constexpr std::size_t read_cost = 8;
constexpr std::size_t deviation_cost = 200;

/// From these sizes a matrix product repays packing the weights; below them, reading the rows in
/// place is the quicker.
constexpr std::size_t least_outputs_for_product = 20;
constexpr std::size_t least_rows_for_product = 64;

/// Runs are multiples of this many rows, which every target's product kernel divides.
constexpr std::size_t product_rows = 48;

void predict_sparse(const Estimate& estimate, const SparseView& x, const Block& y) {
  const std::size_t n = estimate.features();
  const auto entries = static_cast<std::size_t>(x.row_starts.back() - x.row_starts.front());
  const runtime::Context context =
      runtime::Context(estimate.options.n_jobs)
          .for_work(sparse_entry_cost * static_cast<double>(entries * y.columns));
  const std::vector<double> offsets = intercept(estimate);
  // Laying several outputs' weights side by side pays if each is read more than once.
  const std::size_t lanes = y.columns > 2 && entries > 2 * n ? linalg::sparse_lanes : 1;
  runtime::AlignedVector<double> side_by_side(lanes > 1 ? n * lanes : 0);
  for (std::size_t first = 0; first < y.columns; first += lanes) {
    const std::size_t count = std::min(lanes, y.columns - first);
    for (std::size_t k = 0; lanes > 1 && k < count; ++k) {
      for (std::size_t j = 0; j < n; ++j)
        side_by_side[j * lanes + k] = estimate.weights(first + k)[j];
    }
    const double* const weights = lanes > 1 ? side_by_side.data() : estimate.weights(first);
    runtime::for_each_share(y.rows, context, [&](std::size_t begin, std::size_t end, std::size_t) {
      linalg::sparse_outputs(linalg::slice_rows(x, begin, end), weights, lanes, &offsets[first],
                             y.part(begin, first, end - begin, count));
    });
  }
}

/// A few outputs are bound by reading the rows, so those are read in place.
void predict_few(const FeatureRows& x, const linalg::LinearMap& map,
                 const runtime::Context& context, const Block& y) {
  runtime::for_each_share(y.rows, context, [&](std::size_t begin, std::size_t end, std::size_t) {
    const MatrixView rows = x.dense()->slice_rows(begin, end - begin);
    if (!linalg::linear_outputs(rows, map, y.part(begin, 0, end - begin, y.columns)))
      x.require_valid();
  });
}

/// Many outputs are a matrix product.
void predict_many(const Estimate& estimate, const FeatureRows& x, const double* offsets,
                  const runtime::Context& context, const Block& y) {
  constexpr std::size_t width = kernel::panel_width<double>;
  // The sums for this many outputs stay in the first-level cache.
  constexpr std::size_t most_columns = 8 * width;
  const std::size_t n = estimate.features();
  runtime::AlignedVector<double> panels(runtime::round_up(y.columns, width) * n);
  for (std::size_t o = 0; o < y.columns; ++o) {
    double* const column = &panels[o / width * width * n + o % width];
    for (std::size_t j = 0; j < n; ++j) column[j * width] = estimate.weights(o)[j];
  }
  const std::size_t run =
      std::max<std::size_t>(product_rows, x.run() / product_rows * product_rows);
  std::vector<PaddedMatrix> fitted(context.threads(),
                                   PaddedMatrix(run, std::min(most_columns, panels.size() / n)));
  visit_centred_rows(estimate, x, run, context,
                     [&](std::size_t first, const Block& rows, std::size_t member) {
                       PaddedMatrix& sums = fitted[member];
                       for (std::size_t left = 0; left < y.columns; left += most_columns) {
                         const std::size_t count = std::min(most_columns, y.columns - left);
                         kernel::kernel_steps<double>().dense_sums(
                             kernel::PairTerm::product, {rows.data, rows.rows, n, rows.stride},
                             &panels[left * n], {sums.row(0), rows.rows, count, sums.stride()});
                         for (std::size_t i = 0; i < rows.rows; ++i)
                           std::transform(sums.row(i), sums.row(i) + count, offsets + left,
                                          y.row(first + i) + left, std::plus<>());
                       }
                     });
}

}  // namespace

std::vector<double> intercept(const Estimate& estimate) {
  std::vector<double> offsets;
  for (std::size_t o = 0; o < estimate.outputs(); ++o) {
    // The terms may nearly cancel.
    long double sum = estimate.arrays.outputs[o].mean_high;
    sum += estimate.arrays.outputs[o].mean_low;
    for (std::size_t j = 0; j < estimate.features(); ++j) {
      const long double high = estimate.arrays.mean_high[j];
      sum -= estimate.weights(o)[j] * (high + estimate.arrays.mean_low[j]);
    }
    offsets.push_back(static_cast<double>(sum));
  }
  return offsets;
}

double fit_at_mean_high(const Estimate& estimate, std::size_t output) {
  const OutputState& state = estimate.arrays.outputs[output];
  return state.mean_low -
         linalg::dot(estimate.weights(output), estimate.arrays.mean_low.data(),
                     estimate.features()) +
         state.mean_high;
}

void visit_centred_rows(
    const Estimate& estimate, const FeatureRows& x, std::size_t run,
    const runtime::Context& context,
    const std::function<void(std::size_t, const linalg::Block&, std::size_t)>& visit) {
  runtime::for_each_share(
      x.rows(), context, [&](std::size_t begin, std::size_t end, std::size_t member) {
        PaddedMatrix buffer(std::min(run, end - begin), estimate.features());
        for (std::size_t first = begin; first < end; first += run) {
          const linalg::Block rows =
              buffer.block().part(0, 0, std::min(run, end - first), estimate.features());
          context.poll();
          x.load(first, estimate.arrays.mean_high.data(), rows);
          visit(first, rows, member);
        }
      });
}

Matrix predict(const Estimate& estimate, const FeatureRows& x) {
  const std::size_t n = estimate.features();
  const std::size_t l = estimate.outputs();
  Matrix result = Matrix::unset(x.rows(), l);
  const Block y{result.values().data(), x.rows(), l, l};
  if (x.rows() == 0) return result;
  if (x.sparse() != nullptr) {
    predict_sparse(estimate, *x.sparse(), y);
    return result;
  }
  std::vector<double> offsets(l);
  for (std::size_t o = 0; o < l; ++o) offsets[o] = fit_at_mean_high(estimate, o);
  const runtime::Context context =
      runtime::Context(estimate.options.n_jobs)
          .for_work(static_cast<double>(x.rows() * (n + row_cost) * (l + read_cost)));
  linalg::LinearMap map{estimate.arrays.weights.data(), estimate.arrays.mean_high.data(),
                        offsets.data()};
  if (l >= least_outputs_for_product && x.rows() >= least_rows_for_product) {
    predict_many(estimate, x, offsets.data(), context, y);
  } else if (l > 0 && x.dense() != nullptr && linalg::reads_in_place(*x.dense())) {
    predict_few(x, map, context, y);
  } else {
    const runtime::AlignedVector<double> no_shift(estimate.arrays.width);
    map.shift = no_shift.data();
    visit_centred_rows(estimate, x, x.run(), context,
                       [&](std::size_t first, const Block& rows, std::size_t) {
                         linalg::linear_outputs(rows.view(), map, y.part(first, 0, rows.rows, l));
                       });
  }
  return result;
}

std::vector<double> noise_std(const Estimate& estimate) {
  return PackedPosterior(estimate).noise_std();
}

std::vector<double> leverage(const Estimate& estimate, const FeatureRows& x) {
  constexpr std::size_t run = 2 * product_rows;
  const std::size_t n = estimate.features();
  const PaddedMatrix inverse_root = estimate.inverse_root();
  const double of_intercept = estimate.options.fit_intercept ? 1.0 / estimate.weight_sum : 0.0;
  const linalg::Panels root(inverse_root.view(), linalg::Shape::lower);

  std::vector<double> leverages(x.rows());
  const runtime::Context context =
      runtime::Context(estimate.options.n_jobs)
          .for_work(static_cast<double>(x.rows() * (n * n + deviation_cost)));
  std::vector<linalg::Panels> panels(context.threads());
  visit_centred_rows(estimate, x, run, context,
                     [&](std::size_t first, const linalg::Block& rows, std::size_t member) {
                       panels[member].assign(rows.view());
                       linalg::add_product(rows, panels[member], root, {.accumulate = false});
                       for (std::size_t i = 0; i < rows.rows; ++i)
                         leverages[first + i] =
                             of_intercept + linalg::dot(rows.row(i), rows.row(i), n);
                     });
  return leverages;
}

// The variance of a new target is noise^2 (1 + q leverage); see docs/ridge.md.
Matrix predict_std(const Estimate& estimate, const FeatureRows& x) {
  const std::vector<double> leverages = leverage(estimate, x);
  const PackedPosterior packed(estimate);
  const std::vector<double> noise = packed.noise_std();
  const double ratio = noise.empty() ? 0.0 : packed.of(0).variance_ratio();
  Matrix deviations = Matrix::unset(x.rows(), noise.size());
  for (std::size_t row = 0; row < x.rows(); ++row) {
    for (std::size_t o = 0; o < noise.size(); ++o)
      deviations(row, o) = noise[o] * std::sqrt(1.0 + ratio * leverages[row]);
  }
  return deviations;
}

}  // namespace fitlet::ridge
