#include <limits>
#include <utility>

#include "model/svm_record.hpp"

namespace fitlet::model {
namespace {

std::string type_name(const SvmModel& model) {
  return std::string(svm_type_names.at(static_cast<std::size_t>(model.type)));
}

std::string kernel_name(const SvmModel& model) {
  return std::string(kernel_names.at(static_cast<std::size_t>(model.kernel.type)));
}

// Bit k stands for svm_route_parts[k].
std::int64_t bits_of(const SvmRoute& route) {
  std::int64_t bits = 0;
  for (std::size_t k = 0; k < svm_route_parts.size(); ++k) {
    if (route.*svm_route_parts[k].second) bits |= std::int64_t{1} << k;
  }
  return bits;
}

SvmRoute route_from(std::int64_t bits) {
  SvmRoute route;
  for (std::size_t k = 0; k < svm_route_parts.size(); ++k) {
    route.*svm_route_parts[k].second = ((bits >> k) & 1) != 0;
  }
  return route;
}

void write_solve_reports(const std::vector<SvmSolveReport>& reports, Archive& archive) {
  std::vector<std::int64_t> iterations;
  std::vector<double> objectives;
  std::vector<std::int64_t> converged;
  std::vector<double> implied;
  std::vector<std::int64_t> routes;
  for (const SvmSolveReport& report : reports) {
    iterations.push_back(report.iterations);
    objectives.push_back(report.objective);
    converged.push_back(report.converged ? 1 : 0);
    implied.push_back(report.implied);
    routes.push_back(bits_of(report.route));
  }
  archive.put_integers("svm.iterations", std::move(iterations));
  archive.put_numbers("svm.objectives", std::move(objectives));
  archive.put_integers("svm.converged", std::move(converged));
  archive.put_numbers("svm.implied", std::move(implied));
  archive.put_integers("svm.routes", std::move(routes));
}

std::vector<SvmSolveReport> read_solve_reports(const Archive& archive) {
  const std::vector<std::int64_t> iterations = archive.integers("svm.iterations");
  const std::vector<double> objectives = archive.numbers("svm.objectives");
  const std::vector<std::int64_t> converged = archive.integers("svm.converged");
  const std::vector<double> implied = archive.numbers("svm.implied");
  const std::vector<std::int64_t> routes = archive.has("svm.routes")
                                               ? archive.integers("svm.routes")
                                               : std::vector<std::int64_t>(iterations.size());
  if (objectives.size() != iterations.size() || routes.size() != iterations.size() ||
      implied.size() != iterations.size() || converged.size() != iterations.size()) {
    refuse_entry("svm.iterations");
  }
  std::vector<SvmSolveReport> reports;
  for (std::size_t index = 0; index < iterations.size(); ++index) {
    // The bound lets them be summed.
    if (iterations[index] < 0 || iterations[index] > INT64_MAX / std::ssize(iterations)) {
      refuse_entry("svm.iterations");
    }
    reports.push_back({iterations[index], objectives[index], converged[index] != 0, implied[index],
                       route_from(routes[index])});
  }
  return reports;
}

}  // namespace

LearnerShape shape_of(const SvmPredictor& learner) {
  const SvmModel& model = learner.model();
  const Task task = classifies(model.type)  ? Task::classify
                    : regresses(model.type) ? Task::regress
                                            : Task::outliers;
  return {task, model.features, 1, model.classes, model.open_width};
}

void add_facts(const SvmPredictor& learner, Facts& facts) {
  const SvmModel& model = learner.model();
  const KernelType kernel = model.kernel.type;
  facts.emplace_back("type", type_name(model));
  facts.emplace_back("kernel", kernel_name(model));
  if (kernel != KernelType::linear && kernel != KernelType::precomputed) {
    facts.emplace_back("gamma", model.kernel.gamma);
  }
  if (kernel == KernelType::poly) facts.emplace_back("degree", std::int64_t{model.kernel.degree});
  if (kernel == KernelType::poly || kernel == KernelType::sigmoid) {
    facts.emplace_back("coef0", model.kernel.coef0);
  }
  facts.emplace_back("support_vectors", static_cast<std::int64_t>(model.dual_coef.columns()));
  if (!model.reports.empty()) {
    facts.emplace_back("iterations", model.iterations());
    facts.emplace_back("converged", model.converged());
  }
}

void write_record(const SvmPredictor& learner, Archive& archive) {
  const SvmModel& model = learner.model();
  archive.put_text("svm.type", type_name(model));
  archive.put_text("svm.kernel", kernel_name(model));
  archive.put_number("svm.gamma", model.kernel.gamma);
  archive.put_integer("svm.degree", model.kernel.degree);
  archive.put_number("svm.coef0", model.kernel.coef0);
  archive.put_integer("svm.features", static_cast<std::int64_t>(model.features));
  archive.put_integer("svm.open_width", model.open_width ? 1 : 0);
  archive.put_numbers("svm.classes", model.classes);
  archive.put_integers("svm.n_support", model.n_support);
  archive.put_integers("svm.support", model.support);
  archive.borrow_samples("svm.support_vectors", model.support_vectors);
  archive.borrow_matrix("svm.dual_coef", model.dual_coef);
  archive.put_numbers("svm.intercept", model.intercept);
  archive.put_numbers("svm.prob_a", model.prob_a);
  archive.put_numbers("svm.prob_b", model.prob_b);
  if (model.break_ties) {
    archive.put_integer("svm.break_ties", 1);
    archive.needs_version(2);
  }
  archive.put_text("svm.warning", model.warning);
  write_solve_reports(model.reports, archive);
}

SvmPredictor read_record(std::type_identity<SvmPredictor> /*kind*/, const Archive& archive) {
  SvmModel model;
  model.type = static_cast<SvmType>(archive.choice("svm.type", svm_type_names));
  model.kernel.type = static_cast<KernelType>(archive.choice("svm.kernel", kernel_names));
  model.kernel.gamma = archive.number("svm.gamma");
  model.kernel.degree = static_cast<int>(archive.integer("svm.degree", INT32_MIN, INT32_MAX));
  model.kernel.coef0 = archive.number("svm.coef0");
  model.features = static_cast<std::size_t>(archive.integer("svm.features", 0, INT32_MAX));
  model.open_width = archive.integer("svm.open_width", 0, 1) == 1;
  model.classes = archive.numbers("svm.classes");
  model.n_support = archive.integers("svm.n_support");
  model.support = archive.integers("svm.support");
  model.support_vectors = archive.samples("svm.support_vectors");
  model.dual_coef = archive.matrix("svm.dual_coef");
  model.intercept = archive.numbers("svm.intercept");
  model.prob_a = archive.numbers("svm.prob_a");
  model.prob_b = archive.numbers("svm.prob_b");
  model.break_ties = archive.has("svm.break_ties") && archive.flag("svm.break_ties");
  model.warning = archive.text("svm.warning");
  model.reports = read_solve_reports(archive);
  return SvmPredictor(std::move(model));
}

bool holds_training_rows(const SvmPredictor& learner) {
  const SvmModel& model = learner.model();
  return model.kernel.type != KernelType::precomputed && model.dual_coef.columns() > 0;
}

}  // namespace fitlet::model
