#include "svm/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <random>

#include "support/data.hpp"

namespace fitlet::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// One decision function: its classes, and its coefficient for each training row that has one.
struct Function {
  std::size_t first = 0;
  std::size_t second = 0;
  std::map<std::size_t, double> coef;
};

std::vector<Function> functions_of(const SvmModel& model) {
  std::vector<std::size_t> class_of;
  for (std::size_t c = 0; c < model.n_support.size(); ++c) {
    class_of.insert(class_of.end(), model.n_support[c], c);
  }
  class_of.resize(model.support.size());
  std::vector<Function> functions;
  const std::size_t classes = std::max<std::size_t>(2, model.classes.size());
  for (std::size_t i = 0; i < classes; ++i) {
    for (std::size_t j = i + 1; j < classes; ++j) {
      Function& function = functions.emplace_back(Function{i, j, {}});
      for (std::size_t v = 0; v < class_of.size(); ++v) {
        if (class_of[v] == i) function.coef[model.support[v]] = model.dual_coef(j - 1, v);
        if (class_of[v] == j) function.coef[model.support[v]] = model.dual_coef(i, v);
      }
    }
  }
  return functions;
}

// LIBSVM's m(alpha) and M(alpha), over variables 0 <= alpha <= bound with labels +-1.
struct Gap {
  void add(double label, double alpha, double bound, double gradient) {
    if (alpha < -1e-12 * bound || alpha > bound * (1 + 1e-12)) largest = infinity;
    const bool below_bound = alpha < bound * (1 - 1e-12);
    if (label > 0 ? below_bound : alpha > 0) largest = std::max(largest, -label * gradient);
    if (label > 0 ? alpha > 0 : below_bound) least = std::min(least, -label * gradient);
  }
  [[nodiscard]] double width() const { return largest - least; }

  double largest = -infinity;
  double least = infinity;
};

}  // namespace

LabelledRows overlapping_classes(std::size_t rows, std::size_t features, int classes,
                                 unsigned seed) {
  LabelledRows data{gaussian_matrix(rows, features, seed), {}};
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t label = row % classes;
    data.x(row, label % features) += 2.0 + static_cast<double>(label) / 4;
    data.y.push_back(static_cast<double>(label));
  }
  return data;
}

LabelledRows noisy_curve(std::size_t rows, std::size_t features, unsigned seed) {
  LabelledRows data{gaussian_matrix(rows, features, seed), {}};
  const Matrix noise = gaussian_matrix(rows, 1, seed + 1);
  for (std::size_t row = 0; row < rows; ++row) {
    data.y.push_back(5 + std::sin(2 * data.x(row, 0)) + 0.2 * noise(row, 0));
  }
  return data;
}

Matrix zipf_matrix(std::size_t rows, std::size_t columns, unsigned seed) {
  Matrix matrix = gaussian_matrix(rows, columns, seed);
  std::mt19937 random(seed);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t k = 0; k < columns; ++k) {
      if (random() % (k + 1) != 0) matrix(row, k) = 0;
    }
  }
  return matrix;
}

SparseMatrix to_sparse(const Matrix& dense) {
  SparseMatrix sparse;
  sparse.column_count = dense.columns();
  for (std::size_t row = 0; row < dense.rows(); ++row) {
    for (std::size_t k = 0; k < dense.columns(); ++k) {
      if (dense(row, k) == 0) continue;
      sparse.indices.push_back(static_cast<std::int32_t>(k));
      sparse.values.push_back(dense(row, k));
    }
    sparse.row_starts.push_back(std::ssize(sparse.values));
  }
  return sparse;
}

double plain_kernel(const Kernel& kernel, std::span<const double> a, std::span<const double> b) {
  double sum = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    sum += kernel.type == KernelType::rbf         ? (a[k] - b[k]) * (a[k] - b[k])
           : kernel.type == KernelType::laplacian ? std::abs(a[k] - b[k])
                                                  : a[k] * b[k];
  }
  switch (kernel.type) {
    case KernelType::linear:
      return sum;
    case KernelType::poly:
      return std::pow(kernel.gamma * sum + kernel.coef0, kernel.degree);
    case KernelType::sigmoid:
      return std::tanh(kernel.gamma * sum + kernel.coef0);
    default:
      return std::exp(-kernel.gamma * sum);
  }
}

Matrix plain_decisions(const SvmModel& model, const Matrix& training, const Matrix& x) {
  const std::vector<Function> functions = functions_of(model);
  Matrix decisions(x.rows(), functions.size());
  for (std::size_t f = 0; f < functions.size(); ++f) {
    for (std::size_t row = 0; row < x.rows(); ++row) {
      double sum = model.intercept[f];
      for (const auto& [vector, coef] : functions[f].coef) {
        if (coef != 0) sum += coef * plain_kernel(model.kernel, training.row(vector), x.row(row));
      }
      decisions(row, f) = sum;
    }
  }
  return decisions;
}

double plain_violation(const SvmModel& model, const LabelledRows& data, const SvmOptions& options,
                       std::span<const double> weights) {
  using enum SvmType;
  std::vector<Function> functions = functions_of(model);
  const Matrix decisions = plain_decisions(model, data.x, data.x);
  double worst = -infinity;
  for (std::size_t f = 0; f < functions.size(); ++f) {
    const double implied = model.reports[f].implied;
    // A nu_svc model has been multiplied by its implied C.
    const double unit = model.type == nu_svc ? implied : 1;
    const double c = model.type == nu_svc || model.type == one_class ? 1 : options.C;
    Gap positive;
    Gap second;
    Gap& negative = model.type == nu_svc || model.type == nu_svr ? second : positive;
    double sum = 0;
    double mass = 0;
    double capacity = 0;
    for (std::size_t row = 0; row < data.x.rows(); ++row) {
      const double bound = c * (weights.empty() ? 1 : weights[row]);
      const double beta = functions[f].coef[row] / unit;
      const double value = (decisions(row, f) - model.intercept[f]) / unit;
      if (regresses(model.type)) {
        const double tube = model.type == nu_svr ? 0 : options.epsilon;
        positive.add(1, std::max(beta, 0.0), bound, value - data.y[row] + tube);
        negative.add(-1, std::max(-beta, 0.0), bound, data.y[row] - value + tube);
      } else if (model.type == one_class) {
        positive.add(1, beta, bound, value);
      } else if (data.y[row] == model.classes[functions[f].first]) {
        positive.add(1, beta, bound, value - 1);
      } else if (data.y[row] == model.classes[functions[f].second]) {
        negative.add(-1, -beta, bound, -value - 1);
      } else {
        continue;
      }
      sum += beta;
      mass += std::abs(beta);
      capacity += bound;
    }
    const bool has_nu = model.type != c_svc && model.type != epsilon_svr;
    if (has_nu && std::abs(mass - options.nu * capacity) > 1e-9 * mass) return infinity;
    if (model.type != one_class && std::abs(sum) > 1e-9 * mass) return infinity;
    worst = std::max({worst, positive.width(), second.width()});
  }
  return worst;
}

}  // namespace fitlet::testing
