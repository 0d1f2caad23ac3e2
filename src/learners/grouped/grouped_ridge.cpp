// The methods of GroupedRidge that only read, and those that make or copy a model.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "learners/grouped/groups.hpp"
#include "linalg/rows.hpp"
#include "linalg/samples.hpp"
#include "runtime/threads.hpp"

namespace fitlet::grouped {
namespace {

constexpr double unknown_prediction = std::numeric_limits<double>::quiet_NaN();
constexpr double unknown_deviation = std::numeric_limits<double>::infinity();

const RidgeOptions& for_groups(const RidgeOptions& options) {
  if (options.random_features != 0 || options.huber != 0.0) {
    throw InvalidOption(fmt::format("a grouped model cannot have {} or {}",
                                    spelled("random_features"), spelled("huber")));
  }
  return options;
}

runtime::Context team_for(const Groups& groups, std::size_t count) {
  // Reading a number of a record costs about this many multiply-adds of a matrix product.
  constexpr double per_number = 5.0;
  return runtime::Context(groups.options().n_jobs)
      .for_work(per_number * static_cast<double>(count * groups.models.layout().size()));
}

/// answer(group, x) for each row, or `if_unknown` for a key that has no group.
template <class Answer>
std::vector<double> for_each_row(const Groups& groups, const Samples& x, const GroupKeys& keys,
                                 double if_unknown, const Answer& answer) {
  // Rows are converted this many at a time, which stay in the first-level cache if they are narrow.
  constexpr std::size_t run = 256;
  groups.require_shape(x, keys);
  if (x.sparse() != nullptr) linalg::require_valid_samples(x, "X");
  std::vector<double> answers(x.rows());
  const std::size_t n = x.columns();
  const runtime::Context team = team_for(groups, x.rows());
  const auto answer_share = [&](auto each, std::size_t first, std::size_t end) {
    const std::vector<double> no_shift(n);
    Matrix rows = Matrix::unset(std::min(run, end - first), n);
    for (Index group = absent; first < end; first += run) {
      team.poll();
      const std::size_t count = std::min(run, end - first);
      if (!linalg::load_samples(x, first, no_shift.data(), {rows.values().data(), count, n, n}))
        linalg::require_valid_samples(x, "X");
      for (std::size_t i = 0; i < count; ++i) {
        group = groups.index.find(each[first + i], group);
        answers[first + i] = group != absent ? answer(group, rows.row(i).data()) : if_unknown;
      }
    }
  };
  runtime::for_each_share(x.rows(), team, [&](std::size_t first, std::size_t end, std::size_t) {
    std::visit([&](auto each) { answer_share(each, first, end); }, keys);
  });
  return answers;
}

/// A row for each group, which write(posterior, row) fills.
template <class Write>
Matrix for_each_group(const Groups& groups, std::size_t columns, const Write& write) {
  Matrix result = ridge::matrix_for("a result for every group", groups.index.size(), columns);
  const runtime::Context team = team_for(groups, result.rows());
  runtime::for_each_share(
      result.rows(), team, [&](std::size_t group, std::size_t end, std::size_t) {
        for (; group < end; ++group) {
          team.poll();
          groups.models.with_posterior(group, [&](const ridge::Posterior& model) {
            write(model, result.row(group).data());
          });
        }
      });
  return result;
}

/// value(posterior) for each group.
template <class Value, class Get>
std::vector<Value> list_by_group(const Groups& groups, const Get& value) {
  std::vector<Value> values(groups.index.size());
  for (std::size_t group = 0; group < values.size(); ++group)
    values[group] = static_cast<Value>(groups.models.with_posterior(group, value));
  return values;
}

void require_group(const Groups& groups, std::size_t group) {
  if (group >= groups.index.size())
    throw InvalidInput(fmt::format("group {} is past the {} groups", group, groups.index.size()));
}

}  // namespace

Matrix as_doubles(const Samples& x) {
  Matrix rows = Matrix::unset(x.rows(), x.columns());
  const std::vector<double> no_shift(x.columns());
  linalg::load_samples(x, 0, no_shift.data(),
                       {rows.values().data(), x.rows(), x.columns(), x.columns()});
  return rows;
}

Groups::Groups(std::size_t features, const RidgeOptions& chosen, bool adaptive)
    : adaptive_std(adaptive), models(features, for_groups(chosen)) {}

void Groups::require_shape(const Samples& x, const GroupKeys& keys) const {
  linalg::require_columns(x, features());
  if (size_of(keys) != x.rows())
    throw InvalidInput(fmt::format("X has {} rows, but groups has {}", x.rows(), size_of(keys)));
  if (x.rows() >= absent)
    throw InvalidInput(fmt::format("a block must have fewer than {} rows", absent));
}

void Groups::require_valid_row(std::span<const double> x) const {
  if (x.size() != features()) {
    throw InvalidInput(
        fmt::format("x has {} features, but the model expects {}", x.size(), features()));
  }
  if (!std::ranges::all_of(x,
                           [](double value) { return std::fabs(value) <= linalg::largest_value; }))
    linalg::require_valid_values({x.data(), 1, x.size()}, "x");
}

}  // namespace fitlet::grouped

namespace fitlet {

using grouped::absent;
using grouped::Groups;
using grouped::Index;
using ridge::Posterior;

GroupedRidge::GroupedRidge(std::size_t features, const RidgeOptions& options, bool adaptive_std)
    : groups_(std::make_unique<Groups>(features, options, adaptive_std)) {}
GroupedRidge::GroupedRidge(const GroupedRidge& other)
    : groups_(std::make_unique<Groups>(*other.groups_)) {}
GroupedRidge::GroupedRidge(GroupedRidge&& other) noexcept = default;
GroupedRidge::~GroupedRidge() = default;

GroupedRidge& GroupedRidge::operator=(GroupedRidge other) noexcept {
  groups_.swap(other.groups_);
  return *this;
}

void GroupedRidge::add_groups(const GroupKeys& keys) {
  groups_->adding_groups([&] {
    static_cast<void>(grouped::group_rows(keys, groups_->index, groups_->run_of));
    groups_->match_index();
  });
}

double GroupedRidge::predict_one(std::span<const double> x, const GroupKey& key) const {
  groups_->require_valid_row(x);
  const Index group = groups_->index.find(key);
  return group != absent ? groups_->models.predict(group, x.data()) : grouped::unknown_prediction;
}

double GroupedRidge::predict_one_std(std::span<const double> x, const GroupKey& key) const {
  groups_->require_valid_row(x);
  const Index group = groups_->index.find(key);
  return group != absent ? groups_->predict_std(group, x.data()) : grouped::unknown_deviation;
}

std::vector<double> GroupedRidge::predict(const Samples& x, const GroupKeys& keys) const {
  return grouped::for_each_row(
      *groups_, x, keys, grouped::unknown_prediction,
      [&](Index group, const double* row) { return groups_->models.predict(group, row); });
}

std::vector<double> GroupedRidge::predict_std(const Samples& x, const GroupKeys& keys) const {
  return grouped::for_each_row(
      *groups_, x, keys, grouped::unknown_deviation,
      [&](Index group, const double* row) { return groups_->predict_std(group, row); });
}

std::vector<double> GroupedRidge::leverage(const Samples& x, const GroupKeys& keys) const {
  return grouped::for_each_row(
      *groups_, x, keys, grouped::unknown_deviation, [&](Index group, const double* row) {
        return groups_->models.with_posterior(
            group, [&](const Posterior& model) { return model.leverage(row); });
      });
}

void GroupedRidge::bounds(std::span<const double> x, std::span<const double> widths,
                          std::span<double> scores) const {
  groups_->require_valid_row(x);
  if (scores.size() != groups() || (widths.size() != 1 && widths.size() != groups())) {
    throw InvalidInput(fmt::format(
        "expected one width or one for each of the {} groups, and as many scores; got {} and {}",
        groups(), widths.size(), scores.size()));
  }
  if (!linalg::all_finite(widths)) throw InvalidInput("a width is not finite");
  for (std::size_t group = 0; group < scores.size(); ++group) {
    const double width = widths[widths.size() == 1 ? 0 : group];
    scores[group] = groups_->models.with_posterior(group, [&](const Posterior& model) {
      const double spread = std::sqrt(model.leverage(x.data()));
      return std::isinf(spread) ? spread : model.predict(x.data()) + width * spread;
    });
  }
}

std::size_t GroupedRidge::groups() const { return groups_->index.size(); }

GroupKey GroupedRidge::key(std::size_t group) const {
  grouped::require_group(*groups_, group);
  return groups_->index.key(group);
}

std::size_t GroupedRidge::key_parts() const { return groups_->index.parts(); }

std::vector<KeyColumn> GroupedRidge::key_columns() const {
  std::vector<KeyColumn> columns(key_parts());
  for (std::size_t part = 0; part < columns.size(); ++part)
    columns[part] = groups_->index.column(part);
  return columns;
}

std::optional<std::size_t> GroupedRidge::find(const GroupKey& key) const {
  const Index group = groups_->index.find(key);
  return group != absent ? std::optional<std::size_t>(group) : std::nullopt;
}

OnlineRidge GroupedRidge::group(std::size_t group) const {
  grouped::require_group(*groups_, group);
  // From its state, a model names itself by its weights, so a merge can tell two such copies.
  return OnlineRidge(groups_->models.get(group).state());
}

double GroupedRidge::feature_mean(std::size_t group, std::size_t feature) const {
  grouped::require_group(*groups_, group);
  if (feature >= features())
    throw InvalidInput(fmt::format("feature {} is past the {} features", feature, features()));
  return groups_->models.with_posterior(group, [&](const Posterior& model) {
    return model.mean_high[feature] + model.mean_low[feature];
  });
}

Matrix GroupedRidge::coef() const {
  return grouped::for_each_group(*groups_, features(), [](const Posterior& model, double* row) {
    std::copy_n(model.weights, model.features, row);
  });
}

std::vector<double> GroupedRidge::intercept() const {
  return grouped::list_by_group<double>(*groups_,
                                        [](const Posterior& model) { return model.intercept(); });
}

std::vector<double> GroupedRidge::noise_std() const {
  return grouped::list_by_group<double>(*groups_,
                                        [](const Posterior& model) { return model.noise_std(); });
}

std::vector<std::int64_t> GroupedRidge::group_rows() const {
  return grouped::list_by_group<std::int64_t>(
      *groups_, [](const Posterior& model) { return model.rows_seen; });
}

Matrix GroupedRidge::coef_std() const {
  return grouped::for_each_group(*groups_, features(), [](const Posterior& model, double* row) {
    model.coef_std(model.noise_std(), row);
  });
}

Matrix GroupedRidge::covariance() const {
  return grouped::for_each_group(
      *groups_, features() * features(),
      [](const Posterior& model, double* row) { model.covariance(model.noise_std(), row); });
}

Matrix GroupedRidge::leverage(const Samples& x) const {
  linalg::require_columns(x, features());
  linalg::require_valid_samples(x, "X");
  const Matrix rows = grouped::as_doubles(x);
  return grouped::for_each_group(*groups_, x.rows(), [&](const Posterior& model, double* values) {
    for (std::size_t row = 0; row < x.rows(); ++row)
      values[row] = model.leverage(rows.row(row).data());
  });
}

Matrix GroupedRidge::sample_coef(std::size_t size, std::uint64_t random_state,
                                 double noise_std) const {
  ridge::require_valid_noise(noise_std);
  Matrix draws = ridge::matrix_for("the draws", size, groups() * features());
  std::mt19937_64 random(random_state);
  for (std::size_t group = 0; group < groups(); ++group) {
    groups_->models.with_posterior(group, [&](const Posterior& model) {
      model.draw(noise_std > 0.0 ? noise_std : model.noise_std(), random, draws,
                 group * features());
    });
  }
  return draws;
}

std::size_t GroupedRidge::features() const { return groups_->features(); }
const RidgeOptions& GroupedRidge::options() const { return groups_->options(); }
bool GroupedRidge::adaptive_std() const { return groups_->adaptive_std; }

std::uint64_t GroupedRidge::rows_seen() const {
  const std::vector<std::int64_t> rows = group_rows();
  return static_cast<std::uint64_t>(std::accumulate(rows.begin(), rows.end(), std::int64_t{0}));
}

void GroupedRidge::set_n_jobs(int n_jobs) { groups_->models.set_n_jobs(n_jobs); }

const Lineage& GroupedRidge::lineage() const { return groups_->lineage; }
void GroupedRidge::set_lineage(Lineage lineage) { groups_->lineage = std::move(lineage); }

}  // namespace fitlet
