#include <memory>

#include "commands.hpp"
#include "outputs.hpp"
#include "ridge_arguments.hpp"
#include "training.hpp"

namespace fitlet::cli {
namespace {

struct RidgeArguments {
  TrainingArguments training;
  RidgeRecipe recipe;
  std::vector<std::string> class_weight;
  std::filesystem::path resume;
  std::filesystem::path curve;
};

void run(RidgeArguments& arguments) {
  TrainingArguments& training = arguments.training;
  training.check_paths();
  RidgeRecipe& recipe = arguments.recipe;
  if (recipe.path == "-") throw UsageError("--path must be a file; stdout has the report");
  for (const std::filesystem::path& extra : {arguments.curve, recipe.path}) {
    training.data.protect_from(extra);
    claim_extra_output(extra, training.output,
                       {training.test, training.test_labels, arguments.resume});
  }
  claim_extra_output(recipe.path, arguments.curve, {});
  recipe.balance_classes = parse_class_weights(arguments.class_weight, recipe.class_weight);
  recipe.curve = !arguments.curve.empty();
  recipe.options.n_jobs = training.data.options.n_jobs;
  training.search.folds.random_state = recipe.options.random_state;

  const Training trained = arguments.resume.empty() ? training.train(recipe)
                                                    : training.go_on_from(arguments.resume, recipe);
  if (trained.curve) trained.curve->save(arguments.curve);
  training.finish(trained);
}

void set_alpha(RidgeRecipe& recipe, const std::string& text) {
  if (text != "auto") recipe.alphas = parse_numbers(text, option_named("alpha").range);
  recipe.choose_alpha = recipe.alphas.size() != 1;
  if (!recipe.choose_alpha) recipe.options.alpha = recipe.alphas.front();
}

}  // namespace

void declare_ridge(Command& command) {
  const auto arguments = std::make_shared<RidgeArguments>();
  RidgeRecipe& recipe = arguments->recipe;
  RidgeOptions& options = recipe.options;
  command.group("Ridge");
  const Option resumed = command.path("--resume", "MODEL",
                                      "Go on from this model, with its options", arguments->resume);
  command
      .option("--alpha", "A",
              "Penalty on the weights; auto, or a list A,B,C, chooses by leave-one-out",
              [&recipe](const std::string& text) { set_alpha(recipe, text); })
      .shown_as("1")
      .excludes(resumed);
  for (RidgeSetting setting : declare_ridge_options(command, options, &recipe)) {
    setting.option.excludes(resumed);
  }
  declare_groups(command, arguments->training.data.options, recipe.adaptive_std).excludes(resumed);
  const Option weighted = arguments->training.data.declare_weight(command);
  arguments->training.data.declare_time(command);
  declare_class_weight(command, arguments->class_weight).excludes(resumed);
  command.listed("probability", recipe.probability).excludes(resumed);
  const Option mapped =
      command.listed("random_features", options.random_features).excludes(resumed);
  command.number("--gamma", "That kernel's gamma", options.gamma, positive).needs(mapped);
  command.listed("select", recipe.select).excludes(mapped).excludes(weighted).excludes(resumed);
  command.path("--curve", "FILE",
               "Predict each row before learning it, and write the learning curve",
               arguments->curve);
  command.path("--path", "FILE", help_of("path"), recipe.path);
  command.listed("scale", arguments->training.scale, scaling_names)
      .shown_as("none")
      .excludes(resumed);
  arguments->training.declare_search(command).excludes(resumed);
  command.listed("random_state", options.random_state).shown_as("0").excludes(resumed);
  arguments->training.declare(command);
  command.examples(
      "  fitlet ridge houses.csv --target price --alpha auto -o houses.fitlet\n"
      "  fitlet ridge train-images-idx3-ubyte.gz --test t10k-images-idx3-ubyte.gz\n"
      "  fitlet ridge returns.csv --time date --time-window 90d --path betas.csv\n"
      "  fitlet ridge sales.csv --target units --group shop -o shops.fitlet\n"
      "  fitlet ridge today.csv --resume demand.fitlet -o demand.fitlet");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
