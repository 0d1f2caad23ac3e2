#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <numeric>

#include "console.hpp"
#include "data/readers/libsvm_rows.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/svm_tuning.hpp"
#include "learners/common/pairs.hpp"
#include "libsvm_commands.hpp"
#include "model/libsvm_model.hpp"
#include "outputs.hpp"

namespace fitlet::cli {
namespace {

constexpr const char* usage = R"(Usage: svm-train [options] training_set_file [model_file]
options:
-s svm_type : 0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR
-t kernel_type : 0 linear        u'*v
                 1 polynomial    (gamma*u'*v + coef0)^degree
                 2 radial basis  exp(-gamma*|u-v|^2) (default)
                 3 sigmoid       tanh(gamma*u'*v + coef0)
                 4 precomputed   rows are "label 0:serial_number 1:K(x,x1) 2:K(x,x2) ..."
-d degree : of the polynomial kernel (default 3)
-g gamma : of the kernel (default 1/num_features)
-r coef0 : of the kernel (default 0)
-c cost : C of C-SVC, epsilon-SVR and nu-SVR (default 1)
-n nu : of nu-SVC, one-class and nu-SVR (default 0.5)
-p epsilon : errors up to this are free in epsilon-SVR (default 0.1)
-m cachesize : megabytes of kernel values to keep (default 100)
-e epsilon : tolerance of the stopping rule (default 0.001)
-h shrinking : 0 or 1; the result is the same, and fitlet always shrinks
-b probability_estimates : 1 also fits probabilities (default 0)
-wi weight : multiplies C for class i, in C-SVC (default 1)
-v n : n-fold cross-validation, in place of a model
-q : quiet mode
The data may be gzipped or piped; - is standard input.
)";

// What an infinite weight becomes: the most that a fit takes, and no bound in practice.
constexpr double largest_weight = 1e100;

struct TrainArguments {
  SvmOptions options{.gamma = 0.0, .cache_size = 100};
  std::map<double, double> label_weights;
  std::size_t folds = 0;
  bool quiet = false;
  std::filesystem::path data;
  std::filesystem::path model;
};

void read_flag(const std::string& flag, LibsvmArguments& given, TrainArguments& arguments) {
  SvmOptions& options = arguments.options;
  if (flag.size() > 2 && flag[1] != 'w') given.refuse_flag();
  switch (flag[1]) {
      // clang-format off
    case 's': options.type = static_cast<SvmType>(given.integer(0, 4)); break;
    case 't': options.kernel = static_cast<KernelType>(given.integer(0, 4)); break;
    case 'd': options.degree = given.integer(0, INT32_MAX); break;
    case 'g': options.gamma = given.number(not_negative); break;
    case 'r': options.coef0 = given.number(); break;
    case 'c': options.C = given.number_or_infinity(); break;
    case 'n': options.nu = given.number(); break;
    case 'p': options.epsilon = given.number(); break;
    case 'm': options.cache_size = given.number_or_infinity(positive); break;
    case 'e': options.tol = given.number(positive); break;
    case 'h': given.integer(0, 1); break;
    case 'b': options.probability = given.integer(0, 1) == 1; break;
    case 'v': arguments.folds = static_cast<std::size_t>(given.integer(2, INT32_MAX)); break;
    case 'q': arguments.quiet = true; break;
    // clang-format on
    case 'w': {
      const double label = data::to_number(std::string_view(flag).substr(2));
      if (label != std::floor(label)) throw UsageError(flag + " must name a class, as -w1 does");
      double& weight = arguments.label_weights.try_emplace(label, 1.0).first->second;
      weight *= std::min(given.number_or_infinity(not_negative), largest_weight);
      break;
    }
    default:
      given.refuse_flag();
  }
}

TrainArguments parse(LibsvmArguments& given) {
  TrainArguments arguments;
  for (std::string flag; !(flag = given.next_flag()).empty();) read_flag(flag, given, arguments);
  const std::vector<std::string> files = given.files(1, 2);
  arguments.data = files[0];
  const std::string stem = files[0] == "-" ? "stdin" : arguments.data.filename().string();
  arguments.model = files.size() == 2 ? files[1] : stem + ".model";
  return arguments;
}

// Replaces each label by its place in LIBSVM's order of classes, and returns that: the order of
// first appearance, except that +1 goes before -1 if there are no others.
std::vector<double> number_classes(data::LibsvmRows& rows) {
  std::vector<double> classes;
  std::map<double, double> places;
  for (std::size_t row = 0; row < rows.labels.size(); ++row) {
    const double label = rows.labels[row];
    if (label != std::floor(label) || std::abs(label) > INT32_MAX) {
      throw InvalidInput(
          fmt::format("{}: the label is {}, expected a 32-bit whole number\n"
                      "  hint: for regression, use -s 3 or -s 4",
                      rows.place(row), label));
    }
    if (places.emplace(label, classes.size()).second) classes.push_back(label);
  }
  if (classes == std::vector{-1.0, 1.0}) {
    classes = {1, -1};
    std::swap(places[1], places[-1]);
  }
  for (double& label : rows.labels) label = places[label];
  return classes;
}

// The lines that LIBSVM prints for one decision function, whose classes are `sides`.
std::string summary_of(const SvmModel& model, const SvmOptions& options,
                       std::span<const double> labels, std::array<std::size_t, 2> sides) {
  using enum SvmType;
  const bool classifier = classifies(model.type);
  const std::size_t function =
      classifier ? learners::pair_index(sides[0], sides[1], model.classes.size()) : 0;
  const SvmSolveReport& report = model.reports[function];
  std::array<double, 2> bounds{};
  std::size_t rows = classifier ? 0 : labels.size();
  std::size_t vectors = 0;
  std::size_t bounded = 0;
  double mass = 0;
  for (std::size_t side = 0; side < (classifier ? 2 : 1); ++side) {
    const std::size_t own = sides[side];
    bounds[side] = model.type == nu_svc ? report.implied : model.type == one_class ? 1 : options.C;
    std::span<const double> coefs = model.dual_coef.row(0);
    if (classifier) {
      const auto counts = std::span(model.n_support).first(own);
      coefs = model.dual_coef.row(learners::coef_row(own, sides[1 - side]))
                  .subspan(std::accumulate(counts.begin(), counts.end(), std::int64_t{0}),
                           model.n_support[own]);
      rows += std::ranges::count(labels, own);
      const auto weight = options.class_weight.find(static_cast<double>(own));
      if (model.type == c_svc && weight != options.class_weight.end())
        bounds[side] *= weight->second;
    }
    for (const double coef : coefs) {
      mass += std::abs(coef);
      vectors += coef != 0 ? 1 : 0;
      bounded += coef != 0 && std::abs(coef) >= bounds[side] * (1 - 1e-14) ? 1 : 0;
    }
  }

  std::string text = fmt::format("*\noptimization finished, #iter = {}\n", report.iterations);
  if (model.type == epsilon_svr || (model.type == c_svc && bounds[0] == bounds[1])) {
    text += fmt::format("nu = {:f}\n", mass / (bounds[0] * static_cast<double>(rows)));
  }
  if (model.type == nu_svc) text += fmt::format("C = {:f}\n", report.implied);
  if (model.type == nu_svr) text += fmt::format("epsilon = {:f}\n", report.implied);
  return text + fmt::format("obj = {:f}, rho = {:f}\nnSV = {}, nBSV = {}\n", report.objective,
                            0 - model.intercept[function], vectors, bounded);
}

void print_summary(const SvmModel& model, const SvmOptions& options,
                   std::span<const double> labels) {
  if (regresses(model.type) && !model.prob_a.empty()) {
    print(fmt::format("{}sigma= {:g}\n", laplace_preamble, model.prob_a[0]));
  }
  if (!classifies(model.type)) return print(summary_of(model, options, labels, {0, 0}));
  for (std::size_t i = 0; i < model.classes.size(); ++i) {
    for (std::size_t j = i + 1; j < model.classes.size(); ++j) {
      print(summary_of(model, options, labels, {i, j}));
    }
  }
  print(fmt::format("Total nSV = {}\n", model.dual_coef.columns()));
}

void cross_validate(const Samples& x, std::span<const double> labels,
                    const TrainArguments& arguments) {
  const SvmOptions& options = arguments.options;
  if (arguments.folds > labels.size()) {
    libsvm_warning(fmt::format("there are {} folds but {} rows; each row will be a fold",
                               arguments.folds, labels.size()));
  }
  const std::vector<Fold> folds = make_folds(
      labels,
      {.count = std::min(arguments.folds, labels.size()), .stratify = classifies(options.type)});
  // A single class is always predicted, as constant_model() does.
  std::vector<double> predicted(labels.size());
  if (!classifies(options.type) || std::ranges::max(labels) > 0) {
    SvmValidation result = cross_validate_svm(x, labels, options, folds, Scaling::none);
    if (!result.warning.empty()) libsvm_warning(result.warning);
    predicted = std::move(result.predicted);
  }
  const LibsvmScore score(predicted, labels);
  print(regresses(options.type)
            ? fmt::format("Cross Validation Mean squared error = {:g}\n"
                          "Cross Validation Squared correlation coefficient = {:g}\n",
                          score.mean_squared_error, score.squared_correlation)
            : fmt::format("Cross Validation Accuracy = {:g}%\n", score.percent_correct));
}

// What LIBSVM makes of a single class: a model that always predicts it.
SvmModel constant_model(const SvmOptions& options) {
  libsvm_warning("training data in only one class; the model will always predict it");
  SvmModel model;
  model.type = options.type;
  model.kernel = {options.kernel, options.gamma.value, options.degree, options.coef0};
  model.classes = {0};
  model.n_support = {0};
  model.dual_coef = Matrix(1, 0);
  return model;
}

void run(LibsvmArguments& given) {
  TrainArguments arguments = parse(given);
  SvmOptions& options = arguments.options;
  if (arguments.folds == 0) {
    protect(arguments.data, arguments.model);
    claim_output(arguments.model);
  }
  data::LibsvmRows rows = data::read_libsvm_rows(arguments.data);
  if (options.gamma.value == 0 && rows.x.columns() > 1) {
    options.gamma = 1 / static_cast<double>(rows.x.columns() - 1);
  }
  const std::vector<double> classes =
      classifies(options.type) ? number_classes(rows) : std::vector<double>();
  for (const auto& [label, weight] : arguments.label_weights) {
    const auto place = std::ranges::find(classes, label);
    if (place != classes.end()) {
      options.class_weight[static_cast<double>(place - classes.begin())] = weight;
    } else if (classifies(options.type)) {
      libsvm_warning(fmt::format("class label {} specified in weight is not found", label));
    }
  }
  const bool precomputed = options.kernel == KernelType::precomputed;
  const auto serials = precomputed ? data::serial_numbers(rows) : std::vector<std::int64_t>();
  const Matrix gram = data::kernel_values(rows, serials);
  const Samples x = precomputed ? Samples(gram) : Samples(rows.x);
  if (arguments.folds > 0) return cross_validate(x, rows.labels, arguments);

  SvmModel model = classes.size() == 1 ? constant_model(options) : fit_svm(x, rows.labels, options);
  if (!model.converged()) libsvm_warning(model.warning);
  if (options.probability && options.type == SvmType::one_class && model.prob_a.empty()) {
    libsvm_warning("there are fewer than 5 inliers or outliers, too few to estimate probabilities");
  }
  if (!arguments.quiet) print_summary(model, options, rows.labels);
  model.classes = classes;
  if (precomputed) {
    for (std::int64_t& row : model.support) row = serials[row] - 1;
    model.features = static_cast<std::size_t>(std::ranges::max(serials));
  }
  flush_output();
  model::write_libsvm_model(model, 0, arguments.model);
}

}  // namespace

constinit const LibsvmCommand svm_train_command = {
    "svm-train", "Train an SVM with LIBSVM's flags and files", usage, run};

}  // namespace fitlet::cli
