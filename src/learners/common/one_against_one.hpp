#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "fitlet/svm.hpp"
#include "linalg/select_rows.hpp"

// From labels to a problem for each pair of classes, and from their solutions to one model.
namespace fitlet::learners {

/// The distinct labels, in increasing order. Throws InvalidInput past svm_class_limit.
[[nodiscard]] std::vector<double> classes_in(std::span<const double> y);

/// Two places in the list of classes, first < second. The first is the positive side.
struct ClassPair {
  /// Its decision function.
  std::size_t index = 0;
  std::size_t first = 0;
  std::size_t second = 0;
};

/// The training rows by class. Without classes, as in regression, they are one problem.
class OneAgainstOne {
 public:
  /// `y` has one of `classes` for each row; a class need not have any. It is unused without
  /// classes.
  OneAgainstOne(std::vector<double> classes, std::span<const double> y, std::size_t rows);

  [[nodiscard]] const std::vector<double>& classes() const { return classes_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// For each class, its rows in increasing order.
  [[nodiscard]] const std::vector<std::vector<linalg::RowIndex>>& members() const {
    return members_;
  }

  /// In the order of the decision functions. The one problem without classes is the pair (0, 0).
  [[nodiscard]] const std::vector<ClassPair>& pairs() const { return pairs_; }
  /// The order in which to hand them to threads, so that those end together.
  [[nodiscard]] std::vector<ClassPair> largest_first() const;
  [[nodiscard]] std::size_t rows_in(const ClassPair& pair) const;

 private:
  std::vector<double> classes_;
  std::size_t rows_;
  std::vector<std::vector<linalg::RowIndex>> members_;
  std::vector<ClassPair> pairs_;
};

/// Every training row's coefficient in each of its pairs. Different pairs may be written at once.
class PairCoefficients {
 public:
  /// `problems` must outlive this. Throws InvalidInput if there is not the memory.
  explicit PairCoefficients(const OneAgainstOne& problems);

  /// That of a row of the pair's first class, or of its second.
  [[nodiscard]] double& at(const ClassPair& pair, bool in_first, linalg::RowIndex row);
  /// Laid out as SvmModel::dual_coef, with a column for every training row.
  [[nodiscard]] Matrix& values() { return values_; }

  /// Sets the model's `classes`, `n_support`, `support` and `dual_coef`. Returns the rows that are
  /// support vectors, in the model's order.
  std::vector<linalg::RowIndex> store_in(SvmModel& model) const;

 private:
  const OneAgainstOne& problems_;
  Matrix values_;
};

}  // namespace fitlet::learners
