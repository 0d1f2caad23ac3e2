#include "learners/paths/sliding_path.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "learners/paths/precise_path.hpp"
#include "linalg/targets.hpp"
#include "runtime/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/paths/sliding_path.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "linalg/simd-inl.hpp"
// These build on the headers above, and the second on the first.
#include "learners/paths/window_sums-inl.hpp"
//
#include "learners/paths/lane_solver-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::paths::HWY_NAMESPACE {

/// One thread's share of a path.
template <std::size_t Features>
class Slider {
 public:
  Slider(const ridge::Engine& model, const PathRows& rows, RidgePath& path)
      : layout_{model.estimate.features(), model.estimate.outputs()},
        rows_(rows),
        path_(path),
        sums_(layout_, model.estimate.options.fit_intercept, rows.most_held()),
        loaded_((run + 1) * layout_.width()),
        totals_(lanes * layout_.size()),
        alpha_(model.estimate.options.alpha),
        // A sum's roundings add up as a random walk does. A few more come from the elimination.
        rounding_(std::numeric_limits<double>::epsilon() * (2 + std::sqrt(rows.most_held()) / 4)) {
    if constexpr (Features == 0) scratch_.resize(Solver::scratch_size(layout_));
  }

  /// Fills the window with the rows that it holds just before row `end`.
  void warm_up(const ridge::KeptRows& kept, std::size_t end, const runtime::Context& context) {
    const PathRows::Reach reach = rows_.window_before(end);
    for (std::size_t age = kept.size() - reach.kept_rows; age < kept.size(); ++age) {
      const ridge::RowView row = kept.at(age);
      std::copy_n(row.y, layout_.outputs(), std::copy_n(row.x, layout_.features(), loaded(0)));
      sums_.push(loaded(0), row.weight);
    }
    for (std::size_t first = reach.first_row; first < end; first += run) {
      context.poll();
      load(first);
      for (std::size_t row = first; row < std::min(first + run, end); ++row) {
        if (rows_.is_complete(row)) sums_.push(loaded(row - first), rows_.weight(row));
      }
    }
  }

  std::vector<std::size_t> slide(std::size_t first, std::size_t end,
                                 const runtime::Context& context) {
    for (; first < end; first += run) {
      context.poll();
      load(first);
      for (std::size_t row = first; row < std::min(first + run, end); row += lanes) {
        const std::size_t count = std::min(lanes, end - row);
        for (std::size_t lane = 0; lane < count; ++lane) {
          const double* const z = loaded(row + lane - first);
          if (rows_.is_complete(row + lane)) {
            sums_.push(z, rows_.weight(row + lane));
            sums_.keep(rows_.held_after(row + lane));
          }
          sums_.total(z + layout_.width(), &totals_[lane * layout_.size()]);
        }
        solve(row, count);
      }
    }
    return std::move(doubtful_);
  }

 private:
  using Solver = LaneSolver<SumsLayout<Features>>;

  /// Rows loaded at a time. Fewer pay for more calls; more would crowd the sums out of the cache.
  static constexpr std::size_t run = 64;

  double* loaded(std::size_t row) { return &loaded_[row * layout_.width()]; }

  /// Loads a run, and the row after it.
  void load(std::size_t first) {
    rows_.load(first, {loaded(0), std::min(run + 1, rows_.size() - first), layout_.spare(),
                       layout_.width()});
  }

  /// Writes the first `count` lanes to a column of `matrix`, from `row` down.
  static HWY_INLINE void write(VecF64 vector, std::size_t count, Matrix& matrix, std::size_t row,
                               std::size_t column) {
    const std::size_t stride = matrix.columns();
    double* const out = matrix.values().data() + row * stride + column;
    if (stride == 1 && count == lanes) return hn::StoreU(vector, f64, out);
    HWY_ALIGN double values[lanes];
    hn::Store(vector, f64, values);
    FITLET_UNROLL
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (lane < count) out[lane * stride] = values[lane];
    }
  }

  HWY_INLINE void solve(std::size_t first, std::size_t count) {
    // The compiler keeps a local array in registers, and drops the work on its unused columns.
    HWY_ALIGN double local[Solver::scratch_size({})];
    Solver solver(layout_, totals_.data(), alpha_, rounding_,
                  Features != 0 ? local : scratch_.data());
    auto accurate = hn::FirstN(f64, lanes);
    for (std::size_t output = 0; output < layout_.outputs(); ++output) {
      const auto solution = solver.solve(output, [&](std::size_t feature, VecF64 weight) HWY_ATTR {
        write(weight, count, path_.coef, first, output * layout_.features() + feature);
      });
      write(solution.intercept, count, path_.intercept, first, output);
      write(solution.predicted, std::min(count, rows_.size() - first - 1), path_.predicted,
            first + 1, output);
      accurate = hn::And(accurate, solution.accurate);
    }
    if (hn::AllTrue(f64, accurate)) return;
    HWY_ALIGN double passed[lanes];
    hn::Store(hn::IfThenElseZero(accurate, hn::Set(f64, 1.0)), f64, passed);
    for (std::size_t lane = 0; lane < count; ++lane) {
      if (passed[lane] == 0.0) doubtful_.push_back(first + lane);
    }
  }

  SumsLayout<Features> layout_;
  const PathRows& rows_;
  RidgePath& path_;
  WindowSums<SumsLayout<Features>> sums_;
  runtime::AlignedVector<double> loaded_;
  runtime::AlignedVector<double> totals_;
  runtime::UnsetVector<double> scratch_;
  double alpha_;
  double rounding_;
  std::vector<std::size_t> doubtful_;
};

/// Up to this many features, with one output, have code of their own. It saves less with each, and
/// each takes as long to compile.
constexpr std::size_t most_unrolled_features = 3;

template <std::size_t Features>
std::vector<std::size_t> slide_unrolled(const ridge::Engine& model, const PathRows& rows,
                                        std::size_t first, std::size_t end, RidgePath& path,
                                        const runtime::Context& context) {
  if constexpr (Features > 0) {
    if (model.estimate.features() != Features || model.estimate.outputs() != 1)
      return slide_unrolled<Features - 1>(model, rows, first, end, path, context);
  }
  Slider<Features> slider(model, rows, path);
  slider.warm_up(model.window, first, context);
  return slider.slide(first, end, context);
}

std::vector<std::size_t> slide_share(const ridge::Engine& model, const PathRows& rows,
                                     std::size_t first, std::size_t end, RidgePath& path,
                                     const runtime::Context& context) {
  return slide_unrolled<most_unrolled_features>(model, rows, first, end, path, context);
}

}  // namespace fitlet::paths::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::paths {
namespace {

/// Summing the window first costs about as much as updating the model for one part in this many of
/// its rows. With more, a short block pays for a long window; with less, it takes the slow route.
constexpr std::size_t window_parts = 4;

}  // namespace

bool sliding_pays(const ridge::Engine& model, const PathRows& rows) {
  const RidgeOptions& options = model.estimate.options;
  return options.has_window() && options.random_features == 0 && options.huber == 0.0 &&
         model.estimate.features() <= most_sliding_features && rows.size() > 1 &&
         window_parts * rows.size() >= rows.most_held();
}

std::vector<std::size_t> slide(const ridge::Engine& model, const PathRows& rows, RidgePath& path) {
  // A row takes about as long as this many multiply-adds of a matrix product, for each entry of A.
  constexpr double work_per_entry = 20;
  const auto width = static_cast<double>(model.estimate.features() + model.estimate.outputs());
  // Each member sums a window before it starts.
  const runtime::Context team =
      runtime::Context(model.estimate.options.n_jobs)
          .for_work(static_cast<double>(rows.size()) * width * width * work_per_entry)
          .at_most(rows.size() / (rows.most_held() + 1));
  std::vector<std::vector<std::size_t>> shares(team.threads());
  runtime::for_each_share(
      rows.size(), team, [&](std::size_t first, std::size_t end, std::size_t member) {
        shares[member] = FITLET_DISPATCH(slide_share)(model, rows, first, end, path, team);
        solve_precisely(model, rows, shares[member], path, team);
      });
  std::vector<std::size_t> doubtful;
  for (const auto& share : shares) doubtful.insert(doubtful.end(), share.begin(), share.end());
  return doubtful;
}

}  // namespace fitlet::paths
#endif
