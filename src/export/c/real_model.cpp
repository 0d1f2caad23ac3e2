#include <algorithm>
#include <cmath>
#include <limits>

#include "export/c/columns.hpp"
#include "export/c/parts.hpp"
#include "export/common/probes.hpp"
#include "export/common/target_arithmetic.hpp"
#include "linalg/select_rows.hpp"

namespace fitlet::exporting::c {
namespace {

constexpr std::string_view code = "real.in";

/// The self-test allows this many times the largest error of the probes, and this many roundings,
/// for another libm and for fused multiply-adds. With less, sound builds fail; with more, wrong
/// ones pass.
constexpr double error_margin = 8;
constexpr double rounding_margin = 64;

void write_features(const Model& model, const Inputs& inputs, CWriter& out) {
  if (inputs.has_fills()) out.reals("fills", inputs.fills);
  out.section(code, inputs.has_fills() ? "some_fills" : "no_fills");
  out.section(code, "encode");
  if (model.scaler.scaling == Scaling::none) return out.section(code, "unscaled");
  out.reals("offsets", model.scaler.offset);
  out.reals("scales", model.scaler.scale);
  out.section(code, "scaled");
}

/// Returns the numbers that it keeps on the stack beside the features.
std::size_t write_map(const LinearMap& map, const Origin& origin, CWriter& out) {
  const std::optional<RandomFeatures>& random = map.random_features;
  out.define("REGRESSORS", std::ssize(origin.centre));
  if (random) {
    out.define_real("AMPLITUDE", std::sqrt(2.0 / static_cast<double>(random->count())));
    out.reals("frequencies", random->frequencies().values());
    out.reals("phases", random->phases());
  }
  out.section(code, random ? "random_regressors" : "plain_regressors");
  out.reals("centre", origin.centre);
  out.reals("weights", map.weights.values());
  out.section(code, "linear_sums");
  return random ? random->count() : 0;
}

void write_vectors(const Samples& vectors, CWriter& out) {
  std::vector<double> row(vectors.columns());
  std::vector<double> values;
  Integers indices;
  Integers starts{0};
  for (std::size_t vector = 0; vector < vectors.rows(); ++vector) {
    linalg::read_row(vectors, vector, row);
    for (std::size_t j = 0; j < row.size(); ++j) {
      if (row[j] == 0) continue;
      values.push_back(row[j]);
      indices.push_back(static_cast<std::int64_t>(j));
    }
    starts.push_back(std::ssize(values));
  }
  const bool sparse = 2 * values.size() < vectors.rows() * vectors.columns();
  if (sparse) {
    out.integers("vector_starts", starts);
    out.integers("vector_indices", indices);
  } else {
    values.resize(vectors.rows() * vectors.columns());
    for (std::size_t vector = 0; vector < vectors.rows(); ++vector) {
      linalg::read_row(vectors, vector, std::span(values).subspan(vector * row.size(), row.size()));
    }
  }
  out.reals("vectors", values);
  out.section(code, sparse ? "sparse_vectors" : "dense_vectors");
}

std::size_t write_map(const KernelExpansion& expansion, const Origin& /*origin*/, CWriter& out) {
  const Kernel& kernel = expansion.kernel;
  out.define("GROUPS", std::ssize(expansion.group_ends));
  out.define_real("GAMMA", kernel.gamma);
  if (kernel.type == KernelType::poly || kernel.type == KernelType::sigmoid) {
    out.define_real("COEF0", kernel.coef0);
  }
  if (kernel.type == KernelType::poly) out.define("DEGREE", kernel.degree);
  out.section(code, kernel_names.at(static_cast<std::size_t>(kernel.type)));
  const std::vector<linalg::RowIndex> order = summing_order(expansion);
  out.define("VECTORS", std::ssize(order));
  write_vectors(linalg::select_rows(expansion.vectors, order), out);
  const bool single_pair = expansion.group_ends.size() == 2;
  if (!single_pair) {
    Integers groups;
    for (const linalg::RowIndex vector : order) {
      groups.push_back(static_cast<std::int64_t>(group_of(expansion, vector)));
    }
    out.integers("groups", groups);
  }
  out.reals("coefficients", coefficients_by_vector(expansion, order));
  out.section(code, single_pair ? "single_pair" : "several_pairs");
  out.section(code, "kernel_sums");
  return 0;
}

std::size_t write_map(const RadialMap& map, const Origin& /*origin*/, CWriter& out) {
  const std::size_t projected = map.projection.rows();
  out.define("DIMENSIONS", static_cast<std::int64_t>(map.centers.columns()));
  out.define("REGRESSORS", std::ssize(map.gammas));
  out.reals("map_offsets", map.offsets);
  out.reals("map_multipliers", map.multipliers);
  out.section(code, "stretch");
  if (projected > 0) out.reals("projection", map.projection.values());
  out.section(code, projected > 0 ? "projected" : "unprojected");
  out.reals("centers", map.centers.values());
  out.reals("gammas", map.gammas);
  out.reals("weights", map.weights.values());
  out.section(code, "radial_sums");
  return projected;
}

/// Returns the numbers that deciding keeps on the stack.
std::size_t write_prediction(const ScoringForm& form, std::size_t classes, CWriter& out) {
  std::size_t numbers = 0;
  switch (form.rule) {
    case DecisionRule::values:
      out.section(code, form.intercepts.size() > 1 ? "predict_values" : "predict_value");
      return 0;
    case DecisionRule::each_positive:
      out.section(code, "predict_labels");
      return 0;
    case DecisionRule::inlier_if_positive:
      out.section(code, "predict_outlier");
      return 0;
    case DecisionRule::highest:
      out.section(code, form.intercepts.size() < classes ? "second_if_positive" : "highest");
      break;
    case DecisionRule::vote:
      out.section(code, "vote");
      numbers = classes;
      break;
    case DecisionRule::vote_breaking_ties:
      out.section(code, "vote_breaking_ties");
      numbers = 2 * classes;
      break;
  }
  out.section(code, "predict_class");
  if (form.prob_a.empty()) return numbers;
  out.reals("slopes", form.prob_a);
  out.reals("shifts", form.prob_b);
  out.section(code, "log_odds");
  if (form.rule == DecisionRule::highest) {
    out.section(code, form.intercepts.size() < classes ? "sigmoid_of_second"
                      : form.softmax                   ? "softmax"
                                                       : "class_probabilities");
    return numbers;
  }
  out.section(code, "probabilities");
  return classes * (classes + 2);
}

/// What the self-test allows each score. Refuses a model whose scores the precision changes.
std::vector<double> tolerances(const std::vector<ScoreError>& errors, bool single) {
  require_small(errors, single);
  std::vector<double> allowed;
  allowed.reserve(errors.size());
  const double epsilon = single ? std::numeric_limits<float>::epsilon() : double_noise;
  for (const auto& [error, size, spread] : errors) {
    allowed.push_back(error_margin * error + rounding_margin * epsilon * std::max(size, spread));
  }
  return allowed;
}

void write_self_test(const Model& model, const ScoringForm& form, CWriter& out) {
  auto [inputs, x, scores] = Trial(model, form, out.single());
  const Task task = model.schema.task;
  const Matrix target = target_scores(form, model.scaler, x, {.single = out.single()});
  out.reals("test_tolerances", tolerances(score_errors(scores, target, task), out.single()));
  for (Matrix* const rows : {&inputs, &x, &scores}) rows->resize_rows(test_vector_count);
  out.define("TESTS", test_vector_count);
  out.reals("test_inputs", inputs.values());
  out.reals("test_scores", scores.values());
  const bool decides = task == Task::classify || task == Task::outliers;
  if (decides) out.integers("test_decisions", decisions_for(model, x));
  out.section(code, "self_test");
  if (decides) out.section(code, "self_test_decision");
  out.section(code, "self_test_end");
}

}  // namespace

void write_real_model(const Model& model, const ScoringForm& form, CWriter& out,
                      ExportedModel& sizes) {
  const Origin origin(form, out.single());
  const Inputs inputs(model.schema);
  out.whole_file("real_bits.h");
  out.section(code, out.single() ? "float" : "double");
  out.define("SCORES", std::ssize(form.intercepts));
  write_columns(model, out, sizes);
  write_features(model, inputs, out);
  out.reals("intercepts", origin.intercepts);
  const std::size_t mapping =
      visit_real_map(form, [&](const auto& map) { return write_map(map, origin, out); });
  out.section(code, "scores");
  const std::size_t deciding = write_prediction(form, model.classes().size(), out);
  sizes.flash_bytes += out.take_bytes();
  sizes.ram_bytes =
      out.real_bytes() * (inputs.features + form.intercepts.size() + deciding + mapping);
  write_self_test(model, form, out);
  sizes.self_test_bytes = out.take_bytes();
}

}  // namespace fitlet::exporting::c
