#pragma once

#include <map>
#include <memory>

#include "fitlet/train.hpp"
#include "pipeline/cross_validation.hpp"

namespace fitlet::pipeline {

/// What train() needs of a kind of learner. Each alternative of LearnerRecipe has the two functions
/// below, or train() does not compile.
class Trainer {
 public:
  Trainer() = default;
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  virtual ~Trainer() = default;

  [[nodiscard]] virtual Scaling scaling() const = 0;
  /// If so, a search counts errors by the weights of their classes.
  [[nodiscard]] virtual bool weighs_classes() const { return false; }
  /// Scores the options; or, if the search tunes, takes on the best of its grid and scores that.
  virtual ValidationScore search(const Rows& rows, const Experiment& experiment,
                                 const Search& search, TrainingReport& report) = 0;
  /// On rows that are already scaled.
  virtual Model fit(const Schema& schema, const Rows& rows, TrainingReport& report) = 0;
};

// Refuses options that no data could suit, before any is read.
void require_valid_recipe(const RidgeRecipe& learner, const Recipe& recipe);
void require_valid_recipe(const SvmRecipe& learner, const Recipe& recipe);
void require_valid_recipe(const FixedSvmRecipe& learner, const Recipe& recipe);
void require_valid_recipe(const LinearRecipe& learner, const Recipe& recipe);
void require_valid_recipe(const CompactRecipe& learner, const Recipe& recipe);

// Fits the options to the data's task, or refuses the data.
std::unique_ptr<Trainer> make_trainer(const RidgeRecipe& learner, const Recipe& recipe,
                                      const Dataset& data);
std::unique_ptr<Trainer> make_trainer(const SvmRecipe& learner, const Recipe& recipe,
                                      const Dataset& data);
std::unique_ptr<Trainer> make_trainer(const FixedSvmRecipe& learner, const Recipe& recipe,
                                      const Dataset& data);
std::unique_ptr<Trainer> make_trainer(const LinearRecipe& learner, const Recipe& recipe,
                                      const Dataset& data);
std::unique_ptr<Trainer> make_trainer(const CompactRecipe& learner, const Recipe& recipe,
                                      const Dataset& data);

// Reads the rows as the learner needs them, and completes `options` to that end. Without an
// overload of its own, a learner gets all its rows at once.
template <class AnyRecipe>
Training train_on_input(const AnyRecipe& /*learner*/, const Recipe& recipe, const DataInput& input,
                        DataOptions& options) {
  return train(read_training_data(input, options), recipe);
}
Training train_on_input(const RidgeRecipe& learner, const Recipe& recipe, const DataInput& input,
                        DataOptions& options);
Training train_on_input(const SvmRecipe& learner, const Recipe& recipe, const DataInput& input,
                        DataOptions& options);
Training train_on_input(const CompactRecipe& learner, const Recipe& recipe, const DataInput& input,
                        DataOptions& options);

/// Whether it is a ridge that can learn without seeing all the rows at once.
[[nodiscard]] bool is_blockwise_ridge(const Recipe& recipe);

/// The place of the class that the user has named in `option`. A number may be spelled another way.
[[nodiscard]] std::size_t class_named(std::string_view option, const std::string& name,
                                      std::span<const std::string> labels);

/// The positive one of two classes: that which is `named`, or else by the weight of each one's
/// rows. Empty for any other number.
[[nodiscard]] std::string positive_label(const std::string& named, const Schema& schema,
                                         const std::map<double, double>& totals);

// Keep, for remembered_options(), what a fit used and its learner does not hold. A value that is
// the `usual` one in every front is left out.
void remember_option(Model& model, std::string_view name, const std::string& value);
void remember_option(Model& model, std::string_view name, double value,
                     std::optional<double> usual = {});
/// Those that all SVMs have.
template <class Options>
void remember_shared_options(Model& model, const Options& used) {
  const Options usual;
  if (used.balance_classes) remember_option(model, "class_weight", "balanced");
  for (const auto& [label, weight] : used.class_weight)
    remember_option(model, "class_weight." + model.schema.label_of(label), weight);
  if constexpr (requires { used.tol; }) {
    remember_option(model, "tol", used.tol, usual.tol);
    if (used.max_iter >= 0) remember_option(model, "max_iter", std::to_string(used.max_iter));
  }
  if constexpr (requires { used.random_state; }) {
    if (used.random_state != usual.random_state)
      remember_option(model, "random_state", std::to_string(used.random_state));
  }
}

/// The host's fit and the FPGA core's keep the same.
void remember_fixed_options(Model& model, const FixedSvmOptions& used);

/// Adds the weights that the user gave by name to those by the classes' places in the schema.
void weigh_named_classes(const NamedWeights& named, const Schema& schema,
                         std::map<double, double>& class_weight);

/// Throws InvalidOption if the recipe names an unknown class, or has such options for another task.
[[nodiscard]] RidgeClassOptions class_options_of(const RidgeRecipe& recipe, const Schema& schema);

/// Throws InvalidInput unless there is one target, which is not a single class.
void require_svm_target(const Schema& schema);

/// Ridge that writes RidgeRecipe::path. It holds all the rows only to scale them.
[[nodiscard]] Training train_with_path(const DataInput& input, const RidgeRecipe& learner,
                                       Scaling scaling, const DataOptions& options);
/// Throws InvalidOption unless the recipe is one ridge regression with given options.
void require_recipe_for_path(const Recipe& recipe);
/// validate(), and that the recipe suits any groups.
void require_valid(const Recipe& recipe, const DataOptions& options);

/// Ridge that holds only a block of the rows.
[[nodiscard]] Training train_in_blocks(const DataInput& input, const RidgeRecipe& learner,
                                       const DataOptions& options);

/// resume() for a compact SVM.
[[nodiscard]] Training adapt(Model model, const DataInput& input, const DataOptions& options);

}  // namespace fitlet::pipeline
