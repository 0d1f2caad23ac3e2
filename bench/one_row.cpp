// Times one contender at "predict, then learn one row", and prints JSON for suite_ridge_row.py.
//
//     one_row CONTENDER FEATURES OUTPUTS THREADS [FORGETTING [ROWS_TIMED_SINGLY]]
//
// OpenBLAS takes its threads from OPENBLAS_NUM_THREADS.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "fitlet/ridge.hpp"
#include "one_row_peers.hpp"
#include "runtime/threads.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using fitlet::Matrix;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Matrix normal_matrix(std::size_t rows, std::size_t columns, unsigned seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  Matrix matrix(rows, columns);
  for (double& value : matrix.values()) value = normal(random);
  return matrix;
}

struct Fitlet {
  fitlet::OnlineRidge model;
  std::size_t n = model.features();
  std::size_t l = model.outputs();

  void predict_and_learn(const double* x, const double* y, double* predicted) {
    model.predict_one({x, n}, {predicted, l});
    model.learn_one({x, n}, {y, l});
  }
};

/// Prints the predictions for the last row of the first lap, the best time a row in any lap, and
/// percentiles of single rows' times, which include one reading of the clock.
template <class Contender>
void race(Contender contender, std::size_t features, std::size_t outputs, std::size_t timed_rows) {
  const std::size_t rows = std::clamp<std::size_t>(30'000'000 / (features * features), 50, 1000);
  const Matrix x = normal_matrix(rows, features, 1);
  const Matrix y = normal_matrix(rows, outputs, 2);
  std::vector<double> predicted(outputs);
  double check = NAN;
  double best = HUGE_VAL;
  for (const auto start = Clock::now(); seconds_since(start) < 0.4;) {
    const auto lap = Clock::now();
    for (std::size_t row = 0; row < rows; ++row) {
      contender.predict_and_learn(x.row(row).data(), y.row(row).data(), predicted.data());
    }
    best = std::min(best, seconds_since(lap) / static_cast<double>(rows));
    if (std::isnan(check)) check = predicted.back();
  }
  std::vector<double> times(timed_rows);
  auto before = Clock::now();
  for (std::size_t i = 0; i < times.size(); ++i) {
    contender.predict_and_learn(x.row(i % rows).data(), y.row(i % rows).data(), predicted.data());
    const auto after = Clock::now();
    times[i] = std::chrono::duration<double>(after - std::exchange(before, after)).count();
  }
  std::ranges::sort(times);
  std::printf("{\"seconds\": %.6g, \"prediction\": %.17g, \"p50\": %.6g, \"p99.9\": %.6g}\n", best,
              check, times[times.size() / 2], times[times.size() * 999 / 1000]);
}

/// Runs multiply-adds from registers alone, and returns how many.
double spin_multiply_adds(std::size_t rounds) {
  using Vector = Eigen::Array<double, EIGEN_MAX_STATIC_ALIGN_BYTES / sizeof(double), 1>;
  const volatile double unknown = 0.5;
  const Vector factor = Vector::Constant(double{unknown});
  std::array<Vector, 12> sums;
  for (Vector& sum : sums) sum.setConstant(double{unknown});
  for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  // Every lane converges to 1, so this counts them.
  double lanes = 0.0;
  for (const Vector& sum : sums) lanes += sum.sum();
  return lanes * static_cast<double>(rounds);
}

void print_peak_rate(const fitlet::runtime::Context& team) {
  const std::size_t threads = team.threads();
  double best = 0.0;
  for (int round = 0; round < 60; ++round) {
    std::vector<double> counts(threads);
    const auto start = Clock::now();
    fitlet::runtime::run_team(
        team, [&](std::size_t member) { counts[member] = spin_multiply_adds(5'000'000); });
    best = std::max(best, counts[0] * static_cast<double>(threads) / seconds_since(start));
  }
  std::printf("{\"multiply_adds_per_second\": %.6g}\n", best);
}

}  // namespace

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  const std::vector<std::string> words(arguments + 1, arguments + count);
  const std::string& name = words.at(0);
  const std::size_t n = std::stoul(words.at(1));
  const std::size_t l = std::stoul(words.at(2));
  const int threads = std::stoi(words.at(3));
  const double forgetting = words.size() > 4 ? std::stod(words[4]) : 1.0;
  const std::size_t timed_rows = words.size() > 5 ? std::stoul(words[5]) : 1;
  if (name == "peak") {
    print_peak_rate(fitlet::runtime::Context(threads));
  } else if (name == "paper") {
    race(bench::PaperLoops(n, l, threads), n, l, timed_rows);
  } else if (name == "eigen") {
    race(bench::EigenUpdate(n, l), n, l, timed_rows);
  } else if (name == "openblas") {
    race(bench::BlasUpdate(n, l), n, l, timed_rows);
  } else if (name == "dlib") {
    race(bench::DlibRls(n), n, l, timed_rows);
  } else {
    const fitlet::RidgeOptions options{
        .fit_intercept = name == "fitlet-intercept", .forgetting = forgetting, .n_jobs = threads};
    race(Fitlet{{n, l, options}}, n, l, timed_rows);
  }
}
