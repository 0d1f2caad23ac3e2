#include "kernel/kernel_space.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernel/byte_rows.hpp"
#include "linalg/rows.hpp"
#include "runtime/threads.hpp"

namespace fitlet::kernel {
namespace {

// A sparse row's multiply-add takes about this many times as long as one in the dense tile.
constexpr double sparse_penalty = 3;
// A term from a difference, against a product: a subtraction comes before the multiply-add.
constexpr double difference_penalty = 1.5;
// A row's overhead when it is loaded, in values.
constexpr std::size_t row_overhead = 16;

// float32 is used only for norms, kernel values and gamma from the inverse of this up to it. Their
// products then stay clear of overflow, and of the slow subnormal numbers.
constexpr double float_range = 1e12;
// The roundings in a kernel value that do not depend on the rows: those of converting them and of
// the exponential, with a margin. A lower count could let a float32 error decide the stopping rule;
// a higher one has more gradients recomputed in float64.
constexpr double fixed_roundings = 16;

// out[r, p] += term(a, b) for each rare column in which row r has a and point p has b.
template <class T, class Term>
void add_rare_terms(const Lists<T>& rows, const Lists<T>& points, BlockOf<T> out,
                    const Term& term) {
  for (std::size_t r = 0; r < out.rows; ++r) {
    T* sums = out.row(r);
    for (std::size_t entry = rows.starts[r]; entry < rows.starts[r + 1]; ++entry) {
      const auto column = static_cast<std::size_t>(rows.slots[entry]);
      const T value = rows.values[entry];
      const std::size_t end = points.starts[column + 1];
      for (std::size_t at = points.starts[column]; at < end; ++at) {
        sums[points.slots[at]] += term(value, points.values[at]);
      }
    }
  }
}

// A distance found as |a|^2 + |b|^2 - 2 a'b has the rounding error of the norms. Up to this value
// of gamma times a norm, that leaves a kernel value 12 digits in float64. With a lower limit,
// ordinary data would take the exact routes, which cost half as much again or more.
constexpr double largest_expanded_exponent = 1e4;
// The same limit for a typical row in float32, which it leaves 5 digits.
constexpr double largest_float_exponent = 32;
// A distance above this share of the two norms has lost at most 4 bits to cancellation. With a
// higher share more pairs are walked entry by entry.
constexpr double least_expanded_share = 1.0 / 16;

// The sum of term(a - b) over the rare columns of row r and point p.
template <class T, class Term>
double rare_distance(const Lists<T>& rows, std::size_t r, const Lists<T>& points, std::size_t p,
                     const Term& term) {
  std::size_t a = rows.starts[r];
  std::size_t b = points.starts[p];
  const std::size_t a_end = rows.starts[r + 1];
  const std::size_t b_end = points.starts[p + 1];
  double sum = 0;
  while (a < a_end || b < b_end) {
    const bool from_row = b == b_end || (a < a_end && rows.slots[a] <= points.slots[b]);
    const bool from_point = a == a_end || (b < b_end && points.slots[b] <= rows.slots[a]);
    const double in_row = from_row ? rows.values[a++] : 0.0;
    sum += term(in_row - (from_point ? points.values[b++] : 0.0));
  }
  return sum;
}

// out[r, p] += the distance over the rare columns, which is the sum of term(a - b). It comes from
// the two norms where that is accurate, and from the entries where the rows are near each other.
template <class T, class Term>
void add_rare_distances(const LoadedRows<T>& rows, const KernelPoints<T>& points, BlockOf<T> out,
                        const Term& term) {
  std::vector<double> shared;
  for (std::size_t r = 0; r < out.rows; ++r) {
    shared.assign(points.count, 0.0);
    for (std::size_t entry = rows.rare.starts[r]; entry < rows.rare.starts[r + 1]; ++entry) {
      const auto column = static_cast<std::size_t>(rows.rare.slots[entry]);
      const double a = rows.rare.values[entry];
      for (auto at = points.rare.starts[column]; at < points.rare.starts[column + 1]; ++at) {
        const double b = points.rare.values[at];
        shared[points.rare.slots[at]] += term(a - b) - term(a) - term(b);
      }
    }
    for (std::size_t p = 0; p < out.columns; ++p) {
      const double norms = rows.rare_norms[r] + points.rare_norms[p];
      double distance = norms + shared[p];
      if (distance < least_expanded_share * norms) {
        distance =
            rows.foreign_norms[r] + rare_distance(rows.rare, r, points.rare_by_point, p, term);
      }
      out.row(r)[p] += static_cast<T>(distance);
    }
  }
}

template <class T>
void append(const Lists<T>& more, Lists<T>& all) {
  for (std::size_t i = 1; i < more.starts.size(); ++i) {
    all.starts.push_back(all.slots.size() + more.starts[i]);
  }
  all.slots.insert(all.slots.end(), more.slots.begin(), more.slots.end());
  all.values.insert(all.values.end(), more.values.begin(), more.values.end());
}

// Turns lists by row into lists by column.
template <class T>
void transpose(const Lists<T>& by_row, std::size_t columns, Lists<T>& by_column) {
  by_column.starts.assign(columns + 2, 0);
  for (const auto column : by_row.slots) ++by_column.starts[column + 2];
  std::partial_sum(by_column.starts.begin(), by_column.starts.end(), by_column.starts.begin());
  by_column.slots.resize(by_row.slots.size());
  by_column.values.resize(by_row.slots.size());
  for (std::size_t row = 0; row + 1 < by_row.starts.size(); ++row) {
    for (std::size_t entry = by_row.starts[row]; entry < by_row.starts[row + 1]; ++entry) {
      const std::size_t at = by_column.starts[by_row.slots[entry] + 1]++;
      by_column.slots[at] = static_cast<Slot<T>>(row);
      by_column.values[at] = by_row.values[entry];
    }
  }
}

}  // namespace

KernelSpace::KernelSpace(const Samples& x, const Kernel& kernel, bool centre_linear,
                         const runtime::Context& context)
    : kernel_(kernel),
      coordinates_(x, exponential() || (centre_linear && kernel.type == KernelType::linear),
                   kernel.type == KernelType::laplacian),
      // Those of n terms add up like a random walk.
      roundings_in_sum_(2 +
                        std::sqrt(coordinates_.common_entries() + coordinates_.rare_entries())) {
  const std::vector<RowIndex> rows = row_range(0, x.rows());
  norms_.resize(rows.size());
  std::vector<double> rare_norms(rows.size());
  const runtime::Context team = team_to_load(rows.size(), context);
  std::vector<LoadedRows<double>> loaded(team.threads());
  // Few enough rows that wide ones are still in the cache when their norms are taken.
  constexpr std::size_t size = 16;
  runtime::parallel_for(
      runtime::divide_up(rows.size(), size), team, [&](std::size_t block, std::size_t member) {
        if (!coordinates_.load(x, block_of(std::span(rows), block, size), loaded[member])) {
          linalg::require_valid_values(*x.dense(), "X");
        }
        std::ranges::copy(loaded[member].norms, &norms_[block * size]);
        std::ranges::copy(loaded[member].rare_norms, &rare_norms[block * size]);
      });
  for (const double norm : norms_) {
    largest_norm_ = std::max(largest_norm_, norm);
    mean_norm_ += norm / static_cast<double>(norms_.size());
  }
  rare_norms_cancel_ = exponential() && coordinates_.rare_columns() > 0 &&
                       kernel.gamma * std::ranges::max(rare_norms) > largest_expanded_exponent;
}

runtime::Context KernelSpace::team_to_load(std::size_t rows,
                                           const runtime::Context& context) const {
  return context.for_work(load_cost *
                          static_cast<double>(rows * (coordinates_.depth() + row_overhead)));
}

bool KernelSpace::exponential() const { return depends_on_distance(kernel_.type); }

// |a|^2 + |b|^2 - 2 a'b takes half the work of (a - b)^2, but loses gamma |a|^2 roundings.
template <class T>
PairTerm KernelSpace::term() const {
  if (kernel_.type == KernelType::laplacian) return PairTerm::absolute_difference;
  if (kernel_.type != KernelType::rbf) return PairTerm::product;
  const bool cancels = kernel_.gamma * largest_norm_ > largest_expanded_exponent ||  //
                       (sizeof(T) == 4 && kernel_.gamma * mean_norm_ > largest_float_exponent);
  return cancels ? PairTerm::squared_difference : PairTerm::product;
}

template <class T>
bool KernelSpace::skips_zeros() const {
  return term<T>() == PairTerm::product &&
         sparse_penalty * coordinates_.common_entries() < static_cast<double>(coordinates_.depth());
}

double KernelSpace::cost() const {
  const auto depth = static_cast<double>(coordinates_.depth());
  const double common = skips_zeros<float>() ? sparse_penalty * coordinates_.common_entries()
                        : term<float>() == PairTerm::product ? depth
                                                             : difference_penalty * depth;
  return cost_per_value + common + coordinates_.rare_entries();
}

double KernelSpace::diagonal(RowIndex row) const {
  if (exponential()) return 1;
  if (kernel_.type == KernelType::linear) return norms_[row];
  const double inner = kernel_.gamma * norms_[row] + kernel_.coef0;
  return kernel_.type == KernelType::poly ? std::pow(inner, kernel_.degree) : std::tanh(inner);
}

double KernelSpace::magnitude(double norm) const {
  if (kernel_.type != KernelType::linear && kernel_.type != KernelType::poly) return 1;
  const double product = std::sqrt(norm) * std::sqrt(largest_norm_);
  if (kernel_.type == KernelType::linear) return product;
  return std::pow(kernel_.gamma * product + std::abs(kernel_.coef0), kernel_.degree);
}

template <class T>
double KernelSpace::rounding(double norm) const {
  constexpr double unit = std::numeric_limits<T>::epsilon() / 2;
  const double size = magnitude(norm);
  if constexpr (sizeof(T) == 4) {
    const auto moderate = [](double value) {
      return value > 1 / float_range && value < float_range;
    };
    if (!(norm < float_range && size < float_range && moderate(largest_norm_) &&
          moderate(largest_value()) &&
          (kernel_.type == KernelType::linear || moderate(kernel_.gamma)))) {
      return std::numeric_limits<double>::infinity();
    }
  }
  const double sum = roundings_in_sum_;
  const double scaled = kernel_.gamma * norm;
  if (exponential()) {
    // An error d in the exponent changes the value by at most d. A value is only large where the
    // other row is near, and so has about the same norm: |a|^2 + |b|^2 - 2 a'b then has terms of 4
    // norms in all. A sum of differences only has the rounding of the rows' positions.
    if (term<T>() == PairTerm::product || coordinates_.rare_columns() > 0) {
      return unit * (fixed_roundings + sum + 4 * sum * scaled);
    }
    const double position = kernel_.type == KernelType::rbf ? std::sqrt(scaled) : scaled;
    return unit * (fixed_roundings + sum + 4 * position);
  }
  if (kernel_.type == KernelType::sigmoid) {
    const double inner = kernel_.gamma * std::sqrt(norm) * std::sqrt(largest_norm_);
    return unit * (fixed_roundings + sum * inner + 2 * std::abs(kernel_.coef0));
  }
  return unit * size *
         (fixed_roundings + sum * (kernel_.type == KernelType::poly ? kernel_.degree : 1));
}

template <class T>
void KernelSpace::write_terms(const LoadedRows<T>& rows, T* terms) const {
  if (!exponential()) return;
  if (rare_norms_cancel_) {
    std::fill_n(terms, rows.count, T{0});
    return;
  }
  const auto& norms = term<T>() == PairTerm::product ? rows.norms : rows.rare_norms;
  for (std::size_t i = 0; i < rows.count; ++i) {
    terms[i] = static_cast<T>(-kernel_.gamma * std::numbers::log2e * norms[i]);
  }
}

template <class T>
bool KernelSpace::load(const Samples& x, std::span<const RowIndex> rows, KernelRows<T>& out) const {
  const bool valid = coordinates_.load<T>(x, rows, out);
  out.terms.resize(rows.size());
  write_terms<T>(out, out.terms.data());
  if (!skips_zeros<T>()) return valid;

  const auto compress = kernel_steps<T>().compress;
  const BlockOf<T> block = out.common_block();
  Lists<T>& lists = out.compressed;
  lists.starts.assign(rows.size() + 1, 0);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t start = lists.starts[i];
    const std::size_t needed = start + block.stride + runtime::padded<T>(1);
    lists.slots.resize(std::max(lists.slots.size(), needed));
    lists.values.resize(lists.slots.size());
    lists.starts[i + 1] =
        start + compress(block.row(i), block.columns, &lists.slots[start], &lists.values[start]);
  }
  return valid;
}

template <class T>
void KernelSpace::pack(const Samples& x, std::span<const RowIndex> rows, KernelPoints<T>& out,
                       const runtime::Context& context) const {
  // A line's worth of rows at a time, so that each line of a panel is written once.
  constexpr std::size_t group = runtime::padded<T>(1);
  const std::size_t depth = coordinates_.depth();
  const std::size_t panels = runtime::divide_up(rows.size(), panel_width<T>);
  T* const values = out.reserve_panels(panels, depth);
  out.count = rows.size();
  out.byte_step = 0;
  out.terms.resize(panels * panel_width<T>);
  const bool has_lists = coordinates_.rare_columns() > 0;
  Lists<T> rare{.starts = {0}, .slots = {}, .values = {}};
  out.rare_norms.resize(rare_norms_cancel_ ? rows.size() : 0);
  const runtime::Context team = has_lists ? context.alone() : team_to_load(rows.size(), context);
  std::vector<LoadedRows<T>> scratch(team.threads());
  runtime::parallel_for(panels, team, [&](std::size_t panel, std::size_t member) {
    LoadedRows<T>& loaded = scratch[member];
    loaded.common.resize((group + 1) * runtime::padded<T>(depth));
    for (std::size_t offset = 0; offset < panel_width<T>; offset += group) {
      // Past the last point, the previous rows serve as padding.
      if (const std::size_t first = panel * panel_width<T> + offset; first < rows.size()) {
        coordinates_.load(x, block_of(rows, first / group, group), loaded);
        write_terms(loaded, &out.terms[first]);
        if (has_lists) append(loaded.rare, rare);
        if (rare_norms_cancel_) std::ranges::copy(loaded.rare_norms, &out.rare_norms[first]);
      }
      kernel_steps<T>().transpose(loaded.common_block(),
                                  values + panel * depth * panel_width<T> + offset, panel_width<T>);
    }
  });
  if (has_lists) transpose(rare, coordinates_.rare_columns(), out.rare);
  if (rare_norms_cancel_) out.rare_by_point = std::move(rare);
}

template <class T>
void KernelSpace::sum_terms(KernelRows<T>& rows, const KernelPoints<T>& points, std::size_t first,
                            BlockOf<T> out) const {
  if constexpr (std::is_same_v<T, float>) {
    if (points.byte_step > 0) return byte_distances(rows, points, first, out);
  }
  const auto& steps = kernel_steps<T>();
  const PairTerm summed = term<T>();
  const T* panels = points.panels.template data<T>() + first * coordinates_.depth();
  if (skips_zeros<T>()) {
    steps.sparse_products(rows.compressed.block(), panels, coordinates_.depth(), out);
  } else {
    steps.dense_sums(summed, rows.common_block(), panels, out);
  }

  if (rare_norms_cancel_ && summed == PairTerm::absolute_difference) {
    return add_rare_distances(rows, points, out, [](double gap) { return std::abs(gap); });
  }
  if (rare_norms_cancel_) {
    return add_rare_distances(rows, points, out, [](double gap) { return gap * gap; });
  }
  // Otherwise rare columns enter a distance through the norms, corrected here where both sides have
  // one.
  if (coordinates_.rare_columns() > 0 && summed == PairTerm::absolute_difference) {
    add_rare_terms(rows.rare, points.rare, out,
                   [](T a, T b) { return std::abs(a - b) - std::abs(a) - std::abs(b); });
  } else if (coordinates_.rare_columns() > 0) {
    const T factor = summed == PairTerm::product ? 1 : -2;
    add_rare_terms(rows.rare, points.rare, out, [factor](T a, T b) { return factor * a * b; });
  }
}

template <class T>
Exponent<T> KernelSpace::exponent(const KernelRows<T>& rows, const KernelPoints<T>& points,
                                  std::size_t first) const {
  const double factor = points.byte_step > 0             ? -points.byte_step * points.byte_step
                        : term<T>() == PairTerm::product ? 2
                                                         : -1;
  return {static_cast<T>(kernel_.gamma * std::numbers::log2e * factor), rows.terms.data(),
          &points.terms[first]};
}

template <class T>
void apply_kernel(const Kernel& kernel, BlockOf<T> sums, const Exponent<T>& exponent) {
  const auto& steps = kernel_steps<T>();
  const auto gamma = static_cast<T>(kernel.gamma);
  const auto coef0 = static_cast<T>(kernel.coef0);
  if (kernel.type == KernelType::poly) {
    steps.power(sums, gamma, coef0, kernel.degree);
  } else if (kernel.type == KernelType::sigmoid) {
    steps.tanh(sums, gamma, coef0);
  } else if (kernel.type != KernelType::linear) {
    steps.exponential(sums, exponent);
  }
}

template <class T>
void KernelSpace::evaluate(KernelRows<T>& rows, const KernelPoints<T>& points, std::size_t first,
                           BlockOf<T> out) const {
  // In strips, whose sums are still in the core's cache when they become values.
  const std::size_t strip = out.rows < tile_rows ? out.columns : chunk<T>(out.columns);
  for (std::size_t done = 0; done < out.columns; done += strip) {
    const BlockOf<T> part{out.values + done, out.rows, std::min(strip, out.columns - done),
                          out.stride};
    sum_terms(rows, points, first + done, part);
    apply_kernel(kernel_, part, exponent(rows, points, first + done));
  }
}

template <class T>
void KernelSpace::add_weighted(KernelRows<T>& rows, const KernelPoints<T>& points, const T* weights,
                               runtime::AlignedVector<T>& scratch, double* out) const {
  const auto& steps = kernel_steps<T>();
  const std::size_t depth = coordinates_.depth();
  const bool in_one_pass = exponential() && term<T>() == PairTerm::product &&
                           (skips_zeros<T>() || depth <= steps.most_depth_to_weigh) &&
                           coordinates_.rare_columns() == 0 && points.byte_step == 0;
  if (!in_one_pass) {
    return for_each_chunk(rows, points, scratch, [&](std::size_t first, BlockOf<T> values) {
      steps.add_dots(values, weights + first, out, 1);
    });
  }
  // Still by chunks, so that no long sum is taken in float32.
  const std::size_t size = chunk<T>(points.count);
  for (std::size_t first = 0; first < points.count; first += size) {
    const T* panels = points.panels.template data<T>() + first * depth;
    const WeightedSums<T> sums{exponent(rows, points, first),
                               weights + first,
                               std::min(size, points.count - first),
                               {out, rows.count}};
    if (skips_zeros<T>()) {
      steps.weigh_sparse(rows.compressed.block(), panels, depth, sums);
    } else {
      steps.weigh_dense(rows.common_block(), panels, sums);
    }
  }
}

void KernelSpace::evaluate_inner(KernelRows<double>& rows, const KernelPoints<double>& points,
                                 BlockOf<double> out) const {
  sum_terms(rows, points, 0, out);
  if (!exponential()) return;
  const double scale = exponent(rows, points, 0).scale;
  for (std::size_t r = 0; r < out.rows; ++r) {
    for (std::size_t p = 0; p < out.columns; ++p) {
      out.row(r)[p] = scale * out.row(r)[p] + (rows.terms[r] + points.terms[p]);
    }
  }
}

template void apply_kernel(const Kernel&, BlockOf<double>, const Exponent<double>&);

using RowSpan = std::span<const RowIndex>;
template bool KernelSpace::load(const Samples&, RowSpan, KernelRows<float>&) const;
template bool KernelSpace::load(const Samples&, RowSpan, KernelRows<double>&) const;
template void KernelSpace::pack(const Samples&, RowSpan, KernelPoints<float>&,
                                const runtime::Context&) const;
template void KernelSpace::pack(const Samples&, RowSpan, KernelPoints<double>&,
                                const runtime::Context&) const;
template void KernelSpace::evaluate(KernelRows<float>&, const KernelPoints<float>&, std::size_t,
                                    BlockOf<float>) const;
template void KernelSpace::evaluate(KernelRows<double>&, const KernelPoints<double>&, std::size_t,
                                    BlockOf<double>) const;
template void KernelSpace::add_weighted(KernelRows<float>&, const KernelPoints<float>&,
                                        const float*, runtime::AlignedVector<float>&,
                                        double*) const;
template void KernelSpace::add_weighted(KernelRows<double>&, const KernelPoints<double>&,
                                        const double*, runtime::AlignedVector<double>&,
                                        double*) const;
template PairTerm KernelSpace::term<float>() const;
template bool KernelSpace::skips_zeros<float>() const;
template double KernelSpace::rounding<float>(double) const;
template double KernelSpace::rounding<double>(double) const;

}  // namespace fitlet::kernel
