#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fitlet/error.hpp"
#include "fitlet/metrics.hpp"
#include "fitlet/options.hpp"
#include "fitlet/text.hpp"

namespace fitlet {
namespace {

using enum Metrics::Average;
using Measured = const Metrics&;

constexpr Asked predictions = {};
constexpr Asked scores = {.scores = true};
constexpr Asked probabilities = {.probabilities = true};
constexpr bool by_row = true;

/// The first that suits a task is its default.
constexpr Scoring scorings[] = {
    {"accuracy", [](Measured m) { return m.accuracy(); }, true, predictions, by_row},
    {"balanced_accuracy", [](Measured m) { return m.balanced_accuracy(); }},
    {"matthews_corrcoef", [](Measured m) { return m.matthews_correlation(); }},
    {"f1", [](Measured m) { return m.f1(binary); }},
    {"f1_macro", [](Measured m) { return m.f1(macro); }},
    {"f1_micro", [](Measured m) { return m.accuracy(); }, true, predictions, by_row},
    {"f1_weighted", [](Measured m) { return m.f1(weighted); }},
    {"precision", [](Measured m) { return m.precision(binary); }},
    {"precision_macro", [](Measured m) { return m.precision(macro); }},
    {"precision_micro", [](Measured m) { return m.accuracy(); }, true, predictions, by_row},
    {"precision_weighted", [](Measured m) { return m.precision(weighted); }},
    {"recall", [](Measured m) { return m.recall(binary); }},
    {"recall_macro", [](Measured m) { return m.recall(macro); }},
    {"recall_micro", [](Measured m) { return m.accuracy(); }, true, predictions, by_row},
    {"recall_weighted", [](Measured m) { return m.recall(weighted); }},
    {"roc_auc", [](Measured m) { return m.roc_auc(); }, true, scores},
    {"average_precision", [](Measured m) { return m.average_precision(); }, true, scores},
    {"roc_auc_ovr", [](Measured m) { return m.roc_auc_ovr(); }, true, probabilities},
    {"neg_log_loss", [](Measured m) { return -m.log_loss(); }, true, probabilities, by_row},

    {"r2", [](Measured m) { return m.errors().r2(); }, false},
    {"neg_mean_squared_error", [](Measured m) { return -m.errors().mean_squared_error(); }, false,
     predictions, by_row},
    {"neg_root_mean_squared_error", [](Measured m) { return -m.errors().error(); }, false,
     predictions, by_row},
    {"neg_mean_absolute_error", [](Measured m) { return -m.errors().mean_absolute_error(); }, false,
     predictions, by_row},
    {"neg_max_error", [](Measured m) { return -m.errors().largest_error(); }, false, predictions,
     by_row},
};

}  // namespace

const Scoring& scoring_named(std::string_view name, Task task) {
  if (task == Task::multilabel && !name.empty()) {
    throw InvalidOption(
        spelled("scoring") +
        " is for one class or for amounts; several labels are scored by the share that is right");
  }
  std::vector<std::string_view> names;
  for (const Scoring& scoring : scorings) {
    if (scoring.for_classes == (task == Task::regress)) continue;
    if (name.empty() || name == scoring.name) return scoring;
    names.push_back(scoring.name);
  }
  throw InvalidOption(fmt::format("for {}, {} must be one of {}; got {}",
                                  task == Task::regress ? "regression" : "classes",
                                  spelled("scoring"), fmt::join(names, ", "), data::quote(name)));
}

}  // namespace fitlet
