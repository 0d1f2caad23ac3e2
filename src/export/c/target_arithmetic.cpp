#include "export/c/real_form.hpp"

#include <cmath>
#include <numeric>

#include "export/c/probes.hpp"
#include "fitlet/error.hpp"
#include "learners/common/pairs.hpp"
#include "linalg/select_rows.hpp"

namespace fitlet::c_export {
namespace {

/// Calls take(values, add) for each support vector, where add(use) calls use(score, coefficient)
/// for each score that the vector has a part in.
template <class Take>
void for_each_vector(const SvmModel& model, const Take& take) {
  const std::vector<std::int64_t> ends = group_ends(model);
  std::vector<double> values(model.features);
  for (std::size_t own = 0, vector = 0; own < ends.size(); ++own) {
    for (; std::cmp_less(vector, ends[own]); ++vector) {
      linalg::read_row(model.support_vectors, vector, values);
      take(values, [&](const auto& use) {
        for (std::size_t k = 0; k + 1 < ends.size(); ++k) {
          use(learners::pair_index(own, learners::opponent(own, k), ends.size()),
              model.dual_coef(k, vector));
        }
      });
    }
  }
}

/// Moves the origin to a point near the data, which the target holds exactly. Large features then
/// cancel before they are multiplied.
void centre_on(std::span<const double> point, bool single, RealForm& form) {
  for (std::size_t j = 0; j < form.weights.columns(); ++j) {
    form.centre.push_back(single && std::fabs(point[j]) < 1e38 ? static_cast<float>(point[j])
                                                               : point[j]);
  }
  for (std::size_t k = 0; k < form.intercepts.size(); ++k) {
    form.intercepts[k] += std::inner_product(form.centre.begin(), form.centre.end(),
                                             form.weights.row(k).begin(), 0.0);
  }
}

RealForm form_of(const SvmPredictor& predictor, bool single) {
  const SvmModel& model = predictor.model();
  if (model.kernel.type == KernelType::precomputed) {
    throw InvalidInput("a model with a precomputed kernel cannot be exported: it has no kernel");
  }
  RealForm form{
      .intercepts = model.intercept,
      .decider = model.break_ties && model.classes.size() > 2 ? "vote_breaking_ties" : "vote",

      .host_scores = [&](const Matrix& x) { return predictor.decision_function(x); }};
  if (model.classes.size() == 1) {
    form.weights = Matrix(1, model.features);
    form.intercepts = {0.0};
    form.decider = "highest";
    form.host_scores = [](const Matrix& x) { return Matrix(x.rows(), 1); };
  } else if (model.kernel.type == KernelType::linear) {
    const SampleMatrix weights = predictor.coef();
    form.weights = Matrix(model.intercept.size(), model.features);
    for (std::size_t score = 0; score < form.weights.rows(); ++score) {
      linalg::read_row(weights, score, form.weights.row(score));
    }
  } else {
    form.svm = &model;
    form.probes = probes_near_vectors(model);
    return form;
  }
  const Extent extent = extent_of(model);
  form.probes = probes_within(extent);
  centre_on(extent.centre, single, form);
  return form;
}

template <class Real>
Real kernel_of(const Kernel& kernel, const std::vector<Real>& x,
               const std::vector<double>& vector) {
  Real sum = 0;
  for (std::size_t j = 0; j < x.size(); ++j) {
    const auto stored = static_cast<Real>(vector[j]);
    const Real gap = x[j] - stored;
    sum += kernel.type == KernelType::rbf         ? gap * gap
           : kernel.type == KernelType::laplacian ? std::fabs(gap)
                                                  : x[j] * stored;
  }
  sum *= static_cast<Real>(kernel.gamma);
  if (kernel.type == KernelType::rbf || kernel.type == KernelType::laplacian) return std::exp(-sum);
  sum += static_cast<Real>(kernel.coef0);
  return kernel.type == KernelType::sigmoid ? std::tanh(sum)
                                            : std::pow(sum, static_cast<Real>(kernel.degree));
}

template <class Real>
std::vector<Real> mapped(const RandomFeatures& map, const std::vector<Real>& x) {
  const auto amplitude = static_cast<Real>(std::sqrt(2.0 / static_cast<double>(map.count())));
  std::vector<Real> z;
  for (std::size_t k = 0; k < map.count(); ++k) {
    auto angle = static_cast<Real>(map.phases()[k]);
    for (std::size_t j = 0; j < x.size(); ++j) {
      angle += static_cast<Real>(map.frequencies()(k, j)) * x[j];
    }
    z.push_back(amplitude * std::cos(angle));
  }
  return z;
}

template <class Real>
Matrix scores_in(const RealForm& form, const Scaler& scaler, const Matrix& rows) {
  Matrix result(rows.rows(), form.intercepts.size());
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    std::vector<Real> x(rows.row(row).begin(), rows.row(row).end());
    for (std::size_t j = 0; j < scaler.scale.size(); ++j) {
      x[j] = (x[j] - static_cast<Real>(scaler.offset[j])) / static_cast<Real>(scaler.scale[j]);
    }
    if (form.map != nullptr) x = mapped(*form.map, x);
    std::vector<Real> sums(result.columns());
    if (form.svm != nullptr) {
      for_each_vector(*form.svm, [&](const std::vector<double>& values, const auto& add) {
        const Real kernel = kernel_of(form.svm->kernel, x, values);
        add([&](std::size_t k, double weight) { sums[k] += static_cast<Real>(weight) * kernel; });
      });
    }
    for (std::size_t k = 0; k < sums.size(); ++k) {
      for (std::size_t j = 0; j < form.centre.size(); ++j) {
        sums[k] +=
            static_cast<Real>(form.weights(k, j)) * (x[j] - static_cast<Real>(form.centre[j]));
      }
      result(row, k) = sums[k] + static_cast<Real>(form.intercepts[k]);
    }
  }
  return result;
}

}  // namespace

const OnlineRidge* ridge_in(const Learner& learner) {
  if (const auto* kind = std::get_if<OnlineRidgeClassifier>(&learner)) return &kind->indicators();
  if (const auto* kind = std::get_if<OnlineRidgeMultiLabel>(&learner)) return &kind->scores();
  return std::get_if<OnlineRidge>(&learner);
}

RealForm real_form_of(const Learner& learner, bool single) {
  const OnlineRidge* const ridge = ridge_in(learner);
  if (ridge == nullptr) return form_of(std::get<SvmPredictor>(learner), single);
  if (ridge->outputs() == 0) throw InvalidInput("the model has learned no class yet");
  const RidgeState state = ridge->state();
  const Extent extent = extent_of(state);
  RealForm form{.map = ridge->random_features(),
                .weights = ridge->coef(),
                .intercepts = ridge->intercept(),
                .decider = "highest",
                .probes = ridge->random_features() != nullptr ? probes_for_random_features(state)
                                                              : probes_within(extent),
                .host_scores = [ridge](const Matrix& x) { return ridge->predict(x); }};
  if (const auto* classifier = std::get_if<OnlineRidgeClassifier>(&learner)) {
    form.weights = classifier->coef();
    form.intercepts = classifier->intercept();
    form.host_scores = [classifier](const Matrix& x) { return classifier->decision_function(x); };
  }
  centre_on(extent.centre, single, form);
  return form;
}

std::vector<std::int64_t> group_ends(const SvmModel& model) {
  std::vector<std::int64_t> ends = model.n_support;
  if (model.classes.empty()) ends = {static_cast<std::int64_t>(model.dual_coef.columns()), 0};
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  return ends;
}

std::vector<double> coefficients_by_vector(const SvmModel& model) {
  std::vector<double> values;
  for (std::size_t vector = 0; vector < model.dual_coef.columns(); ++vector) {
    for (std::size_t k = 0; k < model.dual_coef.rows(); ++k) {
      values.push_back(model.dual_coef(k, vector));
    }
  }
  return values;
}

Matrix target_scores(const RealForm& form, const Scaler& scaler, const Matrix& x, bool single) {
  return single ? scores_in<float>(form, scaler, x) : scores_in<double>(form, scaler, x);
}

}  // namespace fitlet::c_export
