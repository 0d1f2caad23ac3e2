#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/ridge.hpp"
#include "learners/ridge/backlog.hpp"
#include "learners/ridge/combine.hpp"
#include "learners/ridge/dual_route.hpp"
#include "learners/ridge/learner.hpp"
#include "learners/ridge/null_vectors.hpp"
#include "learners/ridge/predict.hpp"
#include "learners/ridge/select_from_state.hpp"
#include "learners/ridge/state.hpp"
#include "learners/ridge/unlearn.hpp"
#include "learners/ridge/widening.hpp"
#include "learners/ridge/wild_cells.hpp"
#include "learners/ridge/window.hpp"
#include "linalg/rows.hpp"

namespace fitlet {
namespace {

using ridge::Core;
using ridge::Learner;

void require_sizes(const Learner& learner, std::span<const double> x, std::span<const double> y) {
  if (x.size() != learner.input_size()) {
    throw InvalidInput(
        fmt::format("x has {} features, but the model expects {}", x.size(), learner.input_size()));
  }
  if (y.size() != learner.core.outputs()) {
    throw InvalidInput(fmt::format("y has {} outputs, but the model expects {}", y.size(),
                                   learner.core.outputs()));
  }
}

void require_valid(std::span<const double> values, std::string_view name) {
  linalg::require_valid_values({values.data(), 1, values.size()}, name);
}

/// Says what is wrong with a row that was refused.
[[noreturn]] void refuse_row(const Learner& learner, std::span<const double> x,
                             std::span<const double> y) {
  require_sizes(learner, x, y);
  require_valid(x, "x");
  require_valid(y, "y");
  throw InvalidInput("the row overflows the model; rescale the data");
}

// These two stay out of line, so that the short paths around them need no stack frame.

[[gnu::noinline]] void learn_any_row(Learner& learner, std::span<const double> x,
                                     std::span<const double> y, double weight) {
  Core& core = learner.core;
  if (x.size() != learner.input_size() || y.size() != core.outputs()) refuse_row(learner, x, y);
  if (weight != 1.0) ridge::require_valid_weight(weight, "sample_weight");
  if (!core.has_factors() && !learner.dual_window) {
    require_valid(x, "x");
    require_valid(y, "y");
    learner.go_online();
    core.start_factors();
  }
  const double* row = x.data();
  if (learner.map) {
    require_valid(x, "x");
    learner.map->transform_one(x, learner.mapped_row);
    row = learner.mapped_row.data();
  }
  const ridge::WildRowFilter filter{core};
  const bool learned = core.options.window != 0
                           ? ridge::slide_window(learner, {row, y.data(), weight}, nullptr)
                           : !std::isnan(core.learn_row(filter, row, y.data(), weight, nullptr));
  if (!learned) refuse_row(learner, x, y);
  // The first rows leave the most rounding, so this is done ever more seldom.
  if (core.rows_seen > core.features() && std::has_single_bit(core.rows_seen - core.features()) &&
      core.has_factors()) {
    const runtime::Uninterrupted whole;
    ridge::project_out_null_vectors(core);
  }
  if (learner.map) learner.note_inputs(MatrixView(x.data(), 1, x.size()));
}

[[gnu::noinline]] void predict_mapped_row(const Learner& learner, std::span<const double> x,
                                          std::span<double> y) {
  require_sizes(learner, x, y);
  require_valid(x, "x");
  thread_local std::vector<double> mapped;
  mapped.resize(learner.map->count());
  learner.map->transform_one(x, mapped);
  learner.core.kernels.predict(learner.core.arrays, mapped.data(), y.data());
}

}  // namespace

OnlineRidge::OnlineRidge(std::size_t features, std::size_t outputs, const RidgeOptions& options)
    : OnlineRidge(ridge::blank_learner(features, outputs, options)) {}
OnlineRidge::OnlineRidge(const RidgeState& state)
    : backlog_(std::make_unique<ridge::Backlog>(ridge::learner_from(state))),
      lineage_(state.lineage) {
  if (lineage_.empty() && rows_seen() > 0) name_by_weights();
}
OnlineRidge::OnlineRidge(Learner fitted)
    : backlog_(std::make_unique<ridge::Backlog>(std::move(fitted))) {
  if (rows_seen() > 0) name_by_weights();
}
OnlineRidge::OnlineRidge(const OnlineRidge& other)
    : backlog_(std::make_unique<ridge::Backlog>(other.learner())), lineage_(other.lineage_) {}
OnlineRidge::OnlineRidge(OnlineRidge&& other) noexcept = default;
OnlineRidge::~OnlineRidge() = default;

OnlineRidge& OnlineRidge::operator=(OnlineRidge other) noexcept {
  backlog_.swap(other.backlog_);
  lineage_ = std::move(other.lineage_);
  return *this;
}

Learner& OnlineRidge::learner() { return backlog_->current(); }
const Learner& OnlineRidge::learner() const { return backlog_->current(); }

void OnlineRidge::name_by_rows(const Samples& x, const MatrixView& y,
                               std::span<const double> weights) {
  // The weights stand for the rest of a long block, which would be costly to hash.
  if (lineage_.is_open() && !lineage_.take(x, y, weights)) name_by_weights();
}

void OnlineRidge::name_by_weights() { lineage_.settle(coef().values(), intercept(), rows_seen()); }

[[gnu::noinline]] void OnlineRidge::learn_first_row(std::span<const double> x,
                                                    std::span<const double> y, double weight) {
  learn_any_row(learner(), x, y, weight);
  lineage_.take(MatrixView(x.data(), 1, x.size()), {y.data(), 1, y.size()}, {&weight, 1});
}

void OnlineRidge::learn_one(std::span<const double> x, std::span<const double> y, double weight) {
  if (lineage_.is_open()) [[unlikely]]
    return learn_first_row(x, y, weight);
  Core& core = learner().core;
  const bool plain = core.plain && weight == 1.0 && x.size() == core.features() && y.size() == 1;
  if (plain && core.kernels.learn_plain(core.arrays, x.data(), y[0], core.options.fit_intercept,
                                        core.weight_sum)) {
    ++core.rows_seen;
  } else {
    learn_any_row(learner(), x, y, weight);
  }
}

void OnlineRidge::predict_one(std::span<const double> x, std::span<double> y) const {
  const Learner& model = learner();
  const Core& core = model.core;
  if (model.map) return predict_mapped_row(model, x, y);
  if (x.size() != core.features() || y.size() != core.outputs() ||
      !core.kernels.predict(core.arrays, x.data(), y.data())) {
    refuse_row(learner(), x, y);
  }
}

void OnlineRidge::partial_fit(const Samples& x, const MatrixView& y,
                              std::span<const double> weights) {
  backlog_->partial_fit(x, y, weights);
  name_by_rows(x, y, weights);
}

void OnlineRidge::fit(const Samples& x, const MatrixView& y, std::span<const double> weights) {
  const ridge::Batch batch = learner().batch(x, y, weights);
  Learner fresh = learner().blank();
  if (!ridge::fit_dual(fresh, batch)) fresh.learn(batch, nullptr);
  learner() = std::move(fresh);
  lineage_ = lineage_.restarted();
  name_by_rows(x, y, weights);
  lineage_.settle();
}

Matrix OnlineRidge::prequential(const Samples& x, const MatrixView& y,
                                std::span<const double> weights) {
  const ridge::Batch batch = learner().batch(x, y, weights);
  Matrix predictions(batch.rows(), outputs());
  learner().learn(batch, &predictions);
  name_by_rows(x, y, weights);
  return predictions;
}

Matrix OnlineRidge::predict(const Samples& x) const {
  return ridge::predict(learner().core, learner().inputs(x));
}

Matrix OnlineRidge::predict_std(const Samples& x) const {
  const ridge::Inputs inputs = learner().inputs(x);
  return learner().with_covariance(
      [&](const Core& core) { return ridge::predict_std(core, inputs); });
}

std::vector<double> OnlineRidge::noise_std() const {
  return learner().with_covariance(ridge::noise_std);
}

void OnlineRidge::unlearn(const Samples& x, const MatrixView& y, std::span<const double> weights) {
  ridge::unlearn(learner(), learner().batch(x, y, weights));
  if (rows_seen() == 0) {
    lineage_ = lineage_.restarted();
  } else if (x.rows() > 0 && lineage_.unlearn(x, y, weights)) {
    name_by_weights();
  }
}

void OnlineRidge::merge(const OnlineRidge& other) {
  ridge::require_compatible(learner(), other.learner());
  if (lineage_.overlaps(other.lineage_)) {
    throw InvalidInput(
        "cannot merge models that hold the same shard, since its rows would count twice\n"
        "  hint: add only new shards to a merged model, or merge the shards alone afresh");
  }
  ridge::merge(learner(), other.learner());
  lineage_.add(other.lineage_, other.rows_seen());
}

OnlineRidge OnlineRidge::rearranged(std::size_t features,
                                    std::span<const std::size_t> places) const {
  OnlineRidge result(ridge::rearranged(learner(), features, places));
  result.lineage_ = lineage_;
  return result;
}

OnlineRidge OnlineRidge::without_features(std::span<const std::size_t> dropped) const {
  OnlineRidge result(ridge::without_features(learner(), dropped));
  result.lineage_ = lineage_;
  return result;
}

OnlineRidge OnlineRidge::widened(std::size_t features, std::span<const std::size_t> places) const {
  if (random_features() != nullptr) throw InvalidInput("cannot add inputs to random features");
  if (places.size() != this->features() || places.back() >= features ||
      std::ranges::adjacent_find(places, std::greater_equal<>()) != places.end()) {
    throw InvalidInput(
        fmt::format("the {} features need increasing places below {}", this->features(), features));
  }
  return OnlineRidge(ridge::widened(state(), features, places));
}

RidgeSelection OnlineRidge::select(std::size_t count) const {
  ridge::require_selectable(options(), features(), count);
  RidgeSelection selection = learner().with_covariance([&](const Core& core) {
    return ridge::select_from_state(core, count,
                                    learner().targets == ridge::TargetKind::indicators);
  });
  selection.model.lineage_ = lineage_;
  return selection;
}

void OnlineRidge::insert_output(std::size_t position) {
  if (position > outputs()) {
    throw InvalidInput(fmt::format("position {} is past the {} outputs", position, outputs()));
  }
  if (learner().dual_window) learner().go_online();
  if (learner().deferred)
    learner().deferred = std::make_shared<ridge::DeferredCovariance>(*learner().deferred, position);
  learner().window.insert_output(position);
  learner().core.insert_output(position);
  std::vector<double>& peaks = learner().guard.peaks;
  if (!peaks.empty()) {
    peaks.insert(peaks.begin() + static_cast<std::ptrdiff_t>(learner().core.features() + position),
                 0.0);
  }
}

void OnlineRidge::erase_output(std::size_t position) {
  if (position >= outputs()) {
    throw InvalidInput(fmt::format("position {} is past the {} outputs", position, outputs()));
  }
  Learner& model = learner();
  if (model.deferred || model.dual_window) model.go_online();
  model.window.erase_output(position);
  model.core.erase_output(position);
  std::vector<double>& peaks = model.guard.peaks;
  if (!peaks.empty())
    peaks.erase(peaks.begin() + static_cast<std::ptrdiff_t>(model.core.features() + position));
}

void OnlineRidge::require_online() const { learner().require_online(); }

std::size_t OnlineRidge::features() const { return learner().input_size(); }
std::size_t OnlineRidge::outputs() const { return learner().core.outputs(); }
std::uint64_t OnlineRidge::rows_seen() const { return learner().core.rows_seen; }
const RidgeOptions& OnlineRidge::options() const { return learner().core.options; }
void OnlineRidge::set_n_jobs(int n_jobs) { learner().core.set_n_jobs(n_jobs); }

RidgeReport OnlineRidge::report() const { return learner().core.report; }
bool OnlineRidge::holds_training_rows() const { return learner().window.size() > 0; }
double OnlineRidge::weight_sum() const { return learner().core.weight_sum; }
double OnlineRidge::largest_input() const { return learner().largest_input; }

std::vector<double> OnlineRidge::feature_means() const {
  const ridge::RidgeArrays& arrays = learner().core.arrays;
  std::vector<double> means(arrays.features);
  for (std::size_t j = 0; j < means.size(); ++j)
    means[j] = arrays.mean_high[j] + arrays.mean_low[j];
  return means;
}

std::vector<double> OnlineRidge::feature_spreads() const {
  const Core& core = learner().core;
  std::vector<double> spreads(core.features());
  if (!(core.weight_sum > 0.0)) return spreads;
  if (learner().deferred) {
    spreads = learner().deferred->squares(core);
  } else if (!core.arrays.information.empty()) {
    for (std::size_t j = 0; j < spreads.size(); ++j)
      spreads[j] = core.arrays.information[j] - core.penalty[j];
  }
  for (double& spread : spreads) spread = std::sqrt(std::max(0.0, spread) / core.weight_sum);
  return spreads;
}

Matrix OnlineRidge::coef() const {
  const Core& core = learner().core;
  Matrix weights(core.outputs(), core.features());
  for (std::size_t o = 0; o < core.outputs(); ++o) {
    std::copy_n(core.weights(o), core.features(), weights.row(o).begin());
  }
  return weights;
}

std::vector<double> OnlineRidge::intercept() const { return ridge::intercept(learner().core); }
std::vector<double> OnlineRidge::penalty() const { return learner().core.penalty; }
const RandomFeatures* OnlineRidge::random_features() const { return learner().map.get(); }

RidgeState OnlineRidge::state() const {
  RidgeState state = ridge::state_of(learner(), false);
  state.lineage = lineage_;
  return state;
}

RidgeState OnlineRidge::state_with_covariance() const {
  RidgeState state = ridge::state_of(learner(), true);
  state.lineage = lineage_;
  return state;
}

}  // namespace fitlet
