#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fitlet/error.hpp"
#include "fitlet/svm.hpp"
#include "learners/common/pairs.hpp"
#include "learners/svm/inputs.hpp"
#include "learners/svm/probability.hpp"
#include "linalg/rows.hpp"
#include "linalg/samples.hpp"
#include "linalg/select_rows.hpp"

namespace fitlet {
namespace {

void require(bool holds, std::string_view problem) {
  if (!holds) throw InvalidInput(fmt::format("the SVM model is not valid: {}", problem));
}

using linalg::all_finite;

bool all_below(std::span<const std::int64_t> values, std::size_t limit) {
  return std::ranges::all_of(
      values, [&](std::int64_t value) { return static_cast<std::size_t>(value) < limit; });
}

void validate_classes(const SvmModel& model) {
  const std::size_t vectors = model.dual_coef.columns();
  std::vector<double> sorted = model.classes;
  require(!sorted.empty() && sorted.size() <= svm_class_limit && all_finite(sorted),
          "it has no classes, too many, or a label that is not finite");
  std::ranges::sort(sorted);
  require(std::ranges::adjacent_find(sorted) == sorted.end(), "a label occurs twice");
  require(model.n_support.size() == sorted.size() && all_below(model.n_support, vectors + 1) &&
              std::accumulate(model.n_support.begin(), model.n_support.end(), std::int64_t{0}) ==
                  static_cast<std::int64_t>(vectors),
          "the classes' counts of support vectors do not add up to the total");
}

}  // namespace

std::string route_name(const SvmRoute& route) {
  std::string text;
  for (const auto& [name, part] : svm_route_parts) {
    if (route.*part) text.append(text.empty() ? "" : ", ").append(name);
  }
  return text;
}

std::int64_t SvmModel::iterations() const {
  std::int64_t sum = 0;
  for (const SvmSolveReport& report : reports) sum += report.iterations;
  return sum;
}

void validate(const SvmModel& model) {
  require(static_cast<std::size_t>(model.type) < svm_type_names.size(), "its type is unknown");
  svm::require_valid_kernel(model.kernel);
  const bool classifier = classifies(model.type);
  if (classifier) validate_classes(model);
  require(classifier || model.classes.empty(), "it has classes but is no classifier");

  const std::size_t functions = classifier ? learners::pair_count(model.classes.size()) : 1;
  const std::size_t vectors = model.dual_coef.columns();
  require(model.dual_coef.rows() == std::max<std::size_t>(2, model.classes.size()) - 1 &&
              model.intercept.size() == functions &&
              (model.reports.empty() || model.reports.size() == functions),
          "the number of coefficients or intercepts does not match the classes");
  const std::size_t prob_count =
      model.type == SvmType::one_class ? svm::density_mark_count : functions;
  require((model.prob_a.empty() || model.prob_a.size() == prob_count) &&
              model.prob_b.size() == (classifier ? model.prob_a.size() : 0),
          "it has the wrong number of probability parameters");
  require(all_finite(model.dual_coef.values()) && all_finite(model.intercept) &&
              all_finite(model.prob_a) && all_finite(model.prob_b),
          "a coefficient is NaN or infinite");

  constexpr std::size_t index_limit = std::numeric_limits<std::int32_t>::max();
  require(model.features <= index_limit, "it has too many features");
  if (model.kernel.type == KernelType::precomputed) {
    require(model.support.size() == vectors && all_below(model.support, model.features),
            "a support vector is not one of the training rows");
    return;
  }
  require(model.support.empty() ||
              (model.support.size() == vectors && all_below(model.support, index_limit)),
          "the support indices do not match the support vectors");
  const Samples rows(model.support_vectors);
  linalg::require_valid_samples(rows, "support_vectors");
  require(rows.rows() == vectors && rows.columns() == model.features,
          "the support vectors do not match the coefficients and features");
}

SvmModel reorder_classes(const SvmModel& model, std::span<const std::size_t> order) {
  validate(model);
  const std::size_t classes = model.classes.size();
  if (classes == 0 || !std::ranges::is_permutation(order, linalg::row_range(0, classes))) {
    throw InvalidInput("the order must name each class of a classifier once");
  }
  std::vector<std::size_t> starts(classes);
  std::exclusive_scan(model.n_support.begin(), model.n_support.end(), starts.begin(), 0);
  SvmModel result = model;
  std::vector<linalg::RowIndex> vectors;
  for (std::size_t own = 0; own < classes; ++own) {
    const std::size_t was = order[own];
    const auto count = static_cast<std::size_t>(model.n_support[was]);
    result.classes[own] = model.classes[was];
    result.n_support[own] = model.n_support[was];
    for (std::size_t other = 0; other < classes; ++other) {
      if (other == own) continue;
      // A pair whose classes change places changes its sign.
      const double sign = (own < other) == (was < order[other]) ? 1 : -1;
      for (std::size_t i = 0; i < count; ++i) {
        result.dual_coef(learners::coef_row(own, other), vectors.size() + i) =
            sign * model.dual_coef(learners::coef_row(was, order[other]), starts[was] + i);
      }
      const std::size_t to = learners::pair_index(own, other, classes);
      const std::size_t from = learners::pair_index(was, order[other], classes);
      result.intercept[to] = sign * model.intercept[from];
      if (!model.reports.empty()) result.reports[to] = model.reports[from];
      if (model.prob_a.empty()) continue;
      result.prob_a[to] = model.prob_a[from];
      result.prob_b[to] = sign * model.prob_b[from];
    }
    std::ranges::copy(linalg::row_range(starts[was], starts[was] + count),
                      std::back_inserter(vectors));
  }
  for (std::size_t i = 0; i < model.support.size(); ++i)
    result.support[i] = model.support[vectors[i]];
  if (model.kernel.type != KernelType::precomputed) {
    result.support_vectors = linalg::select_rows(model.support_vectors, vectors);
  }
  return result;
}

}  // namespace fitlet
