#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "fitlet/error.hpp"
#include "fitlet/linear.hpp"
#include "fitlet/options.hpp"
#include "linalg/rows.hpp"

namespace fitlet {
namespace {

std::size_t place_named(std::string_view option, std::span<const std::string_view> names,
                        std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InvalidOption(fmt::format("{} must be one of {}, got \"{}\"", spelled(option),
                                    fmt::join(names, ", "), name));
  }
  return static_cast<std::size_t>(found - names.begin());
}

bool is_known(LinearLoss loss, Penalty penalty) {
  return static_cast<std::size_t>(loss) < linear_loss_names.size() &&
         static_cast<std::size_t>(penalty) < penalty_names.size();
}

}  // namespace

LinearLoss linear_loss_named(std::string_view name) {
  return static_cast<LinearLoss>(place_named("loss", linear_loss_names, name));
}

Penalty penalty_named(std::string_view name) {
  return static_cast<Penalty>(place_named("penalty", penalty_names, name));
}

void validate(const LinearOptions& options) {
  if (!is_known(options.loss, options.penalty)) throw InvalidOption("unknown loss or penalty");
  require_in_range("C", options.C);
  if (std::isinf(options.C)) {
    throw InvalidOption(spelled("C") + " must be finite for a linear SVM, got inf");
  }
  require_in_range("epsilon", options.epsilon);
  if (options.fit_intercept) require_in_range("intercept_scaling", options.intercept_scaling);
  require_in_range("tol", options.tol);
  require_in_range("max_iter", static_cast<double>(options.max_iter));
  for (const auto& [label, weight] : options.class_weight) require_in_range("class_weight", weight);
  if (options.penalty == Penalty::l1 && !is_squared(options.loss)) {
    throw InvalidOption(
        fmt::format("{} needs a squared loss, got {}", spelled("penalty", "l1"),
                    spelled("loss", linear_loss_names[static_cast<std::size_t>(options.loss)])));
  }
  if (classifies(options.loss)) return;
  if (options.probability) throw InvalidOption(spelled("probability") + " is for classification");
  if (options.balance_classes || !options.class_weight.empty()) {
    throw InvalidOption(spelled("class_weight") + " is for classification");
  }
}

std::int64_t LinearModel::iterations() const {
  return reports.empty() ? 0 : std::ranges::max(reports, {}, &LinearReport::iterations).iterations;
}

double LinearModel::gap() const {
  return reports.empty() ? 0 : std::ranges::max(reports, {}, &LinearReport::gap).gap;
}

void validate(const LinearModel& model) {
  const auto require = [](bool holds, std::string_view fault) {
    if (!holds) throw InvalidInput(fmt::format("the linear model is not valid: {}", fault));
  };
  require(is_known(model.loss, model.penalty), "its loss or its penalty is unknown");
  const std::size_t classes = model.classes.size();
  require(classifies(model.loss) ? classes >= 2 : classes == 0, "its classes do not suit its loss");
  require(std::ranges::adjacent_find(model.classes, std::greater_equal()) == model.classes.end(),
          "its classes are not in increasing order");
  const std::size_t scores = classes > 2 ? classes : 1;
  require(
      model.features() > 0 && model.weights.columns() == scores && model.intercept.size() == scores,
      "it does not have weights and an intercept for each score");
  require(model.prob_a.size() == model.prob_b.size() &&
              (model.prob_a.empty() || (classes > 0 && model.prob_a.size() == scores)),
          "it does not have a sigmoid for each score");
  require(model.reports.empty() || model.reports.size() == scores,
          "it does not have a report for each score");
  require(model.extents.columns() == 3, "its extents do not have three columns");
  for (std::size_t k = 0; k < model.extents.rows(); ++k) {
    require(model.extents(k, 0) >= 0 &&
                model.extents(k, 0) < static_cast<double>(model.features()) &&
                model.extents(k, 2) >= 0,
            "an extent is not that of a feature");
  }
  using Values = std::span<const double>;
  for (const Values values :
       {Values(model.classes), model.weights.values(), Values(model.intercept),
        Values(model.prob_a), Values(model.prob_b), model.extents.values()}) {
    require(linalg::all_finite(values), "a value is not finite");
  }
}

}  // namespace fitlet
