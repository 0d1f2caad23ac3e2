#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "fitlet/data.hpp"
#include "fitlet/folds.hpp"
#include "fitlet/learning_curve.hpp"
#include "fitlet/model.hpp"
#include "fitlet/svm_tuning.hpp"

// From a data file to a model, as the command and Python do it:
//
//     fitlet::train("tumours.csv", {fitlet::SvmRecipe()}, {.target = {"diagnosis"}})
//         .model.save("tumours.fitlet");
//
// Everything here throws InvalidInput, FileError and Cancelled.

namespace fitlet {

/// Weights of classes, by the names that the data gives them.
using NamedWeights = std::vector<std::pair<std::string, double>>;

/// Online ridge, as a regression or a classifier by the data's task. It does not scale by default.
struct RidgeRecipe {
  RidgeOptions options{};
  /// Chooses alpha by leave-one-out error, among `alphas` or else from the default grid.
  bool choose_alpha = false;
  std::vector<double> alphas{};
  /// If not 0, keeps this many features, which leave-one-out error picks.
  std::size_t select = 0;
  /// Predicts each row before learning it, for Training::curve.
  bool curve = false;
  /// If not empty, a CSV file to write the coefficients after each row to. Rows with gaps are then
  /// passed over.
  std::filesystem::path path{};
  /// Chooses the forgetting by prequential error, among `forgettings` or else from the default
  /// grid. With this or with huber, that error also chooses alpha.
  bool choose_forgetting = false;
  std::vector<double> forgettings{};
  /// See RidgeClassOptions. The weights are by the classes' spellings in the data.
  NamedWeights class_weight{};
  bool balance_classes = false;
  bool probability = false;
  /// For data with a column of keys, which gives a GroupedRidge; see that.
  bool adaptive_std = false;

  [[nodiscard]] bool has_class_options() const {
    return balance_classes || probability || !class_weight.empty();
  }
};

/// A kernel SVM, by default on standardised features.
struct SvmRecipe {
  /// `type` says whether to use nu, or to detect outliers; the data's task settles the rest.
  SvmOptions options{.scale_c = true, .scale_epsilon = true};
  /// By the classes' spellings in the data.
  NamedWeights class_weight{};
  /// If set, it is told before a fit on many rows about how many seconds that will take.
  std::function<void(double seconds)> expect{};
};

/// The fixed-point SVM, by default on features scaled to [0, 1].
struct FixedSvmRecipe {
  FixedSvmOptions options{};
  /// Runs the same algorithm in floating point.
  bool floating = false;
  /// By the classes' spellings in the data.
  NamedWeights class_weight{};
};

/// A linear SVM, by default on standardised features.
struct LinearRecipe {
  /// Its `loss` is not read.
  LinearOptions options{};
  /// By default the squared hinge for classes. For amounts it is the epsilon-insensitive loss,
  /// which the L1 penalty needs squared.
  std::optional<LinearLoss> loss{};
  /// By the classes' spellings in the data.
  NamedWeights class_weight{};
  /// These make a regression indifferent to its target's unit and origin. They multiply C by
  /// natural_c(), and `intercept_scaling` by the number of spreads that the mean target is from 0.
  bool scale_c = true;
  bool scale_intercept = true;
};

/// A compact SVM. It scales the features itself, whatever Recipe::scale says.
struct CompactRecipe {
  /// The data settles its `regression` and `reserved_bytes`.
  CompactOptions options{};
  /// By the classes' spellings in the data.
  NamedWeights class_weight{};
};

using LearnerRecipe =
    std::variant<RidgeRecipe, SvmRecipe, FixedSvmRecipe, LinearRecipe, CompactRecipe>;

/// Cross-validation before the fit on all rows.
struct Search {
  /// Picks an SVM's C and gamma from `grid`. Without it, the options are only scored.
  bool tune = false;
  SvmGrid grid{};
  /// See scoring_named(). By default, an SVM's errors count by their classes' weights.
  std::string scoring{};
  /// They are stratified only if the task has classes.
  FoldOptions folds{};
  /// If not empty, used in place of `folds`.
  std::vector<Fold> given_folds{};
};

struct Recipe {
  LearnerRecipe learner{};
  /// Empty for the learner's default.
  std::optional<Scaling> scale{};
  std::optional<Search> search{};
  /// Told what the data was taken to be, as soon as that is settled.
  std::function<void(const Schema&, const DataSummary&)> data_read{};
  /// The positive one of two classes, as the data spells it; by default, see positive_place().
  std::string pos_label{};
};

/// What a training run found, beside its model.
struct TrainingReport {
  DataSummary summary{};
  /// Such as "cv_error" and "selected".
  Facts facts{};
  /// Such as that a solver stopped short.
  std::vector<std::string> warnings{};
  /// The scores of an SVM's grid, and the name of their measure.
  std::optional<SvmTuning> tuning{};
  std::string scoring{};
  /// The alphas that ridge chose among, and their mean squared leave-one-out errors.
  std::vector<double> alphas{};
  std::vector<double> alpha_errors{};
  /// The same for the forgetting, with the errors of choose_forgetting().
  std::vector<double> forgettings{};
  std::vector<double> forgetting_errors{};
  std::optional<LearningCurve> curve{};
};

struct Training : TrainingReport {
  Model model;
};

/// Throws InvalidOption for a recipe that no data could suit.
void validate(const Recipe& recipe);

/// Throws InvalidInput unless the fixed-point SVM can learn the data: one class a row, unweighted.
void require_classes(const Dataset& data);

/// Reads, scales, cross-validates and fits. Ridge without a search or a scaler takes the rows a
/// block at a time, in memory that does not grow with them. So does a compact SVM without a search,
/// which keeps them in a temporary file.
[[nodiscard]] Training train(const DataInput& input, const Recipe& recipe = {},
                             DataOptions options = {});
[[nodiscard]] Training train(Dataset data, const Recipe& recipe = {});

/// Goes on from a ridge model, which learns any new classes and categories too; or adapts the
/// weights of a compact SVM, which has no curve.
[[nodiscard]] Training resume(Model model, const DataInput& input, const DataOptions& options = {},
                              bool curve = false);

}  // namespace fitlet
