#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "console.hpp"
#include "data/readers/libsvm_rows.hpp"
#include "fitlet/error.hpp"
#include "libsvm_commands.hpp"
#include "model/libsvm_model.hpp"
#include "outputs.hpp"

namespace fitlet::cli {
namespace {

constexpr const char* usage = R"(Usage: svm-predict [options] test_file model_file output_file
options:
-b probability_estimates : 1 also writes probabilities, if the model has them (default 0)
-q : quiet mode
The data may be gzipped or piped; - is standard input, or standard output.
)";

SvmModel load(const std::string& path) {
  platform::InputFile file(path);
  data::Input input(file);
  if (!model::is_libsvm_model(input.peek(16))) {
    throw InvalidInput(file.name() +
                       ": this is no LIBSVM model, or it is cut off\n"
                       "  hint: `fitlet predict` takes fitlet's own models too");
  }
  return model::read_libsvm_model(input);
}

// Keeps just the support vectors' columns of a precomputed kernel, and numbers them so.
SampleMatrix rows_for(SvmModel& model, data::LibsvmRows& rows) {
  if (model.kernel.type != KernelType::precomputed) return std::move(rows.x);
  std::vector<std::int64_t> serials;
  for (std::int64_t& row : model.support) {
    serials.push_back(row + 1);
    row = std::ssize(serials) - 1;
  }
  model.features = serials.size();
  return data::kernel_values(rows, serials);
}

// LIBSVM's rule for -b 1. Everywhere else, fitlet's label is that of the vote.
std::vector<double> most_probable(const Matrix& chances, std::span<const double> classes) {
  std::vector<double> labels(chances.rows());
  for (std::size_t row = 0; row < chances.rows(); ++row) {
    labels[row] = classes[std::ranges::max_element(chances.row(row)) - chances.row(row).begin()];
  }
  return labels;
}

std::string output_text(const SvmModel& model, std::span<const double> predicted,
                        const Matrix& chances) {
  fmt::memory_buffer text;
  const auto out = fmt::appender(text);
  if (chances.rows() > 0 && model.type == SvmType::one_class) {
    fmt::format_to(out, "label normal outlier\n");
  } else if (chances.rows() > 0) {
    fmt::format_to(out, "labels {}\n", fmt::join(model.classes, " "));
  }
  for (std::size_t row = 0; row < predicted.size(); ++row) {
    fmt::format_to(out, "{:.17g}", predicted[row]);
    if (chances.rows() > 0) fmt::format_to(out, " {:g}", fmt::join(chances.row(row), " "));
    text.push_back('\n');
  }
  return fmt::to_string(text);
}

void run(LibsvmArguments& given) {
  bool probability = false;
  bool quiet = false;
  for (std::string flag; !(flag = given.next_flag()).empty();) {
    if (flag == "-b") {
      probability = given.integer(0, 1) == 1;
    } else if (flag == "-q") {
      quiet = true;
    } else {
      given.refuse_flag();
    }
  }
  const std::vector<std::string> files = given.files(3, 3);
  const std::string& output = files[2];
  protect(files[0], output);
  protect(files[1], output);
  const bool to_stdout = output == "-" || output == "/dev/stdout";
  if (!to_stdout) claim_output(output);
  const auto say = [quiet](const std::string& text) { print(quiet ? "" : text); };

  SvmModel loaded = load(files[1]);
  const bool certain = classifies(loaded.type) && loaded.classes.size() == 1;
  if (probability && loaded.prob_a.empty() && !certain) {
    throw InvalidInput("the model has no probability estimates; train it with -b 1");
  }
  data::LibsvmRows rows = data::read_libsvm_rows(files[0]);
  const SampleMatrix x = rows_for(loaded, rows);
  const SvmPredictor predictor(std::move(loaded));
  const SvmModel& model = predictor.model();
  const bool regression = regresses(model.type);
  if (!probability && !model.prob_a.empty()) {
    say("Model supports probability estimates, but disabled in prediction.\n");
  }
  if (probability && regression)
    say(fmt::format("{}sigma={:g}\n", laplace_preamble, model.prob_a[0]));

  const bool estimated = probability && !certain;
  Matrix chances = estimated && !regression ? predictor.predict_proba(x) : Matrix();
  const std::vector<double> predicted = estimated && classifies(model.type)
                                            ? most_probable(chances, model.classes)
                                            : predictor.predict(x);
  if (probability && certain) {
    chances = Matrix(predicted.size(), 1);
    std::ranges::fill(chances.values(), 1.0);
  }
  const std::string text = output_text(model, predicted, chances);
  if (to_stdout) {
    print(text);
  } else {
    platform::write_atomically(
        output, [&](const platform::ByteSink& write) { write(text); },
        platform::Durability::in_cache);
  }

  const LibsvmScore score(predicted, rows.labels);
  say(regression ? fmt::format("Mean squared error = {:g} (regression)\n"
                               "Squared correlation coefficient = {:g} (regression)\n",
                               score.mean_squared_error, score.squared_correlation)
                 : fmt::format("Accuracy = {:g}% ({}/{}) (classification)\n", score.percent_correct,
                               score.correct, predicted.size()));
}

}  // namespace

constinit const LibsvmCommand svm_predict_command = {
    "svm-predict", "Predict with LIBSVM's flags and files", usage, run};

}  // namespace fitlet::cli
