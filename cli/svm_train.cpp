#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "console.hpp"
#include "fitlet/libsvm.hpp"
#include "fitlet/text.hpp"
#include "libsvm_commands.hpp"
#include "outputs.hpp"

namespace fitlet::cli {
namespace {

constexpr const char* train_usage = R"(Usage: svm-train [options] training_set_file [model_file]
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
  LibsvmOptions options{.warn = libsvm_warning};
  std::size_t folds = 0;
  bool quiet = false;
  std::filesystem::path data;
  std::filesystem::path model;
};

void read_flag(const std::string& flag, LibsvmArguments& given, TrainArguments& arguments) {
  SvmOptions& options = arguments.options.svm;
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
      double& weight = arguments.options.label_weights.try_emplace(label, 1.0).first->second;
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

void print_summary(const LibsvmFit& fit) {
  const SvmModel& model = fit.model;
  if (regresses(model.type) && !model.prob_a.empty()) {
    print(fmt::format("{}sigma= {:g}\n", laplace_preamble, model.prob_a[0]));
  }
  for (std::size_t function = 0; function < fit.summaries.size(); ++function) {
    const SvmSolveReport& report = model.reports[function];
    const LibsvmSummary& summary = fit.summaries[function];
    print(fmt::format("*\noptimization finished, #iter = {}\n", report.iterations));
    if (summary.nu) print(fmt::format("nu = {:f}\n", *summary.nu));
    if (model.type == SvmType::nu_svc) print(fmt::format("C = {:f}\n", report.implied));
    if (model.type == SvmType::nu_svr) print(fmt::format("epsilon = {:f}\n", report.implied));
    print(fmt::format("obj = {:f}, rho = {:f}\nnSV = {}, nBSV = {}\n", report.objective,
                      0 - model.intercept[function], summary.vectors, summary.bounded));
  }
  if (classifies(model.type)) print(fmt::format("Total nSV = {}\n", model.dual_coef.columns()));
}

void cross_validate(const TrainArguments& arguments) {
  const LibsvmScore score = cross_validate_libsvm(data::read_libsvm_rows(arguments.data),
                                                  arguments.options, arguments.folds);
  print(regresses(arguments.options.svm.type)
            ? fmt::format("Cross Validation Mean squared error = {:g}\n"
                          "Cross Validation Squared correlation coefficient = {:g}\n",
                          score.mean_squared_error, score.squared_correlation)
            : fmt::format("Cross Validation Accuracy = {:g}%\n", score.percent_correct));
}

void run_train(LibsvmArguments& given) {
  const TrainArguments arguments = parse(given);
  if (arguments.folds > 0) return cross_validate(arguments);
  protect(arguments.data, arguments.model);
  claim_output(arguments.model);
  const LibsvmFit fit = train_libsvm(data::read_libsvm_rows(arguments.data), arguments.options);
  if (!arguments.quiet) print_summary(fit);
  flush_output();
  save_libsvm_model(fit.model, arguments.model, 0);
}

}  // namespace

constinit const LibsvmCommand svm_train_command = {
    "svm-train", "Train an SVM with LIBSVM's flags and files", train_usage, run_train};

}  // namespace fitlet::cli
