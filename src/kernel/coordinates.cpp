#include "kernel/coordinates.hpp"

#include <cmath>
#include <numeric>

#include "linalg/rows.hpp"

namespace fitlet::kernel {
namespace {

// Up to this many columns, all are handled as dense. With a higher limit, sparse rows pay for their
// zeros; with a lower one, narrow data pays for lists that save nothing.
constexpr std::size_t always_common = 256;
// A column is common from this share of non-zero values up. Lists cost the square of a column's
// density, and panels the density itself; the two costs cross near here.
constexpr double common_density = 1.0 / 24;
// The rows that the centre and the typical number of entries are taken from. With fewer, the median
// misses a column's usual value; with more, sorting them, which is quadratic, shows in small fits.
constexpr std::size_t sampled_rows = 15;
// A table with a slot for every column may have this many for each entry, and this many more. With
// more, hashed features with few rows exhaust memory; with fewer, ordinary text pays for a binary
// search at every entry.
constexpr std::size_t slots_per_entry = 16;
constexpr std::size_t free_slots = 1 << 20;

// Sorts the first half of every column, without branches, and returns the row of the medians.
const double* medians_of(const BlockOf<double>& block) {
  for (std::size_t low = 0; low <= block.rows / 2; ++low) {
    for (std::size_t high = low + 1; high < block.rows; ++high) {
      double* const least = block.row(low);
      double* const other = block.row(high);
      for (std::size_t k = 0; k < block.columns; ++k) {
        const double a = least[k];
        const double b = other[k];
        least[k] = b < a ? b : a;
        other[k] = b > a ? b : a;
      }
    }
  }
  return block.row(block.rows / 2);
}

}  // namespace

Coordinates::Coordinates(const Samples& x, bool centred, bool absolute_norms)
    : absolute_norms_(absolute_norms) {
  if (x.sparse() && x.columns() > always_common) {
    split_columns(*x.sparse());
  } else {
    used_columns_ = x.columns();
    centre_.resize(x.columns());
  }
  if (x.rows() > 0) sample_rows(x, centred);
}

void Coordinates::split_columns(const SparseView& x) {
  const auto indices = x.indices.subspan(x.row_starts.front(),  //
                                         x.row_starts.back() - x.row_starts.front());
  if (x.columns() > slots_per_entry * indices.size() + free_slots) {
    listed_columns_.assign(indices.begin(), indices.end());
    listed_columns_.push_back(0);
    std::ranges::sort(listed_columns_);
    listed_columns_.erase(std::unique(listed_columns_.begin(), listed_columns_.end()),
                          listed_columns_.end());
  }
  std::vector<std::int32_t> counts(listed_columns_.empty() ? x.columns() : listed_columns_.size());
  for (const std::int32_t column : indices) ++counts[place_of(column)];

  const double least = std::max(2.0, common_density * static_cast<double>(x.rows()));
  centre_.resize(std::ranges::count_if(counts, [&](auto count) { return count >= least; }));
  std::int32_t next_common = 0;
  auto next_rare = static_cast<std::int32_t>(depth());
  for (std::int32_t& count : counts) {
    if (count < least) rare_entries_ += count / std::max(1.0, static_cast<double>(x.rows()));
    count = count == 0 ? unused : count >= least ? next_common++ : next_rare++;
  }
  slots_ = std::move(counts);
  used_columns_ = static_cast<std::size_t>(next_rare);
}

void Coordinates::sample_rows(const Samples& x, bool centred) {
  std::vector<RowIndex> rows(std::min(sampled_rows, x.rows()));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = static_cast<RowIndex>((2 * i + 1) * x.rows() / (2 * rows.size()));
  }
  LoadedRows<double> sample;
  if (!load(x, rows, sample)) linalg::require_valid_values(*x.dense(), "X");
  const auto block = sample.common_block();
  if (centred) std::copy_n(medians_of(block), depth(), centre_.begin());
  std::size_t entries = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t k = 0; k < depth(); ++k) entries += block.row(i)[k] != centre_[k] ? 1 : 0;
  }
  common_entries_ = static_cast<double>(entries) / static_cast<double>(rows.size());
}

std::size_t Coordinates::place_of(std::int32_t column) const {
  if (listed_columns_.empty()) return static_cast<std::size_t>(column);
  const auto found = std::ranges::lower_bound(listed_columns_, column);
  if (found == listed_columns_.end() || *found != column) return listed_columns_.size();
  return static_cast<std::size_t>(found - listed_columns_.begin());
}

std::int32_t Coordinates::slot_of(std::int32_t column) const {
  if (slots_.empty()) return static_cast<std::size_t>(column) < depth() ? column : unused;
  const std::size_t place = place_of(column);
  return place < slots_.size() ? slots_[place] : unused;
}

std::vector<std::int32_t> Coordinates::columns_by_slot() const {
  std::vector<std::int32_t> columns(used_columns_);
  std::iota(columns.begin(), columns.end(), 0);
  for (std::size_t place = 0; place < slots_.size(); ++place) {
    if (slots_[place] == unused) continue;
    columns[slots_[place]] =
        listed_columns_.empty() ? static_cast<std::int32_t>(place) : listed_columns_[place];
  }
  return columns;
}

SparseMatrix Coordinates::centre(std::size_t columns) const {
  SparseMatrix row{.indices = columns_by_slot(), .values = centre_, .column_count = columns};
  row.indices.resize(depth());
  row.row_starts.push_back(std::ssize(centre_));
  return row;
}

template <class T>
inline void Coordinates::put(std::int32_t column, double value, T* common, LoadedRows<T>& out,
                             double& norm, double& foreign_norm) const {
  const std::int32_t slot = slot_of(column);
  if (static_cast<std::size_t>(slot) < depth()) {
    common[slot] = static_cast<T>(value - centre_[slot]);
    return;
  }
  const double term = absolute_norms_ ? std::abs(value) : value * value;
  norm += term;
  if (slot == unused) {
    foreign_norm += term;
    return;
  }
  out.rare.slots.push_back(slot - static_cast<std::int32_t>(depth()));
  out.rare.values.push_back(static_cast<T>(value));
}

template <class T>
bool Coordinates::load(const Samples& x, std::span<const RowIndex> rows, LoadedRows<T>& out) const {
  const std::size_t stride = runtime::padded<T>(depth());
  out.count = rows.size();
  out.depth = depth();
  out.common.resize(std::max(out.common.size(), rows.size() * stride + runtime::padded<T>(1)));
  out.norms.resize(rows.size());
  out.rare_norms.assign(rows.size(), 0.0);
  if (rare_columns() > 0) out.foreign_norms.assign(rows.size(), 0.0);
  out.rare.starts.assign(rows.size() + 1, 0);
  out.rare.slots.clear();
  out.rare.values.clear();

  bool valid = true;
  const MatrixView* dense = x.dense();
  for (std::size_t i = 0, run = 1; i < rows.size(); i += run) {
    T* common = out.common.data() + i * stride;
    if (dense && slots_.empty() && dense->columns() == depth()) {
      run = linalg::run_length(rows.subspan(i));
      valid &= linalg::load_rows(dense->slice_rows(rows[i], run), centre_.data(), common, stride);
      continue;
    }
    for (std::size_t k = 0; k < depth(); ++k) common[k] = static_cast<T>(-centre_[k]);
    double norm = 0;
    double foreign_norm = 0;
    if (dense) {
      for (std::size_t column = 0; column < dense->columns(); ++column) {
        const double value = (*dense)(rows[i], column);
        if (value == 0) continue;
        valid &= std::abs(value) <= linalg::largest_value;
        put(static_cast<std::int32_t>(column), value, common, out, norm, foreign_norm);
      }
    } else {
      const SparseView& sparse = *x.sparse();
      for (auto at = sparse.row_starts[rows[i]]; at < sparse.row_starts[rows[i] + 1]; ++at) {
        put(sparse.indices[at], sparse.values[at], common, out, norm, foreign_norm);
      }
    }
    out.rare_norms[i] = norm;
    if (rare_columns() > 0) out.foreign_norms[i] = foreign_norm;
    out.rare.starts[i + 1] = out.rare.slots.size();
  }
  kernel_steps<T>().norms(out.common_block(), absolute_norms_, out.norms.data());
  for (std::size_t i = 0; i < rows.size(); ++i) out.norms[i] += out.rare_norms[i];
  return valid;
}

template bool Coordinates::load(const Samples&, std::span<const RowIndex>,
                                LoadedRows<float>&) const;
template bool Coordinates::load(const Samples&, std::span<const RowIndex>,
                                LoadedRows<double>&) const;

}  // namespace fitlet::kernel
