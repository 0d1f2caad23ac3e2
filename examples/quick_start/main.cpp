// Both learners from C++: a line learned one row at a time, and an SVM for exclusive or.

#include <array>
#include <cstdio>
#include <fitlet/ridge.hpp>
#include <fitlet/svm.hpp>

int main() {  // NOLINT(bugprone-exception-escape)
  fitlet::OnlineRidge line(1, 1, {.alpha = 1e-9});
  for (const double x : {1.0, 2.0, 3.0}) line.learn_one(std::array{x}, std::array{2 * x + 1});
  std::array<double, 1> y{};
  line.predict_one(std::array{10.0}, y);
  std::printf("ridge: 10 -> %.3f\n", y[0]);

  const std::array corners{0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0};
  const fitlet::MatrixView rows(corners.data(), 4, 2);
  const fitlet::SvmPredictor svm(fitlet::fit_svm(rows, std::array{0.0, 1.0, 1.0, 0.0}, {.C = 10}));
  std::printf("svm:");
  for (const double label : svm.predict(rows)) std::printf(" %g", label);
  std::printf("\n");
}
