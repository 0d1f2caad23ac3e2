// Turns a GroupedRidge into plain arrays, and back.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/text.hpp"
#include "learners/grouped/group_key.hpp"
#include "learners/grouped/groups.hpp"
#include "linalg/rows.hpp"
#include "linalg/select_rows.hpp"

namespace fitlet::grouped {
namespace {

/// The columns of GroupedState::windows. The peaks of RidgeState follow them.
enum WindowColumn : std::uint8_t { kept_count, removal_count, first_peak };

constexpr std::size_t recent_error_columns = 3;

void require_stored(bool holds, std::string_view part) {
  if (!holds) throw InvalidInput(fmt::format("the stored grouped model has invalid {}", part));
}

bool has_shape(const Matrix& matrix, std::size_t rows, std::size_t columns) {
  return matrix.rows() == rows && (rows == 0 || matrix.columns() == columns) &&
         linalg::all_finite(matrix.values());
}

bool is_count(double value) {
  return value >= 0.0 && value <= data::exact_integer_limit && value == std::floor(value);
}

/// Rows from `first` on; or none, if `all` has too few.
Matrix rows_from(const Matrix& all, std::size_t first, std::size_t count) {
  if (first + count > all.rows()) return {};
  Matrix rows = Matrix::unset(count, all.columns());
  std::ranges::copy(all.values().subspan(first * all.columns(), rows.values().size()),
                    rows.values().begin());
  return rows;
}

void store_window(const RidgeState& model, std::span<double> window, GroupedState& state) {
  window[kept_count] = static_cast<double>(model.kept_rows.rows());
  window[removal_count] = static_cast<double>(model.removals);
  std::ranges::copy(model.peaks, window.begin() + first_peak);
  linalg::append_rows(model.kept_rows, state.kept_rows);
  linalg::append_rows(model.kept_times, state.kept_times);
}

/// Its rows start at `first` among all the kept ones.
void restore_window(const GroupedState& state, std::span<const double> window, std::size_t first,
                    RidgeState& model) {
  require_stored(is_count(window[kept_count]) && is_count(window[removal_count]), "windows");
  const auto count = static_cast<std::size_t>(window[kept_count]);
  model.kept_rows = rows_from(state.kept_rows, first, count);
  model.kept_times = rows_from(state.kept_times, first, count);
  model.removals = static_cast<std::uint64_t>(window[removal_count]);
  model.peaks.assign(window.begin() + first_peak, window.end());
}

/// A peak for each feature, the target and the weight.
std::size_t window_columns(std::size_t features) { return first_peak + features + 2; }

void restore_models(const GroupedState& state, GroupModels& models) {
  const Layout& layout = models.layout();
  for (std::size_t group = 0, kept = 0; group < models.size(); ++group) {
    const std::span<const double> record = state.models.row(group);
    const auto all_positive = [&](std::size_t first, std::size_t end) {
      return std::ranges::all_of(record.subspan(first, end - first),
                                 [](double value) { return value > 0.0; });
    };
    require_stored(is_count(record[Layout::rows_seen]) &&
                       all_positive(layout.diagonal(), layout.information()) &&
                       all_positive(layout.penalty(), layout.size()),
                   "factors");
    if (models.packed()) {
      std::ranges::copy(record, models.record(group));
      continue;
    }
    RidgeState model = state_in(record.data(), layout, models.options());
    if (state.windows.rows() > 0) restore_window(state, state.windows.row(group), kept, model);
    kept += model.kept_rows.rows();
    models.set(group, OnlineRidge(model));
  }
}

}  // namespace
}  // namespace fitlet::grouped

namespace fitlet {

GroupedRidge::GroupedRidge(const GroupedState& state)
    : GroupedRidge(state.features, state.options, state.adaptive_std) {
  using grouped::has_shape;
  using grouped::require_stored;
  grouped::Groups& all = *groups_;
  const GroupKeys keys =
      std::visit([](const auto& each) { return GroupKeys(std::span(each)); }, state.keys);
  const std::size_t count = grouped::size_of(keys);
  require_stored(has_shape(state.models, count, all.models.layout().size()), "models");
  require_stored(
      has_shape(state.recent_errors, adaptive_std() ? count : 0, grouped::recent_error_columns),
      "recent errors");
  require_stored(has_shape(state.windows, options().has_window() ? count : 0,
                           grouped::window_columns(features())),
                 "windows");
  add_groups(keys);
  require_stored(groups() == count, "keys");
  grouped::restore_models(state, all.models);
  for (std::size_t group = 0; group < all.recent_errors.size(); ++group) {
    const std::span<const double> row = state.recent_errors.row(group);
    all.recent_errors[group] = {row[0], row[1], row[2]};
  }
  all.lineage = state.lineage;
  all.has_large_values = state.has_large_values;
}

GroupedState GroupedRidge::state() const {
  const grouped::Groups& all = *groups_;
  const grouped::Layout& layout = all.models.layout();
  GroupedState state{.options = options(),
                     .adaptive_std = adaptive_std(),
                     .features = features(),
                     .lineage = all.lineage,
                     .has_large_values = all.has_large_values};
  if (!all.index.has_only_numbers()) state.keys.emplace<std::vector<std::string>>();
  state.models = Matrix::unset(groups(), layout.size());
  state.recent_errors = Matrix(all.recent_errors.size(), grouped::recent_error_columns);
  state.windows =
      Matrix(options().has_window() ? groups() : 0, grouped::window_columns(features()));
  for (std::size_t group = 0; group < groups(); ++group) {
    if (auto* const texts = std::get_if<std::vector<std::string>>(&state.keys)) {
      texts->push_back(grouped::stored_spelling(key(group)));
    } else {
      std::get<std::vector<std::int64_t>>(state.keys).push_back(key(group).number);
    }
    if (adaptive_std()) {
      const auto& [errors, mean_square, factor] = all.recent_errors[group];
      std::ranges::copy(std::array{errors, mean_square, factor},
                        state.recent_errors.row(group).begin());
    }
    double* const record = state.models.row(group).data();
    if (all.models.packed()) {
      std::copy_n(all.models.record(group), layout.size(), record);
      continue;
    }
    const RidgeState model = all.models.get(group).state();
    write_record(model, layout, record);
    if (state.windows.rows() > 0) grouped::store_window(model, state.windows.row(group), state);
  }
  return state;
}

}  // namespace fitlet
