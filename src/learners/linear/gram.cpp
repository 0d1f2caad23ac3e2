#include "learners/linear/gram.hpp"

#include <algorithm>

#include "learners/linear/row_kernels.hpp"
#include "linalg/vectors.hpp"
#include "runtime/threads.hpp"

namespace fitlet::linear {
namespace {

/// The cost of a multiply-add in a matrix product, and of one scattered into the triangle.
constexpr double product_cost = 0.08;
constexpr double scattered_cost = 1.3;

/// Up to this many columns each thread sums a matrix of its own. Past it those would crowd the
/// cache, and one product is large enough to share.
constexpr std::size_t most_columns_for_parts = 512;

/// The sum begins afresh when a diagonal element falls below this share of its peak. A smaller
/// share leaves too few digits for a Newton step; a larger one sums afresh for nothing.
constexpr double least_share_of_peak = 1e-5;

double dense_cost(const Design& x) {
  const auto columns = static_cast<double>(runtime::padded(x.columns()));
  return product_cost * columns * (columns + 8) / 2 + columns;
}

double sparse_cost(const Design& x) {
  return scattered_cost * (x.row_entries() + 1) * (x.row_entries() + 8) / 2;
}

bool scatters(const Design& x) { return x.sparse() != nullptr && sparse_cost(x) < dense_cost(x); }

void add_to(linalg::PaddedMatrix& gram, const Design& x, WeightedRows set, double sign,
            const runtime::Context& context) {
  constexpr std::size_t run = linalg::Panels::run;
  linalg::PaddedMatrix loaded(scatters(x) ? 0 : std::min(run, set.rows.size()), x.columns());
  linalg::Panels panels;
  for (std::size_t first = 0; first < set.rows.size(); first += run) {
    context.poll();
    const RowList rows = set.rows.subspan(first, std::min(run, set.rows.size() - first));
    if (scatters(x)) {
      add_outer_products(x, rows, set.weights + first, sign, gram.block());
      continue;
    }
    const linalg::Block block = loaded.block().part(0, 0, rows.size(), x.columns());
    load_weighted(x, rows, set.weights + first, block);
    panels.resize(x.columns(), rows.size());
    panels.set_columns(0, block);
    linalg::add_product(gram.block(), panels, panels,
                        {.scale = sign, .result = linalg::Shape::lower, .context = context});
  }
}

}  // namespace

double Gram::row_cost(const Design& x) { return scatters(x) ? sparse_cost(x) : dense_cost(x); }

double Gram::update_cost(WeightedRows set) {
  compare(set);
  const std::size_t changes = joining_.rows.size() + leaving_.rows.size();
  return row_cost(x_) * static_cast<double>(std::min(changes, set.rows.size()));
}

void Gram::compare(WeightedRows set) {
  for (List* const list : {&joining_, &leaving_}) {
    list->rows.clear();
    list->weights.clear();
  }
  const auto note = [](List& list, RowIndex row, double weight) {
    list.rows.push_back(row);
    list.weights.push_back(weight);
  };
  const RowList held = held_.rows;
  std::size_t old = 0;
  for (std::size_t k = 0; k < set.rows.size(); ++k) {
    for (; old < held.size() && held[old] < set.rows[k]; ++old) {
      note(leaving_, held[old], held_.weights[old]);
    }
    if (old < held.size() && held[old] == set.rows[k]) {
      ++old;
    } else {
      note(joining_, set.rows[k], set.weights[k]);
    }
  }
  for (; old < held.size(); ++old) note(leaving_, held[old], held_.weights[old]);
}

void Gram::update(WeightedRows set, const runtime::Context& context) {
  const auto raise_peaks = [&] {
    for (std::size_t j = 0; j < peaks_.size(); ++j) peaks_[j] = std::max(peaks_[j], matrix_(j, j));
  };
  bool afresh = held_.rows.empty();
  if (!afresh) {
    compare(set);
    afresh = joining_.rows.size() + leaving_.rows.size() >= set.rows.size();
  }
  if (!afresh) {
    add(joining_.view(), 1.0, context);
    raise_peaks();
    add(leaving_.view(), -1.0, context);
    afresh = worn();
  }
  if (afresh) {
    matrix_ = linalg::PaddedMatrix(x_.columns(), x_.columns());
    peaks_.assign(x_.columns(), 0.0);
    add(set, 1.0, context);
    raise_peaks();
  }
  held_.rows.assign(set.rows.begin(), set.rows.end());
  held_.weights.assign(set.weights, set.weights + set.rows.size());
}

bool Gram::worn() const {
  // A rare column that has lost all its rows is left with rounding errors of its peak's size. Those
  // do no harm while they are small beside the penalty's part of the Hessian.
  constexpr double harmless_peak = 1e3;
  for (std::size_t j = 0; j < peaks_.size(); ++j) {
    if (peaks_[j] > harmless_peak && matrix_(j, j) < least_share_of_peak * peaks_[j]) return true;
  }
  return false;
}

void Gram::add(WeightedRows set, double sign, const runtime::Context& context) {
  const std::size_t columns = x_.columns();
  const double cost = row_cost(x_) * static_cast<double>(set.rows.size());
  const runtime::Context team = Design::team_for(cost, context);
  if (!scatters(x_) && columns > most_columns_for_parts) {
    return add_to(matrix_, x_, set, sign, team);
  }
  const runtime::Context sharing =
      team.at_most(static_cast<std::size_t>(cost) / (2 * columns * columns));
  std::vector<linalg::PaddedMatrix> parts(sharing.threads() - 1);
  runtime::for_each_share(
      set.rows.size(), sharing, [&](std::size_t first, std::size_t end, std::size_t member) {
        linalg::PaddedMatrix& part =
            member == 0 ? matrix_ : parts[member - 1] = linalg::PaddedMatrix(columns, columns);
        add_to(part, x_, {set.rows.subspan(first, end - first), set.weights + first}, sign,
               sharing.alone());
      });
  for (const linalg::PaddedMatrix& part : parts) {
    for (std::size_t i = 0; i < columns; ++i) {
      linalg::add_scaled(matrix_.row(i), 1.0, part.row(i), i + 1);
    }
  }
}

}  // namespace fitlet::linear
