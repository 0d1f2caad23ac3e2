#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "commands.hpp"
#include "fitlet/text.hpp"
#include "fixed_arguments.hpp"
#include "training.hpp"

namespace fitlet::cli {
namespace {

struct SvmArguments {
  TrainingArguments training;
  SvmRecipe recipe;
  std::vector<std::string> class_weight;
  /// For --fixed, which takes the other options from `recipe`.
  std::optional<FixedSvmRecipe> fixed;
  FixedFormat format;
  bool gamma_by_rule = false;
  /// For --linear, likewise.
  bool is_linear = false;
  LinearRecipe linear;
  /// For --centers and --max-bytes, likewise.
  std::optional<CompactOptions> compact;
  std::filesystem::path resume;
  /// Its default depends on the solver.
  std::optional<Option> tol;
};

void say_grid(const Training& trained, const Status& status) {
  const SvmTuning& tuning = *trained.tuning;
  const auto& [cs, gammas] = tuning.grid;
  const bool by_rmse = trained.scoring == "r2";
  const bool by_error = trained.scoring == "accuracy";
  const bool has_gamma = gammas != std::vector{0.0};
  std::string text = fmt::format("cross-validated {}\n{:>10}",
                                 by_rmse    ? "RMSE"
                                 : by_error ? "error"
                                            : trained.scoring,
                                 has_gamma ? "C \\ gamma" : "C");
  if (has_gamma) text += fmt::format(" {:10.4g}", fmt::join(gammas, " "));
  for (std::size_t i = 0; i < tuning.scores.size(); ++i) {
    const ValidationScore& result = tuning.scores[i];
    if (i % gammas.size() == 0) text += fmt::format("\n{:10.4g} ", cs[i / gammas.size()]);
    text += fmt::format("{:10.4g}{}",
                        by_rmse    ? std::sqrt(result.error)
                        : by_error ? result.error
                                   : result.score,
                        i == tuning.best ? '*' : ' ');
  }
  status.say(text);
  status.say(
      "the best setting's cv_ figures chose it, and so flatter it; --test gives unbiased ones");
  if (tuning.best_is_on_edge()) {
    status.say(fmt::format("the best setting is on the edge of the grid; {} to try",
                           has_gamma ? "-C and --gamma take lists" : "-C takes a list"));
  }
}

FixedSvmRecipe fixed_recipe(const SvmArguments& arguments) {
  if (arguments.gamma_by_rule) {
    throw UsageError("with --fixed, --gamma must be a power of two, such as 0.125");
  }
  const SvmOptions& options = arguments.recipe.options;
  FixedSvmRecipe recipe = *arguments.fixed;
  recipe.options = {.C = options.C,
                    .gamma = options.gamma.rule == Gamma::Rule::given ? options.gamma.value : 1.0,
                    .format = arguments.format,
                    .tol = options.tol,
                    .max_iter = options.max_iter,
                    .cache_size = options.cache_size,
                    .n_jobs = options.n_jobs,
                    .progress = options.progress,
                    .balance_classes = options.balance_classes};
  recipe.class_weight = arguments.recipe.class_weight;
  return recipe;
}

LinearRecipe linear_recipe(const SvmArguments& arguments) {
  const SvmOptions& shared = arguments.recipe.options;
  LinearRecipe recipe = arguments.linear;
  recipe.class_weight = arguments.recipe.class_weight;
  recipe.scale_c = shared.scale_c;
  LinearOptions& options = recipe.options;
  options.C = shared.C;
  if (!shared.scale_epsilon) options.epsilon = shared.epsilon;
  options.balance_classes = shared.balance_classes;
  options.probability = shared.probability;
  options.random_state = shared.random_state;
  if (arguments.tol->given()) options.tol = shared.tol;
  options.max_iter = shared.max_iter;
  options.n_jobs = shared.n_jobs;
  return recipe;
}

CompactRecipe compact_recipe(const SvmArguments& arguments) {
  const SvmOptions& shared = arguments.recipe.options;
  CompactRecipe recipe{*arguments.compact, arguments.recipe.class_weight};
  CompactOptions& options = recipe.options;
  options.C = shared.C;
  options.gamma = shared.gamma;
  if (!shared.scale_epsilon) options.epsilon = shared.epsilon;
  options.balance_classes = shared.balance_classes;
  options.probability = shared.probability;
  options.random_state = shared.random_state;
  options.n_jobs = shared.n_jobs;
  return recipe;
}

Training train_exact(const SvmArguments& arguments) {
  const Status& status = arguments.training.report.status;
  SvmRecipe recipe = arguments.recipe;
  std::string outlook;
  recipe.options.progress = shown_on(status, &outlook);
  recipe.expect = [&](double seconds) {
    // For less, changing the command would take the user longer than waiting.
    constexpr double least_seconds = 60;
    if (seconds < least_seconds) return;
    outlook = fmt::format("about {:.0f} min", seconds / 60);
    if (recipe.options.type != SvmType::one_class) outlook += "; --centers auto takes seconds";
    status.say("the exact fit will take " + outlook);
  };
  return arguments.training.train(recipe);
}

Training train_chosen(const SvmArguments& arguments) {
  const TrainingArguments& training = arguments.training;
  if (!arguments.resume.empty()) return training.go_on_from(arguments.resume);
  if (arguments.fixed) return training.train(fixed_recipe(arguments));
  if (arguments.is_linear) return training.train(linear_recipe(arguments));
  if (arguments.compact) return training.train(compact_recipe(arguments));
  return train_exact(arguments);
}

void run(SvmArguments& arguments) {
  TrainingArguments& training = arguments.training;
  const Search& search = training.search;
  if (!search.tune && (search.grid.C.size() > 1 || search.grid.gamma.size() > 1)) {
    throw UsageError("-C and --gamma take several values only with --tune");
  }
  training.searches = training.searches || search.tune;
  training.check_paths();
  SvmOptions& options = arguments.recipe.options;
  options.balance_classes =
      parse_class_weights(arguments.class_weight, arguments.recipe.class_weight);
  options.random_state = search.folds.random_state;
  options.n_jobs = training.data.options.n_jobs;
  options.progress = shown_on(training.report.status);

  const Training trained = train_chosen(arguments);
  if (trained.tuning) say_grid(trained, training.report.status);
  training.finish(trained);
}

/// Declares an option that takes a number or "scale", as its help says.
Option number_or_scale(Command& command, std::string_view name, bool& scale,
                       const std::function<void(const std::string&, Range)>& set) {
  const OptionSpec& spec = option_named(name);
  return command.option(
      spelled(name), "X",
      fmt::format("{}; scale follows the spread of a regression's target", spec.help),
      [&scale, set, range = spec.range](const std::string& text) {
        scale = text == "scale";
        if (!scale) set(text, range);
      });
}

void declare_model(Command& command, SvmArguments& arguments) {
  SvmOptions& options = arguments.recipe.options;
  SvmGrid& grid = arguments.training.search.grid;
  command.group("SVM");
  command.listed("kernel", options.kernel, kernel_names);
  number_or_scale(command, "C", options.scale_c, [&](const std::string& text, Range range) {
    grid.C = parse_numbers(text, range);
    options.C = grid.C[0];
  }).shown_as("scale, which for classes is 1");
  command
      .option("--gamma", "X", fmt::format("{}, or scale or auto", option_named("gamma").help),
              [&](const std::string& text) {
                arguments.gamma_by_rule = text == "scale" || text == "auto";
                if (text == "auto") options.gamma = Gamma::Rule::automatic;
                if (arguments.gamma_by_rule) return;
                grid.gamma = parse_numbers(text, {.least = 0, .words = "from 0 up, scale or auto"});
                options.gamma = grid.gamma[0];
              })
      .shown_as("scale");
  command.listed("degree", options.degree).shown_as("3");
  command.listed("coef0", options.coef0);
  const Option epsilon = number_or_scale(command, "epsilon", options.scale_epsilon,
                                         [&](const std::string& text, Range range) {
                                           options.epsilon = parse_number(text, range);
                                         })
                             .shown_as("scale");
  command
      .option("--nu", "X", std::string(option_named("nu").help),
              [&](const std::string& text) {
                options.nu = parse_number(text, option_named("nu").range);
                if (options.type != SvmType::one_class) options.type = SvmType::nu_svc;
              })
      .excludes(epsilon);
  command.flag("--outliers", "Learn where the rows lie, without a target: the one-class SVM",
               [&] { options.type = SvmType::one_class; });
  declare_class_weight(command, arguments.class_weight);
  arguments.training.data.declare_weight(command, false);
  command.listed("probability", options.probability);
  command.listed("break_ties", options.break_ties);
  command.listed("scale", arguments.training.scale, scaling_names)
      .shown_as("standard; none for sparse text");
  arguments.tol = command.listed("tol", options.tol);
  command.listed("max_iter", options.max_iter);
  command.listed("cache_size", options.cache_size);
}

void declare_fixed(Command& command, SvmArguments& arguments) {
  command.group("Fixed point: the trainer of the microcontroller and the FPGA, with their bits");
  Option fixed = command.option(
      "--fixed", "I.K",
      "Integer and fraction bits, such as 6.18, or float for the same algorithm in floating point. "
      "The kernel is 2^(-gamma L1), and the defaults are --gamma 1 --scale minmax",
      [&](const std::string& text) {
        arguments.fixed = {.floating = text == "float"};
        if (text != "float") parse_format(text, arguments.format);
      });
  for (const char* name : {"--kernel", "--degree", "--coef0", "--epsilon", "--nu", "--outliers",
                           "--weight", "--probability", "--break-ties"}) {
    fixed.excludes(command.declared(name));
  }
  for (Option detail : declare_format_details(command, arguments.format)) detail.needs(fixed);
}

void declare_linear(Command& command, SvmArguments& arguments) {
  LinearRecipe& recipe = arguments.linear;
  command.group("Linear: it stops at a duality gap of --tol, by default 0.0001, of the objective");
  Option linear = command.listed("linear", arguments.is_linear);
  for (const char* name : {"--kernel", "--gamma", "--degree", "--coef0", "--nu", "--outliers",
                           "--break-ties", "--cache-size", "--fixed"}) {
    linear.excludes(command.declared(name));
  }
  command.listed("loss", recipe.loss, linear_loss_names).needs(linear);
  command.listed("penalty", recipe.options.penalty, penalty_names).needs(linear);
  const auto set_scaling = [&recipe](const std::string& text, Range range) {
    recipe.options.intercept_scaling = parse_number(text, range);
  };
  const Option scaled =
      number_or_scale(command, "intercept_scaling", recipe.scale_intercept, set_scaling)
          .shown_as("scale: 1, or more for a target that lies far from 0")
          .needs(linear);
  command
      .flag(spelled("fit_intercept", "false"), "Learn no intercept",
            [&] { recipe.options.fit_intercept = false; })
      .needs(linear)
      .excludes(scaled);
}

std::size_t parse_budget(const std::string& text) {
  const std::int64_t bytes = parse_size(text);
  if (const Range range = option_named("max_bytes").range;
      !range.contains(static_cast<double>(bytes))) {
    throw UsageError(fmt::format("must be {}, got {}", range.words, data::quote(text)));
  }
  return static_cast<std::size_t>(bytes);
}

void declare_compact(Command& command, SvmArguments& arguments) {
  const auto options = [&]() -> CompactOptions& {
    return arguments.compact ? *arguments.compact : arguments.compact.emplace();
  };
  command.group("Compact: a fixed size, in time linear in the rows; it scales and tunes itself");
  Option centers =
      command.option("--centers", "M", help_of("n_centers"), [options](const std::string& text) {
        const auto most = static_cast<std::int64_t>(option_named("n_centers").range.most);
        options().n_centers =
            text == "auto" ? 0 : static_cast<std::size_t>(parse_integer(text, 1, most));
      });
  Option bytes = command.option(
      "--max-bytes", "SIZE", help_of("max_bytes"),
      [options](const std::string& text) { options().max_bytes = parse_budget(text); });
  Option resume = command.path("--resume", "MODEL",
                               "Adapt this compact model's weights to the rows, by online ridge",
                               arguments.resume);
  for (const char* name :
       {"--kernel", "--degree", "--coef0", "--nu", "--outliers", "--break-ties", "--tol",
        "--max-iter", "--cache-size", "--fixed", "--linear", "--tune"}) {
    for (Option* compact : {&centers, &bytes, &resume}) compact->excludes(command.declared(name));
  }
  for (const char* name : {"--centers", "--max-bytes", "-C", "--gamma", "--epsilon", "--scale",
                           "--class-weight", "--probability", "--cv", "--scoring"}) {
    resume.excludes(command.declared(name));
  }
}

}  // namespace

void declare_svm(Command& command) {
  const auto arguments = std::make_shared<SvmArguments>();
  TrainingArguments& training = arguments->training;
  declare_model(command, *arguments);
  declare_fixed(command, *arguments);
  declare_linear(command, *arguments);
  const Option outliers = command.declared("--outliers");
  training.declare_search(command).excludes(outliers);
  command.listed("tune", training.search.tune).excludes(outliers);
  command.listed("random_state", training.search.folds.random_state).shown_as("0");
  declare_compact(command, *arguments);
  training.declare(command);
  command.examples(
      "  fitlet svm tumours.csv --target diagnosis --ignore id -o tumours.fitlet\n"
      "  fitlet svm tumours.csv --target diagnosis --ignore id --tune --scoring roc_auc\n"
      "  fitlet svm a9a --test a9a.t --scale none --gamma 0.05\n"
      "  fitlet svm a9a --test a9a.t --scale none --linear\n"
      "  fitlet svm gestures.csv --max-bytes 8KB -o gestures.fitlet");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
