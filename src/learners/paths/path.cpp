#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/ridge.hpp"
#include "learners/paths/path_rows.hpp"
#include "learners/paths/sliding_path.hpp"
#include "learners/ridge/window.hpp"
#include "linalg/samples.hpp"
#include "platform/memory.hpp"

namespace fitlet {
namespace paths {

/// Takes a model through the rows by its own updates, so that every option has its usual meaning.
class Follower {
 public:
  Follower(OnlineRidge& model, const PathRows& rows)
      : model_(model),
        rows_(rows),
        width_(rows.x.columns() + rows.y.columns()),
        loaded_(std::min(run, rows.size()), width_) {}

  /// Learns all that is left before row `end`. Rows that would leave the window by then are only
  /// counted.
  void learn_up_to(std::size_t end) {
    // With huber, a row that has left still has a say in the weights of later ones.
    if (end - next_ < least_block || !model_.options().has_window() ||
        model_.options().huber != 0.0) {
      for (; next_ < end; ++next_) learn_row();
      return;
    }
    const std::size_t first = std::max(next_, rows_.window_before(end).first_row);
    model_.engine().estimate.rows_seen += rows_.count_complete(next_, first);
    next_ = first;
    while (next_ < end) {
      std::size_t last = next_;
      while (last < end && rows_.is_complete(last)) ++last;
      if (last > next_) learn_block(last - next_);
      next_ = std::min(last + 1, end);
    }
    keep_window_after(end - 1);
  }

  void predict(std::size_t row, RidgePath& path) {
    if (rows_.has_features(row))
      return model_.predict_one(values(row).first(rows_.x.columns()), path.predicted.row(row));
    std::ranges::fill(path.predicted.row(row), std::numeric_limits<double>::quiet_NaN());
  }

  /// Writes the model just after the row, and its prediction for the next.
  void record(std::size_t row, RidgePath& path) {
    learn_up_to(row + 1);
    const ridge::Estimate& estimate = model_.engine().estimate;
    const ridge::RidgeArrays& arrays = estimate.arrays;
    double* coef = path.coef.row(row).data();
    for (std::size_t output = 0; output < estimate.outputs(); ++output) {
      const double* const weights = estimate.weights(output);
      double intercept = arrays.outputs[output].mean_high;
      for (std::size_t j = 0; j < estimate.features(); ++j) {
        *coef++ = weights[j];
        intercept -= weights[j] * arrays.mean_high[j];
      }
      path.intercept(row, output) = intercept;
    }
    if (row + 1 < rows_.size()) predict(row + 1, path);
  }

 private:
  /// Rows loaded at a time. Fewer pay for more calls; more are wasted where few rows are recorded.
  static constexpr std::size_t run = 64;
  /// Fewer rows than this do not repay a block's fixed cost; more would put off a cheaper refit.
  static constexpr std::size_t least_block = 16;

  std::span<const double> values(std::size_t row) {
    if (row >= loaded_end_) {
      loaded_first_ = row;
      loaded_end_ = std::min(row + run, rows_.size());
      rows_.load(row, loaded_.block().part(0, 0, loaded_end_ - row, width_));
    }
    return {loaded_.row(row - loaded_first_), width_};
  }

  void learn_row() {
    context_.poll();
    if (!rows_.is_complete(next_)) return;
    const std::span<const double> row = values(next_);
    auto& times = model_.engine().times;
    if (times) times->push_back(rows_.times[next_]);
    try {
      model_.learn_one(row.first(rows_.x.columns()), row.last(rows_.y.columns()),
                       rows_.weight(next_));
    } catch (...) {
      if (times) times->pop_back();
      throw;
    }
    keep_window_after(next_);
  }

  void learn_block(std::size_t count) {
    if (auto& times = model_.engine().times) {
      const std::span<const Time> block = rows_.times.subspan(next_, count);
      times->insert(times->end(), block.begin(), block.end());
    }
    model_.partial_fit(linalg::slice_samples(rows_.x, next_, count),
                       rows_.y.slice_rows(next_, count),
                       rows_.weights.empty() ? rows_.weights : rows_.weights.subspan(next_, count));
  }

  void keep_window_after(std::size_t row) {
    ridge::Engine& engine = model_.engine();
    if (!engine.times) return;
    const std::size_t leaving = engine.times->size() - rows_.held_after(row);
    ridge::drop_oldest(engine, leaving);
    engine.times->erase(engine.times->begin(),
                        engine.times->begin() + static_cast<std::ptrdiff_t>(leaving));
  }

  OnlineRidge& model_;
  const PathRows& rows_;
  runtime::Context context_;
  std::size_t width_;
  /// The first row that the model has not come to.
  std::size_t next_ = 0;
  linalg::PaddedMatrix loaded_;
  std::size_t loaded_first_ = 0;
  std::size_t loaded_end_ = 0;
};

namespace {

/// Calls follow(follower), and has the model learn the rest. If that throws, it is as it was.
template <class Follow>
void follow_atomically(OnlineRidge& model, const PathRows& rows, const Follow& follow) {
  // One row is learned or refused whole, and a stream of them could not pay for a copy each.
  std::optional<OnlineRidge> copy;
  Follower follower(rows.size() > 1 ? copy.emplace(model) : model, rows);
  follow(follower);
  follower.learn_up_to(rows.size());
  if (copy) model = std::move(*copy);
}

}  // namespace
}  // namespace paths

RidgePath OnlineRidge::path(const Samples& x, const MatrixView& y, std::span<const double> weights,
                            std::span<const Time> times) {
  const paths::PathRows rows(engine(), x, y, weights, times);
  const std::size_t coefficients = outputs() * engine().estimate.features();
  platform::require_memory(
      static_cast<double>(rows.size()) * static_cast<double>(coefficients * sizeof(double)),
      "the path's coefficients", "give the rows a block at a time");
  RidgePath path{Matrix::unset(rows.size(), coefficients), Matrix::unset(rows.size(), outputs()),
                 Matrix::unset(rows.size(), outputs())};
  if (rows.size() == 0) return path;
  paths::follow_atomically(*this, rows, [&](paths::Follower& follower) {
    follower.predict(0, path);
    if (paths::sliding_pays(engine(), rows)) {
      for (const std::size_t row : paths::slide(engine(), rows, path)) follower.record(row, path);
    } else {
      for (std::size_t row = 0; row < rows.size(); ++row) follower.record(row, path);
    }
  });
  return path;
}

void OnlineRidge::partial_fit_at(std::span<const Time> times, const Samples& x, const MatrixView& y,
                                 std::span<const double> weights) {
  paths::follow_atomically(*this, paths::PathRows(engine(), x, y, weights, times),
                           [](paths::Follower& /*follower*/) {});
}

}  // namespace fitlet
