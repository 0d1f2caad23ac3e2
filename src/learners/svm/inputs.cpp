#include "learners/svm/inputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "learners/svm/linear_weights.hpp"
#include "linalg/rows.hpp"
#include "linalg/samples.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace {

template <class Enum, std::size_t count>
Enum named(std::string_view what, const std::array<std::string_view, count>& names,
           std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InvalidInput(
        fmt::format("{} must be one of {}, got \"{}\"", what, fmt::join(names, ", "), name));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

SvmType svm_type_named(std::string_view name) {
  return named<SvmType>("the SVM type", svm_type_names, name);
}

KernelType kernel_named(std::string_view name) {
  return named<KernelType>("kernel", kernel_names, name);
}

namespace svm {
namespace {

constexpr std::size_t largest_dimension = std::numeric_limits<std::int32_t>::max();

void require(bool holds, std::string_view name, std::string_view expected, double value) {
  if (!holds) throw InvalidInput(fmt::format("{} must be {}, got {}", name, expected, value));
}

void require_column(std::span<const double> values, std::size_t rows, std::string_view name) {
  if (values.size() != rows) {
    throw InvalidInput(fmt::format("X has {} rows, but {} has {}", rows, name, values.size()));
  }
  linalg::require_valid_values(MatrixView(values.data(), rows, 1), name);
}

void require_valid_weights(std::span<const double> sample_weight, std::size_t rows) {
  if (sample_weight.empty()) return;
  require_column(sample_weight, rows, "sample_weight");
  const auto least = std::ranges::min_element(sample_weight);
  require(*least >= 0, fmt::format("sample_weight[{}]", least - sample_weight.begin()), ">= 0",
          *least);
}

constexpr std::size_t partial_sums = 8;

struct Moments {
  double mean = 0;
  double variance = 0;
};

// Of a row, whose walk(add) calls add(partial sum, value) for at least the values that are not
// zero. Zeros are counted apart and a column always joins the same partial sum, so that a dense row
// and a sparse one round alike.
template <class Walk>
Moments moments_of(const Walk& walk, double columns) {
  const auto sum_of = [&](const auto& term) {
    std::array<double, partial_sums> sums{};
    walk([&](std::size_t part, double value) { sums[part] += term(value); });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  };
  const double mean = sum_of([](double value) { return value; }) / columns;
  const double others = sum_of([](double value) { return value != 0 ? 1.0 : 0.0; });
  const double squares = sum_of([&](double value) {
    const double deviation = value - (value != 0 ? mean : 0.0);
    return deviation * deviation;
  });
  return {mean, (squares + (columns - others) * mean * mean) / columns};
}

// The variance of all values: that within the rows, plus that of their means.
double variance(const Samples& x, std::span<const double> weights, int n_jobs) {
  const auto columns = static_cast<double>(x.columns());
  const auto rows = static_cast<double>(x.rows());
  const double stored = x.dense() ? rows * columns : static_cast<double>(x.sparse()->values.size());
  std::vector<Moments> moments(x.rows());
  const std::size_t threads = runtime::threads_for(32 * stored, n_jobs);
  runtime::for_each_share(
      x.rows(), threads, [&](std::size_t first, std::size_t end, std::size_t /*member*/) {
        constexpr std::size_t run = 16;
        const std::vector<double> no_shift(x.dense() ? x.columns() : 0);
        const std::size_t width = runtime::round_up(no_shift.size(), partial_sums);
        Matrix loaded(std::min(run, end - first), width);
        for (std::size_t row = first; row < end; ++row) {
          if (x.sparse()) {
            const linalg::SparseRow entries = linalg::sparse_row(*x.sparse(), row);
            moments[row] = moments_of(
                [&](const auto& add) {
                  for (std::size_t at = 0; at < entries.values.size(); ++at)
                    add(static_cast<std::size_t>(entries.indices[at]) % partial_sums,
                        entries.values[at]);
                },
                columns);
            continue;
          }
          const std::size_t place = (row - first) % run;
          double* const values = loaded.row(place).data();
          if (place == 0)
            linalg::load_rows(x.dense()->slice_rows(row, std::min(run, end - row)), no_shift.data(),
                              values, width);
          moments[row] = moments_of(
              [&](const auto& add) {
                for (std::size_t j = 0; j < width; j += partial_sums) {
#pragma omp simd
                  for (std::size_t part = 0; part < partial_sums; ++part)
                    add(part, values[j + part]);
                }
              },
              columns);
        }
      });
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  double mean = 0;
  for (std::size_t row = 0; row < x.rows(); ++row) mean += weights[row] * moments[row].mean;
  mean /= total;
  double sum = 0;
  for (std::size_t row = 0; row < x.rows(); ++row) {
    const double offset = moments[row].mean - mean;
    sum += weights[row] * (moments[row].variance + offset * offset);
  }
  return sum / total;
}

// The mean of the features' variances: from the mean of |x|^2 less |mean|^2, about an origin near
// the rows.
double feature_variance(const Samples& x, std::span<const double> weights) {
  const Coordinates coordinates(x, true, false);
  const std::vector<Row> rows = row_range(0, x.rows());
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  LinearWeights mean(coordinates);
  LoadedRows<double> loaded;
  double sum = 0;
  for (std::size_t block = 0; block * block_rows < rows.size(); ++block) {
    coordinates.load(x, block_of(std::span(rows), block), loaded);
    for (std::size_t i = 0; i < loaded.count; ++i) {
      const double share = weights[block * block_rows + i] / total;
      mean.add(loaded, i, share);
      sum += share * loaded.norms[i];
    }
  }
  return (sum - mean.squared_norm()) / static_cast<double>(x.columns());
}

}  // namespace

void require_valid_kernel(const Kernel& kernel) {
  const auto type = static_cast<std::size_t>(kernel.type);
  require(type < kernel_names.size(), "kernel", "a known type", static_cast<double>(type));
  require_in_range("gamma", kernel.gamma);
  require_in_range("degree", kernel.degree);
  require_in_range("coef0", kernel.coef0);
}

void require_valid_options(const SvmOptions& options) {
  using enum SvmType;
  const SvmType type = options.type;
  require_valid_kernel({options.kernel, options.gamma.value, options.degree, options.coef0});
  if (type != nu_svc && type != one_class) require_in_range("C", options.C);
  if (type == nu_svr) require(std::isfinite(options.C), "C", "finite for nu_svr", options.C);
  if (type != c_svc && type != epsilon_svr) require_in_range("nu", options.nu);
  if (type == epsilon_svr) require_in_range("epsilon", options.epsilon);
  require_in_range("tol", options.tol);
  require_in_range("cache_size", options.cache_size);
  require_in_range("max_iter", static_cast<double>(options.max_iter));
  for (const auto& [label, weight] : options.class_weight) require_in_range("class_weight", weight);
}

void require_valid_targets(std::size_t rows, std::span<const double> y,
                           std::span<const double> sample_weight) {
  require_column(y, rows, "y");
  require_valid_weights(sample_weight, rows);
}

void require_valid_training_set(const Samples& x, std::span<const double> y,
                                std::span<const double> sample_weight, const SvmOptions& options) {
  if (x.rows() == 0 || x.columns() == 0 || std::max(x.rows(), x.columns()) > largest_dimension) {
    throw InvalidInput(fmt::format("X has {} rows and {} features; each must be from 1 to {}",
                                   x.rows(), x.columns(), largest_dimension));
  }
  if (options.kernel == KernelType::precomputed && (x.sparse() || x.rows() != x.columns())) {
    throw InvalidInput(
        fmt::format("a precomputed kernel must be a dense square matrix, got a {} {}x{} one",
                    x.sparse() ? "sparse" : "dense", x.rows(), x.columns()));
  }
  if (x.sparse()) linalg::require_valid_samples(x, "X");
  if (options.type != SvmType::one_class) require_column(y, x.rows(), "y");
  require_valid_weights(sample_weight, x.rows());
}

Kernel kernel_for(const Samples& x, const SvmOptions& options,
                  std::span<const double> sample_weight) {
  Kernel kernel{options.kernel, options.gamma.value, options.degree, options.coef0};
  if (options.gamma.rule == Gamma::Rule::given) return kernel;
  kernel.gamma = 1 / static_cast<double>(x.columns());
  const bool uses_gamma =
      options.kernel != KernelType::linear && options.kernel != KernelType::precomputed;
  if (options.gamma.rule != Gamma::Rule::automatic && uses_gamma) {
    std::vector<double> weights(sample_weight.begin(), sample_weight.end());
    weights.resize(x.rows(), 1.0);
    const double spread = options.gamma.rule == Gamma::Rule::scale
                              ? variance(x, weights, options.n_jobs)
                              : feature_variance(x, weights);
    kernel.gamma = spread > 1e-300 ? kernel.gamma / spread : 1;
  }
  return kernel;
}

}  // namespace svm
}  // namespace fitlet
