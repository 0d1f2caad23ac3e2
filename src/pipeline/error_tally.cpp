#include "fitlet/error_tally.hpp"

#include <algorithm>
#include <cmath>

namespace fitlet {

void ErrorTally::add(std::span<const double> predicted, std::span<const double> target,
                     double weight) {
  ++rows_;
  weight_ += weight;
  bool any_wrong = false;
  for (std::size_t output = 0; output < means_.size(); ++output) {
    const double miss = std::fabs(predicted[output] - target[output]);
    squared_error_ += weight * miss * miss;
    absolute_error_ += weight * miss;
    largest_error_ = std::max(largest_error_, miss);
    if (miss != 0.0) {
      wrong_values_ += weight;
      any_wrong = true;
    }
    // Welford's update, which a large mean does not upset.
    const double step = weight * (target[output] - means_[output]);
    means_[output] = rows_ == 1 ? target[output] : means_[output] + step / weight_;
    squared_spread_ += step * (target[output] - means_[output]);
  }
  if (any_wrong) wrong_rows_ += weight;
}

double ErrorTally::error() const { return error_since(ErrorTally(task_, 0)); }

double ErrorTally::error_since(const ErrorTally& earlier) const {
  const double count = values() - earlier.values();
  return task_ == Task::regress ? std::sqrt((squared_error_ - earlier.squared_error_) / count)
                                : (wrong_values_ - earlier.wrong_values_) / count;
}

double ErrorTally::r2() const {
  if (squared_spread_ > 0) return 1 - squared_error_ / squared_spread_;
  return squared_error_ == 0 ? 1 : 0;
}

void ErrorTally::add_facts(const std::string& prefix, Facts& facts) const {
  facts.emplace_back(prefix + "_rows", static_cast<std::int64_t>(rows_));
  if (task_ == Task::regress) {
    facts.emplace_back(prefix + "_rmse", error());
    facts.emplace_back(prefix + "_mae", mean_absolute_error());
    if (squared_spread_ > 0) facts.emplace_back(prefix + "_r2", r2());
    return;
  }
  facts.emplace_back(prefix + "_errors", static_cast<std::int64_t>(wrong_values_));
  facts.emplace_back(prefix + "_error", error());
  if (task_ == Task::multilabel) facts.emplace_back(prefix + "_row_error", wrong_rows_ / weight_);
}

}  // namespace fitlet
