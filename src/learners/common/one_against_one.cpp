#include "learners/common/one_against_one.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "fitlet/error.hpp"
#include "learners/common/pairs.hpp"
#include "platform/memory.hpp"

namespace fitlet::learners {

using linalg::RowIndex;

std::vector<double> classes_in(std::span<const double> y) {
  std::vector<double> classes;
  for (const double label : y) {
    const auto place = std::ranges::lower_bound(classes, label);
    if (place != classes.end() && *place == label) continue;
    if (classes.size() == svm_class_limit) {
      throw InvalidInput(fmt::format(
          "y has more than {} classes; if it is a quantity, use regression", svm_class_limit));
    }
    classes.insert(place, label);
  }
  return classes;
}

OneAgainstOne::OneAgainstOne(std::vector<double> classes, std::span<const double> y,
                             std::size_t rows)
    : classes_(std::move(classes)), rows_(rows), members_(classes_.size()) {
  if (classes_.empty()) {
    members_.push_back(linalg::row_range(0, rows));
    pairs_.emplace_back();
    return;
  }
  for (RowIndex row = 0; row < rows; ++row) {
    members_[std::ranges::lower_bound(classes_, y[row]) - classes_.begin()].push_back(row);
  }
  pairs_.reserve(pair_count(classes_.size()));
  for (std::size_t first = 0; first < classes_.size(); ++first) {
    for (std::size_t second = first + 1; second < classes_.size(); ++second) {
      pairs_.push_back({pairs_.size(), first, second});
    }
  }
}

std::size_t OneAgainstOne::rows_in(const ClassPair& pair) const {
  return classes_.empty() ? rows_ : members_[pair.first].size() + members_[pair.second].size();
}

std::vector<ClassPair> OneAgainstOne::largest_first() const {
  std::vector<ClassPair> sorted = pairs_;
  std::ranges::sort(sorted, std::greater(),
                    [&](const ClassPair& pair) { return std::pair(rows_in(pair), pair.index); });
  return sorted;
}

PairCoefficients::PairCoefficients(const OneAgainstOne& problems) : problems_(problems) {
  // The model takes as much again, and for each pair its intercept, report and place in the queue.
  constexpr double bytes_per_pair = 128;
  const std::size_t opponents = std::max<std::size_t>(2, problems.classes().size()) - 1;
  platform::require_memory(2.0 * sizeof(double) * static_cast<double>(opponents * problems.rows()) +
                               bytes_per_pair * static_cast<double>(problems.pairs().size()),
                           "the coefficients for this many classes and rows",
                           "use fewer of either");
  values_ = Matrix(opponents, problems.rows());
}

double& PairCoefficients::at(const ClassPair& pair, bool in_first, RowIndex row) {
  if (problems_.classes().empty()) return values_(0, row);
  return values_(in_first ? coef_row(pair.first, pair.second) : coef_row(pair.second, pair.first),
                 row);
}

std::vector<RowIndex> PairCoefficients::store_in(SvmModel& model) const {
  std::vector<char> supports(values_.columns());
  for (std::size_t r = 0; r < values_.rows(); ++r) {
    for (std::size_t row = 0; row < values_.columns(); ++row) {
      if (values_(r, row) != 0) supports[row] = 1;
    }
  }
  model.classes = problems_.classes();
  std::vector<RowIndex> support;
  for (const std::vector<RowIndex>& rows : problems_.members()) {
    const auto before = std::ssize(support);
    std::ranges::copy_if(rows, std::back_inserter(support),
                         [&](RowIndex row) { return supports[row]; });
    if (!model.classes.empty()) model.n_support.push_back(std::ssize(support) - before);
  }
  model.support.assign(support.begin(), support.end());
  model.dual_coef = Matrix(values_.rows(), support.size());
  for (std::size_t r = 0; r < values_.rows(); ++r) {
    for (std::size_t i = 0; i < support.size(); ++i) model.dual_coef(r, i) = values_(r, support[i]);
  }
  return support;
}

}  // namespace fitlet::learners
