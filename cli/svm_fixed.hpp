#pragma once

#include <optional>

#include "fitlet/fixed_svm.hpp"
#include "fitlet/svm_tuning.hpp"
#include "training.hpp"

namespace fitlet::cli {

/// `fitlet svm --fixed`.
class FixedSvmArguments {
 public:
  /// Call it after declaring the other options of the SVM.
  void declare(Command& command);
  [[nodiscard]] bool given() const { return given_; }

  /// What the options of `fitlet svm` ask for.
  struct Request {
    const SvmOptions& options;
    Scaling scaling;
    const SvmGrid& grid;
    bool tune;
    bool cross_validate;
    FoldOptions folds;
  };
  void run(const TrainingArguments& training, const Request& request) const;

 private:
  FixedFormat format_;
  bool given_ = false;
  bool floating_ = false;
  std::optional<Option> scale_;
  std::optional<Option> gamma_;
};

}  // namespace fitlet::cli
