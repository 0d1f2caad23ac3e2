#include "learners/ridge/centred_rows.hpp"

#include <algorithm>
#include <cmath>

#include "fitlet/embedded/ridge_steps.hpp"
#include "linalg/samples.hpp"
#include "linalg/sparse_layouts.hpp"
#include "linalg/vectors.hpp"
#include "platform/memory.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {

using linalg::Block;
using linalg::PaddedMatrix;
using linalg::Panels;
using linalg::sparse_row;

const SparseView* sparse_enough(const FeatureRows& x) {
  // Above this share of nonzeros, a dense copy and matrix products are the quicker. A lower limit
  // copies rows that are mostly zeros.
  constexpr double densest = 0.15;
  const SparseView* const sparse = x.sparse();
  if (sparse == nullptr) return nullptr;
  const auto cells = static_cast<double>(x.rows() * x.features());
  return static_cast<double>(linalg::entries_of(*sparse)) < densest * cells ? sparse : nullptr;
}

CentredRows::CentredRows(const Batch& batch, bool centre, const runtime::Context& context)
    : sparse_(sparse_enough(batch.x)),
      context_(context),
      mean_high_(batch.x.features() + batch.y.columns()),
      mean_low_(mean_high_.size()),
      targets_(batch.y.columns(), batch.rows()),
      null_direction_(batch.rows()) {
  const std::size_t rows = batch.rows();
  const std::size_t n = batch.x.features();
  for (std::size_t row = 0; row < rows; ++row) {
    roots_.push_back(std::sqrt(batch.weight(row)));
    weight_sum_ += batch.weight(row);
  }
  centre = centre && weight_sum_ > 0.0;

  // Rows are loaded less one of their own, so that a large common offset costs no digits.
  const auto heaviest = static_cast<std::size_t>(std::ranges::max_element(roots_) - roots_.begin());
  const std::vector<double> no_shift(mean_high_.size());
  PaddedMatrix y(rows, batch.y.columns());
  if (centre) batch.load_targets(heaviest, no_shift.data(), {&mean_high_[n], 1, y.columns(), 0});
  batch.load_targets(0, &mean_high_[n], y.block());
  centre_and_scale(y.block(), n, centre);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t o = 0; o < y.columns(); ++o) targets_(o, row) = y(row, o);
  }

  if (sparse_ == nullptr) {
    platform::require_memory(8.0 * static_cast<double>(rows * n), "a centred copy of the rows",
                             "use fewer rows or features");
    dense_ = PaddedMatrix(rows, n);
    if (centre) {
      batch.x.load(heaviest, no_shift.data(), dense_.block().part(0, 0, 1, n));
      std::copy_n(dense_.row(0), n, mean_high_.begin());
    }
    runtime::for_each_share(runtime::divide_up(rows, Panels::height), context,
                            [&](std::size_t first, std::size_t end, std::size_t /*member*/) {
                              const std::size_t top = first * Panels::height;
                              const std::size_t bottom = std::min(rows, end * Panels::height);
                              if (top < bottom)
                                batch.x.load(top, mean_high_.data(),
                                             dense_.block().part(top, 0, bottom - top, n));
                            });
    centre_and_scale(dense_.block(), 0, centre);
  }
  for (std::size_t row = 0; sparse_ != nullptr && centre && row < rows; ++row) {
    sparse_row(*sparse_, row).add_to(mean_high_.data(), batch.weight(row) / weight_sum_);
  }
  for (std::size_t row = 0; row < rows; ++row) {
    const std::span<const double> values = sparse_ != nullptr
                                               ? sparse_row(*sparse_, row).values
                                               : std::span<const double>(dense_.row(row), n);
    magnitudes_.push_back(linalg::dot(values.data(), values.data(), values.size()) *
                          (sparse_ != nullptr ? batch.weight(row) : 1.0));
    if (!centre) continue;
    null_direction_[row] = roots_[row] / std::sqrt(weight_sum_);
    lift_ += magnitudes_.back() / static_cast<double>(rows);
  }
}

void CentredRows::centre_and_scale(const linalg::Block& rows, std::size_t first_mean, bool centre) {
  // A stretch of columns at a time, which stays in cache between the two passes.
  constexpr std::size_t run = 128;
  runtime::parallel_for(
      runtime::divide_up(rows.columns, run), context_,
      [&](std::size_t part, std::size_t /*member*/) {
        const Block stretch =
            rows.part(0, part * run, rows.rows, std::min(run, rows.columns - part * run));
        double mean[run] = {};
        for (std::size_t i = 0; centre && i < rows.rows; ++i) {
          linalg::add_scaled(mean, roots_[i] * roots_[i] / weight_sum_, stretch.row(i),
                             stretch.columns);
        }
        for (std::size_t i = 0; i < rows.rows; ++i) {
          linalg::add_scaled(stretch.row(i), -1.0, mean, stretch.columns);
          if (roots_[i] != 1.0) linalg::scale_vector(stretch.row(i), roots_[i], stretch.columns);
        }
        for (std::size_t j = 0, at = first_mean + part * run; j < stretch.columns; ++j, ++at) {
          embedded::move_mean(mean_high_[at], mean_low_[at], mean[j]);
        }
      });
}

PaddedMatrix CentredRows::sparse_kernel() const {
  const std::size_t rows = roots_.size();
  const linalg::SparseRows columns = linalg::transposed(*sparse_);
  // (x_i - mean)'(x_j - mean) = x_i'x_j - offset_i - offset_j.
  const double half_square =
      0.5 * linalg::dot(mean_high_.data(), mean_high_.data(), sparse_->columns());
  std::vector<double> offsets(rows);
  for (std::size_t i = 0; i < rows; ++i)
    offsets[i] = sparse_row(*sparse_, i).dot(mean_high_.data()) - half_square;

  PaddedMatrix kernel(rows, rows);
  runtime::parallel_for(rows, context_, [&](std::size_t i, std::size_t /*member*/) {
    double* const out = kernel.row(i);
    const linalg::SparseRow row = sparse_row(*sparse_, i);
    for (std::size_t at = 0; at < row.indices.size(); ++at) {
      const linalg::SparseRow column = sparse_row(columns, row.indices[at]);
      const auto end = std::ranges::upper_bound(column.indices, static_cast<std::int32_t>(i));
      column.first(end - column.indices.begin()).add_to(out, row.values[at]);
    }
    for (std::size_t j = 0; j <= i; ++j)
      out[j] = roots_[i] * roots_[j] * (out[j] - offsets[i] - offsets[j]);
  });
  return kernel;
}

PaddedMatrix CentredRows::kernel() const {
  const std::size_t rows = roots_.size();
  // The matrix, and three quarters as much scratch to factor it.
  platform::require_memory(1.75 * sizeof(double) * std::pow(rows, 2), "the dual form of these rows",
                           "use fewer rows, or a larger alpha");
  PaddedMatrix kernel = sparse_ != nullptr ? sparse_kernel() : PaddedMatrix(rows, rows);
  Panels panels;
  // Packing this many features at a time bounds the scratch; fewer would add passes over the
  // result.
  constexpr std::size_t run = 4 * Panels::run;
  for (std::size_t first = 0; first < dense_.columns(); first += run) {
    panels.assign({dense_.row(0) + first, rows, std::min(run, dense_.columns() - first),
                   static_cast<std::ptrdiff_t>(dense_.stride()), 1},
                  linalg::Shape::full, context_);
    linalg::add_product(kernel.block(), panels, panels,
                        {.result = linalg::Shape::lower, .context = context_});
  }
  const double largest = std::ranges::max(magnitudes_);
  for (std::size_t i = 0; i < rows; ++i) {
    // A row of weight 0 has no say in the others, whatever stands on its diagonal.
    if (roots_[i] == 0.0) kernel(i, i) = largest;
    linalg::add_scaled(kernel.row(i), lift_ * null_direction_[i], null_direction_.data(), i + 1);
  }
  return kernel;
}

void CentredRows::add_combination(const PaddedMatrix& a, PaddedMatrix& w) const {
  if (sparse_ == nullptr && w.rows() >= Panels::rows_worth_packing) {
    return linalg::add_product(w.block(), Panels(a.view(), linalg::Shape::full, context_),
                               Panels(dense_.transposed(), linalg::Shape::full, context_),
                               {.context = context_});
  }
  if (sparse_ == nullptr) {
    // A stretch of every output's weights stays in cache while the rows pass.
    constexpr std::size_t run = 512;
    runtime::parallel_for(runtime::divide_up(w.columns(), run), context_,
                          [&](std::size_t part, std::size_t /*member*/) {
                            const std::size_t first = part * run;
                            for (std::size_t i = 0; i < roots_.size(); ++i) {
                              for (std::size_t o = 0; o < w.rows(); ++o) {
                                linalg::add_scaled(w.row(o) + first, a(o, i), dense_.row(i) + first,
                                                   std::min(run, w.columns() - first));
                              }
                            }
                          });
    return;
  }
  const std::size_t rows = roots_.size();
  partial_sums_.resize(context_.threads() - 1, std::vector<double>(w.columns()));
  for (std::size_t o = 0; o < w.rows(); ++o) {
    runtime::for_each_share(
        rows, context_, [&](std::size_t first, std::size_t end, std::size_t member) {
          if (member > 0) std::ranges::fill(partial_sums_[member - 1], 0.0);
          double* const sum = member == 0 ? w.row(o) : partial_sums_[member - 1].data();
          for (std::size_t i = first; i < end; ++i) {
            sparse_row(*sparse_, i).add_to(sum, roots_[i] * a(o, i));
          }
        });
    for (const auto& sum : partial_sums_) linalg::add_scaled(w.row(o), 1.0, sum.data(), sum.size());
    linalg::add_scaled(w.row(o), -linalg::dot(a.row(o), roots_.data(), rows), mean_high_.data(),
                       w.columns());
  }
}

void CentredRows::subtract_fitted(const PaddedMatrix& w, PaddedMatrix& r) const {
  const std::size_t rows = roots_.size();
  for (std::size_t o = 0; o < w.rows(); ++o) {
    const double at_mean = linalg::dot(w.row(o), mean_high_.data(), w.columns());
    runtime::for_each_share(
        rows, context_, [&](std::size_t first, std::size_t end, std::size_t /*member*/) {
          for (std::size_t i = first; i < end; ++i) {
            r(o, i) -= sparse_ != nullptr
                           ? roots_[i] * (sparse_row(*sparse_, i).dot(w.row(o)) - at_mean)
                           : linalg::dot(dense_.row(i), w.row(o), w.columns());
          }
        });
  }
}

}  // namespace fitlet::ridge
