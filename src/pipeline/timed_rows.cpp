#include "pipeline/timed_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/options.hpp"
#include "fitlet/text.hpp"
#include "linalg/samples.hpp"
#include "model/metadata_keys.hpp"
#include "pipeline/by_group.hpp"

namespace fitlet::pipeline {
namespace {

/// Returns learn(regression, times), and names the line of a time that is out of order.
template <class Learn>
auto with_times(Model& model, std::span<const RowTime> stamps, const Learn& learn) {
  auto* const regression = std::get_if<OnlineRidge>(&model.learner);
  GroupedRidge* const grouped = grouped_in(model);
  if (regression == nullptr && grouped == nullptr) {
    throw InvalidOption(spelled("path") + " is for regression, and not for classes");
  }
  std::vector<Time> times(has_time_window(model) ? stamps.size() : 0);
  std::ranges::transform(stamps.first(times.size()), times.begin(), &RowTime::time);
  try {
    return grouped != nullptr ? learn(*grouped, times) : learn(*regression, times);
  } catch (const TimeOutOfOrder& error) {
    const RowTime& stamp = stamps[error.row];
    if (stamp.text.empty()) throw;
    throw TimeOutOfOrder(
        error.row, fmt::format("the time {} on line {}", data::quote(stamp.text), stamp.line));
  }
}

}  // namespace

bool has_time_window(const Model& model) {
  if (const auto* const regression = std::get_if<OnlineRidge>(&model.learner))
    return regression->options().time_window.span != 0.0;
  return grouped_in(model) != nullptr && grouped_in(model)->options().time_window.span != 0.0;
}

void ask_for_times(const RidgeOptions& ridge, DataOptions& options) {
  options.in_order = options.in_order || ridge.forgetting < 1.0 || ridge.window != 0;
  if (ridge.time_window.span == 0.0) return;
  if (options.time.empty()) {
    throw InvalidOption(fmt::format("{} needs each row's time\n  hint: name its column with {}",
                                    spelled("time_window"), spelled("time")));
  }
  if (options.task.value_or(Task::regress) != Task::regress)
    throw InvalidOption(spelled("time_window") + " is for regression, and not for classes");
  options.task = Task::regress;
  options.dated = ridge.time_window.dated;
}

void ask_for_times(const Model& model, DataOptions& options) {
  const auto column = model.metadata.find(model::time_column_key);
  if (options.time.empty() && column != model.metadata.end()) options.time = column->second;
  const auto order = model.metadata.find(model::date_order_key);
  for (std::size_t k = 0; order != model.metadata.end() && k < date_order_names.size(); ++k) {
    if (!options.date_order && order->second == date_order_names.at(k))
      options.date_order = static_cast<DateOrder>(k);
  }
  ask_for_times(ridge_options_of(model), options);
}

void remember_time_column(Model& model, const DataOptions& options) {
  if (!has_time_window(model)) return;
  if (!options.time.empty()) model.metadata[model::time_column_key] = options.time;
  if (options.date_order) {
    model.metadata[model::date_order_key] =
        date_order_names.at(static_cast<std::size_t>(*options.date_order));
  }
}

RidgePath path_of_rows(Model& model, const Rows& rows) {
  return with_times(model, rows.times,
                    [&]<class Kind>(Kind& regression, std::span<const Time> times) {
                      if constexpr (std::same_as<Kind, GroupedRidge>) {
                        return regression.path(rows.x, rows.y.values(), rows.groups,
                                               weights_without_gaps(rows, 0, rows.size()), times);
                      } else {
                        return regression.path(rows.x, rows.y, rows.weights, times);
                      }
                    });
}

void learn_timed_rows(Model& model, const Rows& rows, std::size_t first, std::size_t count) {
  const auto part = [&](const auto& all) {
    return all.empty() ? std::span(all) : std::span(all).subspan(first, count);
  };
  with_times(model, part(rows.times),
             [&]<class Kind>(Kind& regression, std::span<const Time> times) {
               const Samples x = linalg::slice_samples(rows.x, first, count);
               if constexpr (std::same_as<Kind, GroupedRidge>) {
                 regression.partial_fit(x, rows.y.values().subspan(first, count), part(rows.groups),
                                        weights_without_gaps(rows, first, count), times);
               } else {
                 regression.partial_fit_at(times, x, MatrixView(rows.y).slice_rows(first, count),
                                           part(rows.weights));
               }
             });
}

}  // namespace fitlet::pipeline
