#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "export/c/columns.hpp"
#include "export/c/parts.hpp"
#include "export/c/probes.hpp"
#include "export/c/real_form.hpp"
#include "linalg/select_rows.hpp"
#include "model/records.hpp"

namespace fitlet::c_export {
namespace {

constexpr std::string_view code = "real.in";

void write_features(const Model& model, const Inputs& inputs, CWriter& out) {
  if (!inputs.plain()) out.reals("fills", inputs.fills);
  out.section(code, inputs.plain() ? "copy_inputs" : "encode_inputs");
  if (model.scaler.scaling == Scaling::none) return out.section(code, "unscaled");
  out.reals("offsets", model.scaler.offset);
  out.reals("scales", model.scaler.scale);
  out.section(code, "scaled");
}

void write_linear(const RealForm& form, CWriter& out) {
  out.define("REGRESSORS", std::ssize(form.centre));
  if (form.map != nullptr) {
    out.define_real("AMPLITUDE", std::sqrt(2.0 / static_cast<double>(form.map->count())));
    out.reals("frequencies", form.map->frequencies().values());
    out.reals("phases", form.map->phases());
  }
  out.section(code, form.map != nullptr ? "random_regressors" : "plain_regressors");
  out.reals("centre", form.centre);
  out.reals("weights", form.weights.values());
  out.section(code, "linear_scores");
}

void write_vectors(const SvmModel& model, CWriter& out) {
  const Samples vectors(model.support_vectors);
  std::vector<double> row(model.features);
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
  const bool sparse = 2 * values.size() < vectors.rows() * model.features;
  if (sparse) {
    out.integers("vector_starts", starts);
    out.integers("vector_indices", indices);
  } else {
    values.resize(vectors.rows() * model.features);
    for (std::size_t vector = 0; vector < vectors.rows(); ++vector) {
      linalg::read_row(vectors, vector, std::span(values).subspan(vector * row.size(), row.size()));
    }
  }
  out.reals("vectors", values);
  out.section(code, sparse ? "sparse_vectors" : "dense_vectors");
}

void write_kernel(const SvmModel& model, CWriter& out) {
  const Integers ends = group_ends(model);
  out.define("GROUPS", std::ssize(ends));
  out.define_real("GAMMA", model.kernel.gamma);
  if (model.kernel.type == KernelType::poly || model.kernel.type == KernelType::sigmoid) {
    out.define_real("COEF0", model.kernel.coef0);
  }
  if (model.kernel.type == KernelType::poly) out.define("DEGREE", model.kernel.degree);
  out.section(code, kernel_names.at(static_cast<std::size_t>(model.kernel.type)));
  write_vectors(model, out);
  out.integers("group_ends", ends);
  out.reals("coefficients", coefficients_by_vector(model));
  out.section(code, "kernel_scores");
}

/// Returns the numbers that deciding keeps on the stack.
std::size_t write_prediction(const Model& model, const RealForm& form, CWriter& out) {
  const Task task = model.schema.task;
  if (task != Task::classify) {
    out.section(code, task == Task::outliers     ? "predict_outlier"
                      : task == Task::multilabel ? "predict_labels"
                      : model.schema.outputs > 1 ? "predict_values"
                                                 : "predict_value");
    return 0;
  }
  std::size_t numbers = 0;
  if (const auto* svm = std::get_if<SvmPredictor>(&model.learner)) {
    numbers = svm->model().classes.size();
    if (!svm->model().prob_b.empty()) {
      out.reals("slopes", svm->model().prob_a);
      out.reals("shifts", svm->model().prob_b);
      out.section(code, "probabilities");
      numbers *= numbers + 2;
    } else if (svm->model().break_ties) {
      numbers *= 2;
    }
  }
  out.section(code, form.decider);
  out.section(code, "predict_class");
  return numbers;
}

/// What the self-test allows each score. Refuses a model whose scores the precision changes.
std::vector<double> tolerances(const Matrix& host, const Matrix& target, Task task, bool single) {
  constexpr double accepted_share = 1e-3;
  const double epsilon = single ? std::numeric_limits<float>::epsilon() : 1e-12;
  std::vector<double> allowed;
  for (std::size_t k = 0; k < host.columns(); ++k) {
    double low = host(0, k);
    double high = low;
    double error = 0.0;
    for (std::size_t row = 0; row < host.rows(); ++row) {
      low = std::min(low, host(row, k));
      high = std::max(high, host(row, k));
      const double gap = std::fabs(target(row, k) - host(row, k));
      error = std::isnan(gap) ? INFINITY : std::max(error, gap);
    }
    const double size = std::max(-low, high);
    // A classifier's scores have a margin of 1, and a constant has no spread but its size.
    const double spread = task != Task::regress       ? std::max(high - low, 1.0)
                          : high - low > 1e-12 * size ? high - low
                                                      : size;
    if (!(error <= accepted_share * spread)) {
      refuse_precision(
          single,
          fmt::format("a score would be off by {:.3g}, against a spread of {:.3g}", error, spread));
    }
    allowed.push_back(8 * error + 64 * epsilon * std::max(size, spread));
  }
  return allowed;
}

void write_self_test(const Model& model, const RealForm& form, CWriter& out) {
  Matrix inputs = as_inputs(model, form.probes);
  const Matrix x = Inputs(model.schema).encode(inputs);
  Matrix scores = form.host_scores(std::get<Matrix>(model.transform(x)));
  const Task task = model.schema.task;
  out.reals(
      "test_tolerances",
      tolerances(scores, target_scores(form, model.scaler, x, out.single()), task, out.single()));
  inputs.resize_rows(test_vector_count);
  scores.resize_rows(test_vector_count);
  out.define("TESTS", test_vector_count);
  out.reals("test_inputs", inputs.values());
  out.reals("test_scores", scores.values());
  const bool decides = task == Task::classify || task == Task::outliers;
  if (decides) {
    const std::vector<double> classes =
        std::visit([](const auto& kind) { return model::shape_of(kind).classes; }, model.learner);
    const Matrix predicted = model.predict(x);
    Integers decisions;
    for (const double value : predicted.values().first(test_vector_count)) {
      decisions.push_back(task == Task::outliers
                              ? static_cast<std::int64_t>(value)
                              : std::ranges::find(classes, value) - classes.begin());
    }
    out.integers("test_decisions", decisions);
  }
  out.section(code, "self_test");
  if (decides) out.section(code, "self_test_decision");
  out.section(code, "self_test_end");
}

}  // namespace

void write_real_model(const Model& model, CWriter& out, ExportedModel& sizes) {
  RealForm form = real_form_of(model.learner, out.single());
  if (form.map != nullptr) move_to_means(model, form.probes);
  const Inputs inputs(model.schema);
  out.section(code, out.single() ? "float" : "double");
  out.define("SCORES", std::ssize(form.intercepts));
  write_columns(model, !inputs.plain(), out, sizes);
  write_features(model, inputs, out);
  out.reals("intercepts", form.intercepts);
  if (form.svm != nullptr) {
    write_kernel(*form.svm, out);
  } else {
    write_linear(form, out);
  }
  const std::size_t deciding = write_prediction(model, form, out);
  sizes.flash_bytes += out.take_bytes();
  sizes.ram_bytes = out.real_bytes() * (inputs.features + form.intercepts.size() + deciding +
                                        (form.map != nullptr ? form.map->count() : 0));
  write_self_test(model, form, out);
  sizes.self_test_bytes = out.take_bytes();
}

}  // namespace fitlet::c_export
