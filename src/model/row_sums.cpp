#include "model/row_sums.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace fitlet::model {
namespace {

/// A difference this small beside its terms is rounding. A smaller share would keep the rounding of
/// long sums; a larger one would lose digits that unlearning promises.
constexpr double cancelled_share = 1e-13;

template <class Operation>
void combine(RowSums& sums, const RowSums& other, const Operation& operation) {
  sums.weight = operation(sums.weight, other.weight);
  for (const auto list : {&RowSums::present, &RowSums::missing, &RowSums::targets})
    std::ranges::transform(sums.*list, other.*list, (sums.*list).begin(), operation);
}

}  // namespace

double difference(double sum, double less) {
  return std::fabs(sum - less) <= cancelled_share * std::fabs(sum) ? 0.0 : sum - less;
}

RowSums blank_sums(const Schema& schema) {
  const std::vector<double> features(schema.columns.empty() ? 0 : schema.features);
  const std::size_t targets = schema.task == Task::classify ? schema.labels.size() : schema.outputs;
  return {.present = features, .missing = features, .targets = std::vector<double>(targets)};
}

void add(RowSums& sums, const RowSums& more) {
  sums.rows += more.rows;
  combine(sums, more, std::plus<>());
}

void subtract(RowSums& sums, const RowSums& less) {
  sums.rows -= std::min(sums.rows, less.rows);
  const bool emptied = sums.rows == 0;
  combine(sums, less, [&](double sum, double part) { return emptied ? 0 : difference(sum, part); });
}

bool means_differ(const RowSums& first, const RowSums& second) {
  const auto same = [&](double one, double other) {
    return difference(one * second.weight, other * first.weight) == 0.0;
  };
  return !std::ranges::equal(first.present, second.present, same) ||
         !std::ranges::equal(first.targets, second.targets, same);
}

void rearrange(std::vector<double>& values, std::size_t size, std::span<const std::size_t> places) {
  std::vector<double> moved(size);
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (places[k] != dropped) moved[places[k]] = values[k];
  }
  values = std::move(moved);
}

}  // namespace fitlet::model
