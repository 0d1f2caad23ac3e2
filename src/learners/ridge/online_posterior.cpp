// The methods of OnlineRidge that tell how uncertain it is.

#include <utility>

#include "fitlet/ridge.hpp"
#include "learners/ridge/engine.hpp"
#include "learners/ridge/posterior.hpp"
#include "learners/ridge/predict.hpp"
#include "linalg/select_rows.hpp"

namespace fitlet {
namespace {

/// Calls visit(output, its posterior, its noise) for each output.
template <class Visit>
void visit_posteriors(const OnlineRidge& model, const Visit& visit) {
  const ridge::PackedPosterior packed(model);
  const std::vector<double> noise = packed.noise_std();
  for (std::size_t o = 0; o < noise.size(); ++o) visit(o, packed.of(o), noise[o]);
}

}  // namespace

Matrix OnlineRidge::covariance() const {
  const std::size_t n = engine().estimate.features();
  Matrix all = ridge::matrix_for("the covariance", outputs() * n, n);
  visit_posteriors(*this, [&](std::size_t o, const ridge::Posterior& posterior, double noise) {
    posterior.covariance(noise, &all(o * n, 0));
  });
  return all;
}

Matrix OnlineRidge::coef_std() const {
  Matrix errors = Matrix::unset(outputs(), engine().estimate.features());
  visit_posteriors(*this, [&](std::size_t o, const ridge::Posterior& posterior, double noise) {
    posterior.coef_std(noise, &errors(o, 0));
  });
  return errors;
}

std::vector<double> OnlineRidge::leverage(const Samples& x) const {
  const ridge::FeatureRows inputs = engine().inputs(x);
  return engine().with_covariance(
      [&](const ridge::Estimate& estimate) { return ridge::leverage(estimate, inputs); });
}

Matrix OnlineRidge::sample_coef(std::size_t size, std::uint64_t random_state,
                                double noise_std) const {
  ridge::require_valid_noise(noise_std);
  const std::size_t n = engine().estimate.features();
  Matrix draws = ridge::matrix_for("the draws", size, outputs() * n);
  std::mt19937_64 random(random_state);
  visit_posteriors(*this, [&](std::size_t o, const ridge::Posterior& posterior, double noise) {
    posterior.draw(noise_std > 0.0 ? noise_std : noise, random, draws, o * n);
  });
  return draws;
}

void OnlineRidge::predict_one_std(std::span<const double> x, std::span<double> deviations) const {
  // This checks the sizes and the values.
  predict_one(x, deviations);
  std::vector<double> mapped(random_features() != nullptr ? random_features()->count() : 0);
  if (!mapped.empty()) random_features()->transform_one(x, mapped);
  double ratio = 0.0;
  visit_posteriors(*this, [&](std::size_t o, const ridge::Posterior& posterior, double noise) {
    if (o == 0)
      ratio = posterior.std_ratio(posterior.leverage(mapped.empty() ? x.data() : mapped.data()));
    deviations[o] = noise * ratio;
  });
}

std::pair<Matrix, Matrix> OnlineRidge::prequential_with_std(const Samples& x, const MatrixView& y,
                                                            std::span<const double> weights) {
  const ridge::Batch batch = engine().batch(x, y, weights);
  batch.x.require_valid();
  // On a copy, so that a refused row or a cancelled call leaves the model as it was.
  OnlineRidge model = *this;
  const runtime::Context context;
  std::pair result{Matrix::unset(x.rows(), outputs()), Matrix::unset(x.rows(), outputs())};
  std::vector<double> inputs(features());
  std::vector<double> targets(outputs());
  for (std::size_t row = 0; row < x.rows(); ++row) {
    context.poll();
    linalg::read_row(x, row, inputs);
    linalg::read_row(y, row, targets);
    model.predict_one(inputs, result.first.row(row));
    model.predict_one_std(inputs, result.second.row(row));
    model.learn_one(inputs, targets, batch.weight(row));
  }
  *this = std::move(model);
  return result;
}

}  // namespace fitlet
