#include "pipeline/row_spool.hpp"

#include <algorithm>
#include <random>
#include <span>

#include "fitlet/error.hpp"
#include "learners/common/shuffle.hpp"
#include "linalg/samples.hpp"
#include "linalg/select_rows.hpp"
#include "runtime/context.hpp"

namespace fitlet::pipeline {
namespace {

/// Rows are shuffled, and then dealt in runs of this many. Shorter runs take more reads; with
/// longer ones, the parts differ more in size.
constexpr std::size_t run_rows = 128;

/// A row is its target, its weight, and then its values, or their number and each with its index.
void pack_row(const Rows& rows, std::size_t row, std::vector<double>& out) {
  out.push_back(rows.y(row, 0));
  out.push_back(rows.weights.empty() ? 1 : rows.weights[row]);
  if (const auto* const dense = std::get_if<Matrix>(&rows.x)) {
    out.insert(out.end(), dense->row(row).begin(), dense->row(row).end());
    return;
  }
  const auto [indices, values] = linalg::sparse_row(std::get<SparseMatrix>(rows.x), row);
  out.push_back(static_cast<double>(values.size()));
  out.insert(out.end(), indices.begin(), indices.end());
  out.insert(out.end(), values.begin(), values.end());
}

void unpack_rows(std::span<const double> packed, Rows& out) {
  const auto take = [&](std::size_t count) {
    return std::exchange(packed, packed.subspan(count)).first(count);
  };
  while (!packed.empty()) {
    const std::size_t row = out.size();
    out.y.resize_rows(row + 1);
    out.y(row, 0) = take(1)[0];
    out.weights.push_back(take(1)[0]);
    if (auto* const dense = std::get_if<Matrix>(&out.x)) {
      dense->resize_rows(row + 1);
      std::ranges::copy(take(dense->columns()), dense->row(row).begin());
      continue;
    }
    auto& sparse = std::get<SparseMatrix>(out.x);
    const auto count = static_cast<std::size_t>(take(1)[0]);
    for (const double index : take(count))
      sparse.indices.push_back(static_cast<std::int32_t>(index));
    for (const double value : take(count)) sparse.values.push_back(value);
    sparse.row_starts.push_back(std::ssize(sparse.values));
  }
}

}  // namespace

void RowSpool::add(const Rows& rows) {
  const std::size_t columns = Samples(rows.x).columns();
  blank_ = {Matrix(0, columns), Matrix(0, 1)};
  if (Samples(rows.x).sparse()) blank_.x = SparseMatrix{.column_count = columns};
  std::vector<double> packed;
  // A part that lacked a rare class or episode, whose rows lie together, would unlearn it.
  std::vector<linalg::RowIndex> order = linalg::row_range(0, rows.size());
  std::mt19937_64 random(rows_);
  learners::shuffle(std::span(order), random);
  for (std::size_t first = 0; first < rows.size(); first += run_rows) {
    runtime::Context().poll();
    packed.clear();
    for (std::size_t at = first; at < std::min(rows.size(), first + run_rows); ++at)
      pack_row(rows, order[at], packed);
    file_.write(std::as_bytes(std::span(packed)));
    starts_.push_back(starts_.back() + packed.size());
  }
  rows_ += rows.size();
}

void RowSpool::read(std::size_t part, std::size_t parts, std::uint64_t deal, Rows& out) {
  out = blank_;
  const std::size_t runs = starts_.size() - 1;
  if (auto* const dense = std::get_if<Matrix>(&out.x))
    dense->reserve_rows((runs / parts + 1) * run_rows);
  // Of every `parts` runs in a row, each part gets one. A random turn breaks any period of the
  // file.
  std::mt19937_64 random(deal);
  std::vector<double> packed;
  for (std::size_t first = 0; first < runs; first += parts) {
    runtime::Context().poll();
    const std::size_t run = first + (part + random() % parts) % parts;
    if (run >= runs) continue;
    if (!file_.rewind(starts_[run] * sizeof(double))) {
      throw FileError(
          "cannot keep the rows in a temporary file, at 8 bytes a value\n"
          "  hint: set TMPDIR to a folder with twice that room");
    }
    packed.resize(starts_[run + 1] - starts_[run]);
    file_.read(std::as_writable_bytes(std::span(packed)));
    unpack_rows(packed, out);
  }
}

void RowSpool::copy_row(const Rows& from, std::size_t row, Rows& to) {
  std::vector<double> packed;
  pack_row(from, row, packed);
  unpack_rows(packed, to);
}

}  // namespace fitlet::pipeline
