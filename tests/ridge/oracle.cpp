#include "ridge/oracle.hpp"

#include <Eigen/QR>

#include <algorithm>
#include <cmath>
#include <random>

#include "support/data.hpp"

namespace fitlet::testing {

Problem Problem::slice(std::size_t first, std::size_t count) const {
  Problem part{Matrix(count, x.columns()), Matrix(count, y.columns()), {}};
  for (std::size_t row = 0; row < count; ++row) {
    std::ranges::copy(x.row(first + row), part.x.row(row).begin());
    std::ranges::copy(y.row(first + row), part.y.row(row).begin());
    if (!weights.empty()) part.weights.push_back(weights[first + row]);
  }
  return part;
}

Problem Problem::with_columns(std::span<const std::size_t> columns) const {
  Problem narrow{Matrix(rows(), columns.size()), y, weights};
  for (std::size_t row = 0; row < rows(); ++row) {
    for (std::size_t k = 0; k < columns.size(); ++k) narrow.x(row, k) = x(row, columns[k]);
  }
  return narrow;
}

Problem linear_problem(std::size_t rows, std::size_t features, std::size_t outputs, unsigned seed) {
  Problem problem{
      gaussian_matrix(rows, features, seed), gaussian_matrix(rows, outputs, seed + 1000), {}};
  const Matrix truth = gaussian_matrix(outputs, features, seed + 2000);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t j = 0; j < features; ++j) {
      problem.x(row, j) += 0.5 * static_cast<double>(j % 3);
      for (std::size_t o = 0; o < outputs; ++o)
        problem.y(row, o) += truth(o, j) * problem.x(row, j) + 0.1;
    }
  }
  return problem;
}

Problem weighted(Problem problem) {
  for (std::size_t row = 0; row < problem.rows(); ++row) {
    problem.weights.push_back(0.2 * static_cast<double>(row * 7 % 11));
  }
  return problem;
}

SparseMatrix thin_out(Matrix& x, unsigned one_in) {
  std::minstd_rand random(one_in);
  SparseMatrix sparse;
  sparse.column_count = x.columns();
  for (std::size_t row = 0; row < x.rows(); ++row) {
    for (std::size_t j = 0; j < x.columns(); ++j) {
      if (random() % one_in != 0) x(row, j) = 0.0;
      if (x(row, j) == 0.0) continue;
      sparse.indices.push_back(static_cast<std::int32_t>(j));
      sparse.values.push_back(x(row, j));
    }
    sparse.row_starts.push_back(std::ssize(sparse.values));
  }
  return sparse;
}

Solution ridge_by_qr(const Problem& problem, const RidgeOptions& options,
                     std::vector<double> penalty) {
  using Table = Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic>;
  const auto m = static_cast<Eigen::Index>(problem.rows());
  const auto n = static_cast<Eigen::Index>(problem.x.columns());
  const auto l = static_cast<Eigen::Index>(problem.y.columns());
  penalty.resize(n, options.alpha);

  Table data(m, n + l);
  std::vector<long double> weights(m);
  std::vector<long double> means(n + l);
  long double weight_sum = 0;
  for (Eigen::Index i = 0; i < m; ++i) {
    weights[i] = std::pow(options.forgetting, m - 1 - i) *
                 (problem.weights.empty() ? 1.0 : problem.weights[i]);
    weight_sum += weights[i];
    for (Eigen::Index j = 0; j < n + l; ++j) {
      data(i, j) = j < n ? problem.x(i, j) : problem.y(i, j - n);
      if (options.fit_intercept) means[j] += weights[i] * data(i, j);
    }
  }
  Eigen::MatrixXd stacked = Eigen::MatrixXd::Zero(m + n + l, n + l);
  for (Eigen::Index j = 0; j < n + l; ++j) {
    if (weight_sum > 0) means[j] /= weight_sum;
    for (Eigen::Index i = 0; i < m; ++i) {
      stacked(i, j) = static_cast<double>(std::sqrt(weights[i]) * (data(i, j) - means[j]));
    }
    if (j < n) stacked(m + j, j) = std::sqrt(penalty[j]);
  }
  // With the targets as its last columns, R holds Q'y and the residuals' norms.
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(stacked);
  const Eigen::MatrixXd& r = qr.matrixQR();
  Solution solution{Matrix(l, n), {}};
  for (Eigen::Index o = 0; o < l; ++o) {
    long double intercept = means[n + o];
    for (Eigen::Index i = n; i-- > 0;) {
      double value = r(i, n + o);
      for (Eigen::Index j = i + 1; j < n; ++j) value -= r(i, j) * solution.coef(o, j);
      solution.coef(o, i) = value / r(i, i);
      intercept -= solution.coef(o, i) * means[i];
    }
    solution.intercept.push_back(static_cast<double>(intercept));
    for (Eigen::Index i = n; i <= n + o; ++i) solution.objective += r(i, n + o) * r(i, n + o);
  }
  return solution;
}

double relative_error(std::span<const double> found, std::span<const double> expected) {
  if (found.size() != expected.size()) return HUGE_VAL;
  double error = 0.0;
  double size = 0.0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!std::isfinite(found[i])) return HUGE_VAL;
    error = std::max(error, std::fabs(found[i] - expected[i]));
    size = std::max(size, std::fabs(expected[i]));
  }
  return size > 0.0 ? error / size : error;
}

double relative_error(const OnlineRidge& model, const Solution& expected) {
  return std::max(relative_error(model.coef().values(), expected.coef.values()),
                  relative_error(model.intercept(), expected.intercept));
}

OnlineRidge learn(const Problem& problem, const RidgeOptions& options, Way way) {
  OnlineRidge model(problem.x.columns(), problem.y.columns(), options);
  if (way == Way::fit) model.fit(problem.x, problem.y, problem.weights);
  if (way == Way::prequential) model.prequential(problem.x, problem.y, problem.weights);
  for (std::size_t row = 0; way == Way::one_row && row < problem.rows(); ++row) {
    model.learn_one(problem.x.row(row), problem.y.row(row),
                    problem.weights.empty() ? 1.0 : problem.weights[row]);
  }
  // Short and long chunks, so that the routes take over from each other.
  const std::size_t sizes[] = {1, 40, problem.rows() / 2, 3, problem.rows()};
  for (std::size_t first = 0, k = 0; way == Way::chunks && first < problem.rows();
       first += sizes[k++]) {
    const Problem chunk = problem.slice(first, std::min(sizes[k], problem.rows() - first));
    model.partial_fit(chunk.x, chunk.y, chunk.weights);
  }
  return model;
}

}  // namespace fitlet::testing
