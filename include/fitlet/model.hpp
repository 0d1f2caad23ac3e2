#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "fitlet/answers.hpp"
#include "fitlet/compact.hpp"
#include "fitlet/facts.hpp"
#include "fitlet/fixed_svm.hpp"
#include "fitlet/grouped_ridge.hpp"
#include "fitlet/ledger.hpp"
#include "fitlet/linear.hpp"
#include "fitlet/matrix.hpp"
#include "fitlet/ridge.hpp"
#include "fitlet/ridge_classifier.hpp"
#include "fitlet/rows.hpp"
#include "fitlet/samples.hpp"
#include "fitlet/scaler.hpp"
#include "fitlet/schema.hpp"
#include "fitlet/svm.hpp"

namespace fitlet {

using Learner = std::variant<OnlineRidge, OnlineRidgeClassifier, OnlineRidgeMultiLabel,
                             SvmPredictor, FixedPointSvm, LinearSvm, CompactSvm, GroupedRidge>;

/// A learner with all that it takes to apply it to a data file. This is what a model file holds.
///
/// Rows pass from the file through `schema` (see DataReader), then transform(), then `learner`.
struct Model {
  /// A learner whose features are numbered and unscaled.
  explicit Model(Learner fitted);
  /// Throws InvalidInput if the parts do not fit together.
  Model(Schema columns, Scaler scaling, Learner fitted);

  Schema schema;
  Scaler scaler;
  Learner learner;
  /// Text that is stored with the model and means nothing to it.
  std::map<std::string, std::string> metadata;
  /// Of a ridge model that has learned a table.
  std::optional<Ledger> ledger;

  /// Turns encoded rows into what the learner takes.
  [[nodiscard]] SampleMatrix transform(SampleMatrix x) const;

  /// Rows by schema.outputs, from encoded rows. Schema::label_of() spells a class.
  /// A fixed-point learner adds the number of inputs that it clamped to `clamped`.
  [[nodiscard]] Matrix predict(SampleMatrix x, std::uint64_t* clamped = nullptr) const;

  /// The same, with what else is asked for. Throws InvalidInput if the learner does not give that.
  [[nodiscard]] Answers answer(SampleMatrix x, Asked asked) const;

  /// The same for rows with their keys and gaps, which a grouped model needs. It uses up rows.x.
  [[nodiscard]] Answers answer(Rows& rows, Asked asked) const;

  /// A classifier's, in the order of its scores and probabilities; otherwise empty.
  [[nodiscard]] std::vector<double> classes() const;
  /// As in the model file, such as "ridge" or "svm".
  [[nodiscard]] std::string_view learner_name() const;
  /// Whether the learner is of a kind that the functions of online_model.hpp take.
  [[nodiscard]] bool learns_online() const;
  [[nodiscard]] bool gives_probabilities() const;
  /// Whether inputs outside a range are clamped to it, as in fixed point.
  [[nodiscard]] bool clamps_inputs() const;

  /// Whether a saved file has training rows in it: support vectors, or a window.
  [[nodiscard]] bool holds_training_rows() const;

  void set_n_jobs(int n_jobs);

  /// The kind of learner, its size and its options.
  [[nodiscard]] Facts describe() const;

  /// Replaces the file in one step: after a failure or a crash it is the old one or the new one.
  /// Throws FileError, also if the file is claimed by an OutputFile, such as a running stream's.
  void save(const std::filesystem::path& path) const;
  [[nodiscard]] std::string to_bytes() const;
  /// Writes those bytes to the memory that `allocate` returns for their size, which spares a copy.
  void to_bytes(const std::function<char*(std::size_t)>& allocate) const;

  /// These throw InvalidInput for anything but a whole, undamaged model. load() also takes the
  /// model files of LIBSVM.
  [[nodiscard]] static Model load(const std::filesystem::path& path);
  [[nodiscard]] static Model from_bytes(std::string_view bytes);
};

/// Model::answer(), for a learner that is kept apart and rows that are already transformed.
[[nodiscard]] Answers answer_by_group(const GroupedRidge& learner, Rows& rows, Asked asked);

/// The options that train() gave an SVM and that the learner does not hold, such as "C", from a
/// model's metadata. A class's own weight is "class_weight.LABEL".
[[nodiscard]] Facts remembered_options(const std::map<std::string, std::string>& metadata);

/// The names of the columns by their roles, and the first LIBSVM index.
[[nodiscard]] Facts describe_columns(const Schema& schema);

/// Throws InvalidInput if the parts of `model` do not fit together.
void validate(const Model& model);

}  // namespace fitlet
