#include "learners/linear/design.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "learners/linear/row_kernels.hpp"
#include "linalg/rows.hpp"
#include "linalg/samples.hpp"
#include "linalg/vectors.hpp"
#include "runtime/threads.hpp"

namespace fitlet::linear {
namespace {

/// A pass over a dense value, in vectors, beside one over a sparse entry; and what each row costs
/// whatever its length.
constexpr double dense_entry_cost = 0.3;
constexpr double sparse_row_cost = 10;
constexpr double dense_row_cost = 4;

/// Sparse rows are copied to dense ones if at least this share of their values is stored and the
/// copy has at most this many. Emptier rows are quicker as they are, and a larger copy would show
/// in the program's memory.
constexpr double least_density_to_fill = 0.3;
constexpr std::size_t most_values_to_fill = std::size_t{1} << 22;

/// Dense rows are copied to sparse ones if they are this wide, at most this share of their values
/// is not 0, and the copy has at most so many. Narrower or fuller rows are quicker as they are.
constexpr std::size_t least_features_to_thin = 256;
constexpr double most_density_to_thin = 0.25;
constexpr std::size_t most_entries_to_thin = std::size_t{5} << 19;
/// The rows that the density is estimated from.
constexpr std::size_t rows_for_density = 16;

/// The multiply-adds of a matrix product that take as long as one unit of cost.
constexpr double multiply_adds_per_cost = 16;

/// A run of rows costs about this much, which is well under a millisecond.
constexpr double cost_per_run = 1e6;

/// Returns false, soon, if a sparse copy of `x` would not pay or would be too large.
bool copy_entries(const MatrixView& x, SparseMatrix& copy, const runtime::Context& context) {
  if (x.columns() < least_features_to_thin) return false;
  const auto append = [&](std::size_t row, std::size_t count) {
    copy.indices.resize(count + x.columns());
    copy.values.resize(count + x.columns());
    x.visit_row(row, [&](const auto* value) {
      for (std::size_t j = 0; j < x.columns(); ++j, value += x.column_stride()) {
        copy.indices[count] = static_cast<std::int32_t>(j);
        copy.values[count] = *value;
        count += *value != 0 ? 1U : 0U;
      }
    });
    return count;
  };
  double sampled = 0;
  for (std::size_t k = 0; k < rows_for_density; ++k) {
    sampled += static_cast<double>(append(k * x.rows() / rows_for_density, 0));
  }
  const double expected = sampled / rows_for_density * static_cast<double>(x.rows());
  const double most = std::min(static_cast<double>(most_entries_to_thin),
                               most_density_to_thin * static_cast<double>(x.rows() * x.columns()));
  if (expected > most) return false;
  copy.indices.reserve(static_cast<std::size_t>(most) + 2 * x.columns());
  copy.values.reserve(copy.indices.capacity());
  std::size_t count = 0;
  for (std::size_t row = 0; row < x.rows(); ++row) {
    context.poll();
    count = append(row, count);
    if (static_cast<double>(count) > most) return false;
    copy.row_starts.push_back(static_cast<std::int64_t>(count));
  }
  copy.column_count = x.columns();
  return true;
}

}  // namespace

Design::Design(const Samples& x, double constant, const runtime::Context& context)
    : rows_(x.rows()),
      features_(x.columns()),
      constant_(constant),
      row_entries_(static_cast<double>(features_)) {
  const std::size_t values = rows_ * features_;
  const auto stride = static_cast<std::ptrdiff_t>(features_);
  const MatrixView* const dense = x.dense();
  if (dense == nullptr) {
    const SparseView& given = *x.sparse();
    const auto entries = static_cast<double>(given.row_starts.back() - given.row_starts.front());
    if (values > most_values_to_fill ||
        entries < least_density_to_fill * static_cast<double>(values)) {
      row_entries_ = entries / static_cast<double>(rows_);
      storage_ = given;
      return;
    }
  } else if (SparseMatrix copy; copy_entries(*dense, copy, context)) {
    entries_ = std::move(copy);
    row_entries_ = static_cast<double>(entries_.row_starts.back()) / static_cast<double>(rows_);
    storage_ = SparseView(entries_);
    return;
  } else if (dense->type() != ElementType::uint8 && dense->column_stride() == 1) {
    dense->visit_row(0, [&]<class T>(const T* start) {
      if constexpr (std::floating_point<T>) storage_ = DenseRows<T>{start, dense->row_stride()};
    });
    return;
  }

  const bool narrow = dense != nullptr && dense->type() != ElementType::float64;
  if (narrow) {
    floats_.resize(values);
    storage_ = DenseRows<float>{floats_.data(), stride};
  } else {
    doubles_.resize(values);
    storage_ = DenseRows<double>{doubles_.data(), stride};
  }
  const Vector no_shift = zeros();
  const std::size_t run = std::min(run_length(), runtime::divide_up(rows_, context.threads()));
  const auto copy = [&](std::size_t index, std::size_t /*member*/) {
    const std::size_t first = index * run;
    const std::size_t count = std::min(run, rows_ - first);
    if (narrow) {
      linalg::load_rows(dense->slice_rows(first, count), no_shift.data(),
                        &floats_[first * features_], features_);
    } else {
      linalg::load_samples(x, first, no_shift.data(),
                           {&doubles_[first * features_], count, features_, features_});
    }
  };
  runtime::parallel_for(runtime::divide_up(rows_, run),
                        team_for(static_cast<double>(values), context), copy);
}

Design::Design(const Design& x, RowList rows)
    : rows_(rows.size()),
      features_(x.features_),
      constant_(x.constant_),
      row_entries_(static_cast<double>(features_)) {
  const std::size_t stride = runtime::padded(columns());
  floats_.assign(rows_ * stride, 0.0F);
  for (std::size_t k = 0; k < rows_; ++k) {
    float* const row = &floats_[k * stride];
    x.for_each_entry(rows[k],
                     [&](std::size_t j, double value) { row[j] = static_cast<float>(value); });
  }
  storage_ = DenseRows<float>{floats_.data(), static_cast<std::ptrdiff_t>(stride)};
}

linalg::SparseRows Design::part(RowList rows, RowList columns,
                                const runtime::Context& context) const {
  std::vector<std::int32_t> place_of(this->columns(), -1);
  for (std::size_t k = 0; k < columns.size(); ++k) {
    place_of[columns[k]] = static_cast<std::int32_t>(k);
  }
  // Twice the usual need, since memory that is not written costs nothing, and growing it does.
  const std::size_t usual = std::min(columns.size(), static_cast<std::size_t>(row_entries_) + 1);
  linalg::SparseRows copy(rows.size(), columns.size(), 2 * usual * rows.size());
  std::size_t count = 0;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    context.poll();
    if (count + columns.size() >= copy.values.size()) {
      copy.indices.resize(2 * (count + columns.size() + 1));
      copy.values.resize(copy.indices.size());
    }
    for_each_entry(rows[k], [&](std::size_t column, double value) {
      copy.indices[count] = place_of[column];
      copy.values[count] = value;
      count += place_of[column] >= 0 && value != 0 ? 1U : 0U;
    });
    copy.row_starts[k + 1] = static_cast<std::int64_t>(count);
  }
  copy.indices.resize(count);
  copy.values.resize(count);
  return copy;
}

double Design::row_cost() const {
  return sparse() != nullptr ? sparse_row_cost + row_entries_
                             : dense_row_cost + dense_entry_cost * row_entries_;
}

double Design::typical_square() const {
  std::array<RowIndex, 16> rows{};
  std::array<double, rows.size()> squares{};
  for (std::size_t k = 0; k < rows.size(); ++k)
    rows[k] = static_cast<RowIndex>(k * rows_ / rows.size());
  squared_norms(*this, rows, squares.data());
  return std::accumulate(squares.begin(), squares.end(), 0.0) / rows.size();
}

runtime::Context Design::team_for(double cost, const runtime::Context& context) {
  return context.for_work(multiply_adds_per_cost * cost);
}

std::size_t Design::run_length() const {
  return runtime::padded(1 + static_cast<std::size_t>(cost_per_run / row_cost()));
}

template <class Add>
void Design::accumulate(std::size_t count, Vector& sum, const runtime::Context& context,
                        const Add& add) const {
  // Each further member has a part of its own to clear and to add.
  const double cost = static_cast<double>(count) * row_cost();
  const runtime::Context team =
      team_for(cost, context).at_most(static_cast<std::size_t>(cost) / columns());
  std::vector<Vector> parts(team.threads() - 1);
  const std::size_t run = run_length();
  runtime::for_each_share(count, team, [&](std::size_t first, std::size_t end, std::size_t member) {
    Vector& part = member == 0 ? sum : parts[member - 1] = zeros();
    for (; first < end; first += run) {
      team.poll();
      add(first, std::min(run, end - first), part.data());
    }
  });
  for (const Vector& part : parts) add_scaled(sum, 1.0, part);
}

void Design::multiply(RowList rows, const Vector& w, double* out,
                      const runtime::Context& context) const {
  const runtime::Context team = team_for(static_cast<double>(rows.size()) * row_cost(), context);
  const std::size_t run = run_length();
  runtime::for_each_share(rows.size(), team, [&](std::size_t first, std::size_t end, std::size_t) {
    for (; first < end; first += run) {
      team.poll();
      multiply_run(*this, rows.subspan(first, std::min(run, end - first)), w.data(), out + first);
    }
  });
}

void Design::add_rows(RowList rows, const double* scales, Vector& sum,
                      const runtime::Context& context) const {
  accumulate(rows.size(), sum, context, [&](std::size_t first, std::size_t count, double* part) {
    add_run(*this, rows.subspan(first, count), scales + first, part);
  });
}

void Design::add_squares(RowList rows, const double* scales, Vector& sum,
                         const runtime::Context& context) const {
  accumulate(rows.size(), sum, context, [&](std::size_t first, std::size_t count, double* part) {
    add_squared_run(*this, rows.subspan(first, count), scales + first, part);
  });
}

void Design::add_projections(RowList rows, const double* scales, const Vector& w, Vector& sum,
                             const runtime::Context& context) const {
  accumulate(rows.size(), sum, context, [&](std::size_t first, std::size_t count, double* part) {
    add_projected_run(*this, rows.subspan(first, count), scales + first, w.data(), part);
  });
}

double dot(const Vector& a, const Vector& b) { return linalg::dot(a.data(), b.data(), a.size()); }

Vector negated(Vector x) {
  for (double& value : x) value = -value;
  return x;
}

void add_scaled(Vector& y, double scale, const Vector& x) {
  linalg::add_scaled(y.data(), scale, x.data(), y.size());
}

}  // namespace fitlet::linear
