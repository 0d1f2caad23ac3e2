#include "learners/svm/decisions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "learners/common/pairs.hpp"
#include "linalg/rows.hpp"
#include "linalg/samples.hpp"

namespace fitlet::svm {

using kernel::BlockOf;

namespace {

double entry(const Samples& x, Row row, std::int64_t column) {
  if (x.dense()) return (*x.dense())(row, static_cast<std::size_t>(column));
  const auto [indices, values] = linalg::sparse_row(*x.sparse(), row);
  const auto found = std::ranges::lower_bound(indices, column);
  return found != indices.end() && *found == column ? values[found - indices.begin()] : 0;
}

}  // namespace

// Calls visit(function, row of dual_coef, begin, end) for each run of the support vectors from
// `first` up to `last` that feeds one decision function.
template <class Visit>
void Decisions::for_each_run(std::size_t first, std::size_t last, const Visit& visit) const {
  const std::size_t classes = model_.classes.size();
  if (classes <= 2) {
    if (classes != 1) visit(0, 0, first, last);
    return;
  }
  for (std::size_t own = 0; own < classes; ++own) {
    const std::size_t begin = std::max(first, starts_[own]);
    const std::size_t end = std::min(last, starts_[own + 1]);
    for (std::size_t row = 0; begin < end && row + 1 < classes; ++row) {
      visit(learners::pair_index(own, learners::opponent(own, row), classes), row, begin, end);
    }
  }
}

Decisions::Decisions(const SvmModel& model, int n_jobs)
    : model_(model), starts_{0}, masses_(model.intercept.size()) {
  for (const std::int64_t count : model.n_support) starts_.push_back(starts_.back() + count);
  if (model.kernel.type == KernelType::precomputed) return;
  space_.emplace(model.support_vectors, model.kernel, false, n_jobs);
  if (model.kernel.type == KernelType::linear) collapse_to_weights();
  if (!weights_.empty() || masses_.empty()) return;

  std::vector<double> squares(masses_.size());
  for_each_run(0, model.dual_coef.columns(), [&](auto function, auto row, auto begin, auto end) {
    const auto coefs = model.dual_coef.row(row).subspan(begin, end - begin);
    masses_[function] =
        std::accumulate(coefs.begin(), coefs.end(), masses_[function],
                        [](double sum, double coef) { return sum + std::abs(coef); });
    squares[function] += std::inner_product(coefs.begin(), coefs.end(), coefs.begin(), 0.0);
  });
  // Many errors add up like a random walk, far below their worst case.
  for (std::size_t i = 0; i < masses_.size(); ++i) {
    masses_[i] = std::clamp(16 * std::sqrt(squares[i]), masses_[i] / 16, masses_[i]);
  }
  const auto [least, most] = std::ranges::minmax(masses_);
  const double margin = classifies(model.type) ? 1 : std::abs(model.intercept[0]);
  float_helps_ = float_rounding(space_->mean_norm()) * most < margin / 2 && most < 1e12 &&
                 (least == 0 || least > 1e-12);
}

void Decisions::collapse_to_weights() {
  const Coordinates& coordinates = space_->coordinates();
  const std::size_t vectors = model_.dual_coef.columns();
  const auto size = static_cast<double>(coordinates.depth() + coordinates.rare_columns());
  const double stored = static_cast<double>(vectors) * space_->cost();
  if (static_cast<double>(masses_.size()) * size > std::max(4e6, 2 * stored)) return;

  weights_.assign(masses_.size(), LinearWeights(coordinates));
  LoadedRows<double> loaded;
  for (std::size_t first = 0; first < vectors; first += block_rows) {
    const std::size_t last = std::min(vectors, first + block_rows);
    coordinates.load(model_.support_vectors, row_range(first, last), loaded);
    for_each_run(first, last, [&](auto function, auto row, auto begin, auto end) {
      for (auto i = begin; i < end; ++i) {
        const double coef = model_.dual_coef(row, i);
        if (coef != 0) weights_[function].add(loaded, i - first, coef);
      }
    });
  }
}

double Decisions::cost() const {
  if (!weights_.empty()) return 4 * static_cast<double>(weights_.size() + 2) * space_->cost();
  return static_cast<double>(model_.dual_coef.columns()) *
         ((space_ ? space_->cost() : 16) + static_cast<double>(model_.dual_coef.rows()));
}

template <class T>
void Decisions::prepare(int n_jobs) const {
  if (!weights_.empty()) return;
  auto& result = std::get<Packed<T>>(packed_);
  std::call_once(result.made, [&] {
    constexpr std::size_t width = kernel::panel_width<T>;
    const Matrix& coef = model_.dual_coef;
    if (many_classes()) {
      result.coef.resize(runtime::round_up(coef.rows(), width) * coef.columns());
      for (std::size_t row = 0; row < coef.rows(); ++row) {
        const std::size_t start = row / width * width * coef.columns() + row % width;
        for (std::size_t i = 0; i < coef.columns(); ++i) {
          result.coef[start + i * width] = static_cast<T>(coef(row, i));
        }
      }
    } else {
      result.coef.resize(coef.values().size() + runtime::padded<T>(1));
      std::ranges::copy(coef.values(), result.coef.begin());
    }
    if (!space_) return;
    space_->pack(model_.support_vectors, row_range(0, model_.dual_coef.columns()), result.points,
                 n_jobs);
  });
}

// Multiplies the values of each class's support vectors by a panel of their coefficients at once.
template <class T>
void Decisions::add_across_classes(std::size_t first, BlockOf<T> values, double* out) const {
  constexpr std::size_t width = kernel::panel_width<T>;
  alignas(runtime::line_bytes) std::array<T, block_rows * width> sums;
  std::array<std::size_t, width> functions{};
  const auto dense_sums = kernel::kernel_steps<T>().dense_sums;
  const T* const coef = std::get<Packed<T>>(packed_).coef.data();
  const std::size_t classes = model_.classes.size();
  for (std::size_t own = 0; own < classes; ++own) {
    const std::size_t begin = std::max(first, starts_[own]);
    const std::size_t end = std::min(first + values.columns, starts_[own + 1]);
    for (std::size_t row = 0; begin < end && row + 1 < classes; row += width) {
      const std::size_t count = std::min(width, classes - 1 - row);
      dense_sums(kernel::PairTerm::product,
                 {values.values + (begin - first), values.rows, end - begin, values.stride},
                 coef + row * starts_.back() + begin * width,
                 {sums.data(), values.rows, count, width});
      for (std::size_t i = 0; i < count; ++i) {
        functions[i] = learners::pair_index(own, learners::opponent(own, row + i), classes);
      }
      for (std::size_t r = 0; r < values.rows; ++r) {
        double* const decisions = out + r * learners::pair_count(classes);
        for (std::size_t i = 0; i < count; ++i) decisions[functions[i]] += sums[r * width + i];
      }
    }
  }
}

template <class T>
void Decisions::evaluate(const Samples& x, std::span<const Row> rows,
                         DecisionScratch<T>& scratch) const {
  const std::size_t functions = model_.intercept.size();
  const std::size_t vectors = model_.dual_coef.columns();
  scratch.values.resize(rows.size() * functions);
  double* out = scratch.values.data();
  for (std::size_t r = 0; r < rows.size(); ++r) {
    std::ranges::copy(model_.intercept, out + r * functions);
  }

  if constexpr (std::is_same_v<T, double>) {
    if (!weights_.empty()) {
      if (!space_->coordinates().load<T>(x, rows, scratch.rows)) {
        linalg::require_valid_values(*x.dense(), "X");
      }
      for (std::size_t function = 0; function < functions; ++function) {
        weights_[function].add_products(scratch.rows, out + function, functions);
      }
      return;
    }
  }

  const auto& support = std::get<Packed<T>>(packed_);
  const auto add_dots = kernel::kernel_steps<T>().add_dots;
  const auto add = [&](std::size_t first, BlockOf<T> values) {
    if (many_classes()) return add_across_classes(first, values, out);
    for_each_run(first, first + values.columns, [&](auto function, auto row, auto begin, auto end) {
      add_dots({values.values + (begin - first), values.rows, end - begin, values.stride},
               &support.coef[row * vectors + begin], out + function, functions);
    });
  };
  if (space_) {
    if (!space_->load(x, rows, scratch.rows)) linalg::require_valid_values(*x.dense(), "X");
    return space_->for_each_chunk(scratch.rows, support.points, scratch.kernel_values, add);
  }
  const std::size_t stride = vectors + runtime::padded<T>(1);
  scratch.kernel_values.resize(rows.size() * stride);
  const BlockOf<T> given{scratch.kernel_values.data(), rows.size(), vectors, stride};
  for (std::size_t r = 0; r < rows.size(); ++r) {
    for (std::size_t i = 0; i < vectors; ++i) {
      given.row(r)[i] = static_cast<T>(entry(x, rows[r], model_.support[i]));
    }
  }
  add(0, given);
}

template void Decisions::prepare<float>(int) const;
template void Decisions::prepare<double>(int) const;
template void Decisions::evaluate(const Samples&, std::span<const Row>,
                                  DecisionScratch<float>&) const;
template void Decisions::evaluate(const Samples&, std::span<const Row>,
                                  DecisionScratch<double>&) const;

}  // namespace fitlet::svm
