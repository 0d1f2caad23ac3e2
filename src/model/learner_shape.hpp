#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/schema.hpp"

// What the records of all learners share.
namespace fitlet::model {

struct LearnerShape {
  Task task;
  std::size_t features;
  std::size_t outputs;
  std::vector<double> classes{};
  bool open_width = false;
  /// Whether each row needs a key.
  bool grouped = false;
  /// Of each group's key; 0 while there is no group.
  std::size_t key_parts = 0;
};

/// Scores that are linear in the learner's inputs: a row of `coef` and an intercept for each. They
/// are those of Answers::scores, or for a regression its outputs, unless they are `by_pairs`.
struct LinearScores {
  Matrix coef;
  std::vector<double> intercept;
  /// One for each pair of classes, in the order (0, 1), (0, 2) and so on; positive for the first.
  bool by_pairs = false;
  /// The standard errors of `coef`, if the learner knows them.
  Matrix coef_std{};
  /// If the scores are those of groups, their keys.
  std::vector<std::string> keys{};
};

template <class T>
Matrix as_column(const std::vector<T>& values) {
  Matrix column(values.size(), 1);
  std::copy(values.begin(), values.end(), column.values().begin());
  return column;
}

}  // namespace fitlet::model
