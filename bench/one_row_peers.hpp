#pragma once

// The usual ways to write recursive least squares, each with C = I to start and no intercept.

// BLAS is the OpenBLAS of the scipy-openblas32 package, which is newer than the system's.
#pragma redefine_extname cblas_daxpy scipy_cblas_daxpy
#pragma redefine_extname cblas_ddot scipy_cblas_ddot
#pragma redefine_extname cblas_dgemv scipy_cblas_dgemv
#pragma redefine_extname cblas_dger scipy_cblas_dger
#pragma redefine_extname cblas_dscal scipy_cblas_dscal
#pragma redefine_extname cblas_dsymv scipy_cblas_dsymv
#pragma redefine_extname cblas_dsyr scipy_cblas_dsyr

#include <dlib/svm/rls.h>
#include <Eigen/Core>

#include <vector>

#include "hardware/noc/paper_update.hpp"

extern "C" {
void cblas_dsymv(int order, int triangle, int n, double alpha, const double* a, int stride,
                 const double* x, int x_step, double beta, double* y, int y_step);
void cblas_dsyr(int order, int triangle, int n, double alpha, const double* x, int x_step,
                double* a, int stride);
}

namespace bench {

/// Algorithms 1 to 3 of Pahikkala et al., on OpenMP as in the paper.
class PaperLoops {
 public:
  PaperLoops(std::size_t n, std::size_t l, int threads)
      : n_(n), l_(l), threads_(threads), c_(n * n), w_(l * n), v_(n) {
    for (std::size_t i = 0; i < n; ++i) c_[i * n + i] = 1.0;
  }

  void predict_and_learn(const double* x, const double* y, double* p) {
    const fitlet::noc::PaperUpdate update{n_, l_, c_.data(), w_.data(), v_.data()};
    fitlet::noc::PlainMemory memory;
    update.predict_and_learn(memory, *this, x, y, p);
  }

  template <class Body>
  void each_row(std::size_t count, const Body& body) const {
    if (threads_ == 1) return each_output(count, body);
#pragma omp parallel for schedule(static) num_threads(threads_)
    for (std::size_t i = 0; i < count; ++i) body(i);
  }

  template <class Body>
  static void each_output(std::size_t count, const Body& body) {
    for (std::size_t k = 0; k < count; ++k) body(k);
  }

  /// The parallel loops end with barriers of their own.
  static void barrier() {}

 private:
  std::size_t n_;
  std::size_t l_;
  int threads_;
  std::vector<double> c_;
  std::vector<double> w_;
  std::vector<double> v_;
};

class EigenUpdate {
 public:
  EigenUpdate(std::size_t n, std::size_t l)
      : n_(static_cast<Eigen::Index>(n)),
        l_(static_cast<Eigen::Index>(l)),
        c_(Eigen::MatrixXd::Identity(n_, n_)),
        w_(Eigen::MatrixXd::Zero(n_, l_)),
        v_(n_) {}

  void predict_and_learn(const double* row, const double* y, double* predicted) {
    const Eigen::Map<const Eigen::VectorXd> x(row, n_);
    v_.noalias() = c_.selfadjointView<Eigen::Lower>() * x;
    const double d = 1.0 / (1.0 + x.dot(v_));
    c_.selfadjointView<Eigen::Lower>().rankUpdate(v_, -d);
    for (Eigen::Index k = 0; k < l_; ++k) {
      predicted[k] = w_.col(k).dot(x);
      w_.col(k) += d * (y[k] - predicted[k]) * v_;
    }
  }

 private:
  Eigen::Index n_;
  Eigen::Index l_;
  Eigen::MatrixXd c_;
  Eigen::MatrixXd w_;
  Eigen::VectorXd v_;
};

class BlasUpdate {
 public:
  BlasUpdate(std::size_t n, std::size_t l)
      : n_(static_cast<int>(n)),
        l_(static_cast<int>(l)),
        c_(Eigen::MatrixXd::Identity(n_, n_)),
        w_(Eigen::MatrixXd::Zero(n_, l_)),
        v_(n_) {}

  void predict_and_learn(const double* x, const double* y, double* predicted) {
    constexpr int column_major = 102;
    constexpr int lower = 122;
    cblas_dsymv(column_major, lower, n_, 1.0, c_.data(), n_, x, 1, 0.0, v_.data(), 1);
    const double d = 1.0 / (1.0 + dlib::blas_bindings::cblas_ddot(n_, x, 1, v_.data(), 1));
    cblas_dsyr(column_major, lower, n_, -d, v_.data(), 1, c_.data(), n_);
    for (int k = 0; k < l_; ++k) {
      predicted[k] = dlib::blas_bindings::cblas_ddot(n_, w_.col(k).data(), 1, x, 1);
      dlib::blas_bindings::cblas_daxpy(n_, d * (y[k] - predicted[k]), v_.data(), 1,
                                       w_.col(k).data(), 1);
    }
  }

 private:
  int n_;
  int l_;
  Eigen::MatrixXd c_;
  Eigen::MatrixXd w_;
  Eigen::VectorXd v_;
};

/// dlib's rls in its fast mode. It has one output.
class DlibRls {
 public:
  explicit DlibRls(std::size_t n) : x_(static_cast<long>(n)) {}

  void predict_and_learn(const double* x, const double* y, double* predicted) {
    std::copy_n(x, x_.size(), x_.begin());
    *predicted = rls_.get_w().size() == 0 ? 0.0 : rls_(x_);
    rls_.train(x_, *y);
  }

 private:
  dlib::rls rls_{1.0, 1.0, true};
  dlib::matrix<double, 0, 1> x_;
};

}  // namespace bench
