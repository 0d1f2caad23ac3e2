#include "learners/svm/smo.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "learners/svm/newton.hpp"
#include "learners/svm/row_cache.hpp"
#include "learners/svm/smo_passes.hpp"

namespace fitlet::svm {
namespace {

using svm::SmoScan;

// Below this size a pass costs little more than its final reductions.
constexpr std::size_t smallest_to_shrink = 192;

// Room for a cache and for those of the ever smaller problems that it shrinks to.
template <class T>
std::size_t room_for(std::size_t size) {
  const std::size_t own = size * RowCache<T>::stride_for(size);
  return size < smallest_to_shrink ? own : own + room_for<T>(size / 2);
}

struct SmoContext {
  const KernelMatrix& matrix;
  Effort& effort;
  Monitor& monitor;
  // The most rows to fill at once.
  std::size_t batch;
};

template <class T>
class Smo {
 public:
  Smo(Dual& dual, RowCache<T>& cache, const SmoContext& context)
      : dual_(dual),
        cache_(cache),
        context_(context),
        stride_(runtime::padded<T>(dual.size()) + runtime::padded<T>(1)),
        storage_(4 * stride_),
        slope_(storage_.data()),
        rise_(slope_ + stride_),
        fall_(rise_ + stride_),
        diagonal_(fall_ + stride_),
        arrays_{slope_, rise_, fall_, diagonal_} {
    for (std::size_t i = 0; i < dual.size(); ++i) {
      diagonal_[i] = static_cast<T>(context.matrix.diagonal(dual.rows[i]));
    }
  }

  void solve(double tol) {
    Effort& effort = context_.effort;
    const std::size_t size = dual_.size();
    while (true) {
      const bool crawling = effort.iterations > effort.patience;
      const std::size_t steps = crawling ? 64 : size < smallest_to_shrink ? 1000 : 50 + size / 4;
      if (advance(tol, steps)) return;
      context_.monitor.poll();
      if (crawling) {
        effort.newton_credit += static_cast<double>(8 * steps * (size + 600));
        if (effort.newton_credit > 0) take_newton_steps();
      }
      if (size < smallest_to_shrink) continue;
      const GroupExtremes groups = extremes_of(dual_);
      const std::vector<Row> active = unsettled(dual_, groups);
      if (active.size() <= size / 2) solve_part(active, std::max(tol, violation_of(groups) / 20));
    }
  }

  // Steps until a quarter of the rows are filled, and returns whether that came soon and nearly all
  // the others still want to move. Any earlier, easy problems look the same as hard ones.
  bool most_rows_wanted(double tol) {
    const std::size_t size = dual_.size();
    for (std::size_t steps = 0; 4 * cache_.filled() < size; steps += 4) {
      if (16 * steps > size || advance(tol, 4)) return false;
    }
    const std::array level = {multiplier(dual_, 0), dual_.split < size ? multiplier(dual_, 1) : 0};
    std::size_t wanted = 0;
    for (Row i = 0; i < size; ++i) {
      const double middle = level[i >= dual_.split];
      wanted += !cache_[i] && (dual_.rise(i) > middle || dual_.fall(i) < middle) ? 1 : 0;
    }
    return 10 * wanted > 9 * (size - cache_.filled());
  }

 private:
  // Takes up to `steps` steps on the dual. Returns whether there is nothing more to do.
  bool advance(double tol, std::size_t steps) {
    read_dual();
    const bool finished = iterate(tol, steps);
    for (std::size_t i = 0; i < dual_.size(); ++i)
      dual_.slope[i] = slope_[i] + levels_[i >= dual_.split];
    return finished;
  }

  // Only differences between a group's slopes matter, so they are kept about zero, where T is most
  // precise. Otherwise each step's rounding can outweigh its gain.
  void read_dual() {
    for (std::size_t group = 0; group < 2; ++group) {
      const double middle = (scans_[group].best_rise + scans_[group].least_fall) / 2;
      if (std::isfinite(middle)) levels_[group] += middle;
    }
    for (std::size_t i = 0; i < dual_.size(); ++i) {
      slope_[i] = static_cast<T>(dual_.slope[i] - levels_[i >= dual_.split]);
      read_offsets(i);
    }
  }

  void read_offsets(std::size_t i) {
    rise_[i] = static_cast<T>(dual_.rise_offset(i));
    fall_[i] = static_cast<T>(dual_.fall_offset(i));
  }

  // Takes up to `count` steps. Returns whether there is nothing more to do.
  bool iterate(double tol, std::size_t count) {
    Effort& effort = context_.effort;
    const std::int64_t before = effort.iterations;
    update_and_scan(0, diagonal_, diagonal_);
    bool finished = false;
    for (std::size_t step = 0; step < count; ++step) {
      const std::size_t group = violation(1) > violation(0) ? 1 : 0;
      finished = !(violation(group) >= tol) || effort.exhausted() || !improve(group);
      if (finished) break;
    }
    context_.monitor.add_iterations(effort.iterations - before);
    context_.monitor.set_violation(std::max(violation(0), violation(1)));
    return finished;
  }

  [[nodiscard]] double violation(std::size_t group) const {
    return static_cast<double>(scans_[group].best_rise) - scans_[group].least_fall;
  }

  // Raises the group's best riser and lowers its best partner. Fails only if values overflowed.
  bool improve(std::size_t group) {
    const std::size_t last = dual_.group_end(group);
    const std::size_t i = scans_[group].riser;
    if (i >= last) return false;
    const T* row_i = row(i);
    const std::size_t j =
        passes_.best_partner(arrays_, dual_.group_begin(group), last, scans_[group], row_i);
    if (j >= last) return false;
    const T* row_j = row(j);

    const double gap = static_cast<double>(scans_[group].best_rise) - (slope_[j] + fall_[j]);
    if (!(gap > 0)) return false;
    const double curvature = static_cast<double>(diagonal_[i]) + diagonal_[j] - 2.0 * row_i[j];
    const double ceiling = dual_.ceiling(i);
    const double floor = dual_.floor(j);
    const double headroom = ceiling - dual_.beta[i];
    const double legroom = dual_.beta[j] - floor;
    const double step =
        std::min({gap / (curvature > 0 ? curvature : least_curvature), headroom, legroom});
    dual_.beta[i] = step == headroom ? ceiling : dual_.beta[i] + step;
    dual_.beta[j] = step == legroom ? floor : dual_.beta[j] - step;
    read_offsets(i);
    read_offsets(j);
    update_and_scan(static_cast<T>(step), row_i, row_j);
    ++context_.effort.iterations;
    return true;
  }

  void update_and_scan(T step, const T* raised, const T* lowered) {
    for (std::size_t group = 0; group < 2; ++group) {
      const std::size_t first = dual_.group_begin(group);
      const std::size_t last = dual_.group_end(group);
      if (first == last) continue;
      scans_[group] = passes_.update_and_scan(arrays_, first, last, step, raised, lowered);
    }
  }

  const T* row(std::size_t variable) {
    if (!cache_[variable]) fill_with_likely_rows(static_cast<Row>(variable));
    return cache_[variable];
  }

  // One row at a time is bound by memory, so the worst violators' rows are filled along with it.
  void fill_with_likely_rows(Row variable) {
    wanted_.assign(1, variable);
    const std::size_t batch = std::min(context_.batch, 12 * (1 + cache_.filled() / 24));
    if (batch > 1) {
      candidates_.clear();
      for (Row i = 0; i < dual_.size(); ++i) {
        const SmoScan<T>& scan = scans_[i >= dual_.split];
        const T excess =
            std::max(slope_[i] + rise_[i] - scan.least_fall, scan.best_rise - slope_[i] - fall_[i]);
        if (excess > 0 && !cache_[i] && i != variable) candidates_.emplace_back(excess, i);
      }
      const auto end =
          candidates_.begin() +
          std::min<std::ptrdiff_t>(std::ssize(candidates_), static_cast<std::ptrdiff_t>(batch) - 1);
      std::partial_sort(candidates_.begin(), end, candidates_.end(), std::greater());
      for (auto at = candidates_.begin(); at != end; ++at) wanted_.push_back(at->second);
    }
    cache_.fill(wanted_);
  }

  void solve_part(std::span<const Row> variables, double tol) {
    Dual part = dual_.subset(variables);
    RowCache<T> part_cache(cache_, variables);
    Smo(part, part_cache, context_).solve(tol);
    adopt(variables, part);
  }

  void take_newton_steps() {
    std::mt19937_64 random(context_.effort.iterations);
    auto [variables, part] = newton_problem(dual_, random);
    Matrix kernel(variables.size(), variables.size());
    for (std::size_t a = 0; a < variables.size(); ++a) {
      const T* values = row(variables[a]);
      for (std::size_t b = 0; b < variables.size(); ++b) kernel(a, b) = values[variables[b]];
    }
    context_.effort.newton_credit =
        -newton_steps(part, kernel, std::numeric_limits<T>::epsilon(), context_.monitor);
    adopt(variables, part);
  }

  void adopt(std::span<const Row> variables, const Dual& part) {
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const double change = part.beta[i] - std::exchange(dual_.beta[variables[i]], part.beta[i]);
      if (change == 0) continue;
      passes_.add_scaled(dual_.slope.data(), -change, cache_[variables[i]], dual_.size());
    }
  }

  static constexpr T unbounded = std::numeric_limits<T>::infinity();

  Dual& dual_;
  RowCache<T>& cache_;
  const SmoContext& context_;
  const SmoPasses<T>& passes_ = smo_passes<T>();
  std::size_t stride_;
  runtime::AlignedVector<T> storage_;
  T* slope_;
  T* rise_;
  T* fall_;
  T* diagonal_;
  SmoArrays<T> arrays_;
  std::array<SmoScan<T>, 2> scans_{{{-unbounded, unbounded, 0}, {-unbounded, unbounded, 0}}};
  std::array<double, 2> levels_{};
  std::vector<std::pair<T, Row>> candidates_;
  std::vector<Row> wanted_;
};

}  // namespace

template <class T>
std::size_t smo_capacity(const KernelMatrix& matrix, const Workspace& workspace) {
  // n variables take 4/3 n^2 values of cache, and n * depth packed values.
  const double values = workspace.cache_bytes / sizeof(T);
  const double linear = static_cast<double>(matrix.depth()) + 160;
  const double size = (std::sqrt(linear * linear + 16 * values / 3) - linear) * 3 / 8;
  return static_cast<std::size_t>(std::clamp(size, 64.0, 1e6));
}

template <class T>
void reserve_for_smo(std::size_t size, Workspace& workspace) {
  workspace.cache.reserve<T>(room_for<T>(size));
}

template <class T>
void run_smo(Dual& dual, const KernelMatrix& matrix, double tol, Effort& effort,
             Workspace& workspace) {
  const std::size_t batch =
      matrix.cost() < 100 ? 1 : (matrix.cost() < 600 ? 24 : 48) * workspace.threads;
  const SmoContext context{matrix, effort, workspace.monitor, batch};
  RowCache<T> cache(dual.size(), workspace.cache.reserve<T>(room_for<T>(dual.size())),
                    matrix.filler<T>(dual.rows, workspace));
  Smo<T> smo(dual, cache, context);
  if (dual.size() >= smallest_to_shrink && matrix.mirroring_pays() && smo.most_rows_wanted(tol)) {
    cache.fill_rest(workspace.threads, [&](std::span<const Row> rest, kernel::BlockOf<T> square) {
      matrix.fill_square(dual.subset(rest).rows, square, workspace);
    });
  }
  smo.solve(tol);
}

template std::size_t smo_capacity<float>(const KernelMatrix&, const Workspace&);
template std::size_t smo_capacity<double>(const KernelMatrix&, const Workspace&);
template void reserve_for_smo<float>(std::size_t, Workspace&);
template void reserve_for_smo<double>(std::size_t, Workspace&);
template void run_smo<float>(Dual&, const KernelMatrix&, double, Effort&, Workspace&);
template void run_smo<double>(Dual&, const KernelMatrix&, double, Effort&, Workspace&);

}  // namespace fitlet::svm
