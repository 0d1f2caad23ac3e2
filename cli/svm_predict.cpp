#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "console.hpp"
#include "fitlet/error.hpp"
#include "fitlet/files.hpp"
#include "fitlet/libsvm.hpp"
#include "libsvm_commands.hpp"
#include "outputs.hpp"

namespace fitlet::cli {
namespace {

constexpr const char* predict_usage =
    R"(Usage: svm-predict [options] test_file model_file output_file
options:
-b probability_estimates : 1 also writes probabilities, if the model has them (default 0)
-q : quiet mode
The data may be gzipped or piped; - is standard input, or standard output.
)";

std::string output_text(SvmType type, std::span<const double> classes,
                        const LibsvmPrediction& result) {
  const auto& [predicted, chances] = result;
  fmt::memory_buffer text;
  const auto out = fmt::appender(text);
  if (chances.rows() > 0 && type == SvmType::one_class) {
    fmt::format_to(out, "label normal outlier\n");
  } else if (chances.rows() > 0) {
    fmt::format_to(out, "labels {}\n", fmt::join(classes, " "));
  }
  for (std::size_t row = 0; row < predicted.size(); ++row) {
    fmt::format_to(out, "{:.17g}", predicted[row]);
    if (chances.rows() > 0) fmt::format_to(out, " {:g}", fmt::join(chances.row(row), " "));
    text.push_back('\n');
  }
  return fmt::to_string(text);
}

void run_predict(LibsvmArguments& given) {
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

  SvmModel model = load_libsvm_model(files[1]);
  const SvmType type = model.type;
  const std::vector<double> classes = model.classes;
  if (probability && model.prob_a.empty() && classes.size() != 1) {
    throw InvalidInput("the model has no probability estimates; train it with -b 1");
  }
  const data::LibsvmRows rows = data::read_libsvm_rows(files[0]);
  const bool regression = regresses(model.type);
  if (!probability && !model.prob_a.empty()) {
    say("Model supports probability estimates, but disabled in prediction.\n");
  }
  if (probability && regression)
    say(fmt::format("{}sigma={:g}\n", laplace_preamble, model.prob_a[0]));

  const LibsvmPrediction result = predict_libsvm(std::move(model), rows, probability);
  const std::string text = output_text(type, classes, result);
  if (to_stdout) {
    print(text);
  } else {
    platform::write_atomically(
        output, [&](const platform::ByteSink& write) { write(text); },
        platform::Durability::in_cache);
  }

  const LibsvmScore score(result.predicted, rows.labels);
  say(regression ? fmt::format("Mean squared error = {:g} (regression)\n"
                               "Squared correlation coefficient = {:g} (regression)\n",
                               score.mean_squared_error, score.squared_correlation)
                 : fmt::format("Accuracy = {:g}% ({}/{}) (classification)\n", score.percent_correct,
                               score.correct, rows.labels.size()));
}

}  // namespace

constinit const LibsvmCommand svm_predict_command = {
    "svm-predict", "Predict with LIBSVM's flags and files", predict_usage, run_predict};

}  // namespace fitlet::cli
