#include "svm/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compute/rows.hpp"
#include "compute/samples.hpp"
#include "fitlet/error.hpp"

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
  compute::require_valid_values(MatrixView(values.data(), rows, 1), name);
}

// The variance of all values, zeros of sparse rows included.
double variance(const Samples& x) {
  const double count = static_cast<double>(x.rows()) * static_cast<double>(x.columns());
  double sum = 0;
  double squares = 0;
  if (const MatrixView* dense = x.dense()) {
    const double shift = (*dense)(0, 0);
    const std::ptrdiff_t stride = dense->column_stride();
    for (std::size_t row = 0; row < x.rows(); ++row) {
      dense->visit_row(row, [&](const auto* value) {
        double row_sum = 0;
        double row_squares = 0;
        for (std::size_t column = 0; column < dense->columns(); ++column, value += stride) {
          row_sum += *value - shift;
          row_squares += (*value - shift) * (*value - shift);
        }
        sum += row_sum;
        squares += row_squares;
      });
    }
    return squares / count - (sum / count) * (sum / count);
  }
  const auto starts = x.sparse()->row_starts;
  const auto values = x.sparse()->values.subspan(starts.front(), starts.back() - starts.front());
  for (const double value : values) sum += value;
  const double mean = sum / count;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return (squares + (count - static_cast<double>(values.size())) * mean * mean) / count;
}

}  // namespace

void require_valid_kernel(const Kernel& kernel) {
  const auto type = static_cast<std::size_t>(kernel.type);
  require(type < kernel_names.size(), "kernel", "a known type", static_cast<double>(type));
  require(kernel.gamma >= 0 && std::isfinite(kernel.gamma), "gamma", "finite and >= 0",
          kernel.gamma);
  require(kernel.degree >= 0, "degree", ">= 0", kernel.degree);
  require(std::isfinite(kernel.coef0), "coef0", "finite", kernel.coef0);
}

void require_valid_options(const SvmOptions& options) {
  using enum SvmType;
  const SvmType type = options.type;
  require_valid_kernel({options.kernel, options.gamma.value, options.degree, options.coef0});
  if (type != nu_svc && type != one_class) require(options.C > 0, "C", "> 0", options.C);
  if (type == nu_svr) require(std::isfinite(options.C), "C", "finite for nu_svr", options.C);
  if (type != c_svc && type != epsilon_svr) {
    require(options.nu > 0 && options.nu <= 1, "nu", "in (0, 1]", options.nu);
  }
  if (type == epsilon_svr) {
    require(options.epsilon >= 0 && std::isfinite(options.epsilon), "epsilon", "finite and >= 0",
            options.epsilon);
  }
  require(options.tol > 0 && std::isfinite(options.tol), "tol", "finite and > 0", options.tol);
  require(options.cache_size > 0, "cache_size", "> 0 megabytes", options.cache_size);
  require(options.max_iter >= -1, "max_iter", ">= 0, or -1 for the default bound",
          static_cast<double>(options.max_iter));
  for (const auto& [label, weight] : options.class_weight) {
    require(weight >= 0 && weight <= compute::largest_value, "each class_weight", "finite and >= 0",
            weight);
  }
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
  if (x.sparse()) compute::require_valid_samples(x, "X");
  if (options.type != SvmType::one_class) require_column(y, x.rows(), "y");
  if (sample_weight.empty()) return;
  require_column(sample_weight, x.rows(), "sample_weight");
  const auto least = std::ranges::min_element(sample_weight);
  require(*least >= 0, fmt::format("sample_weight[{}]", least - sample_weight.begin()), ">= 0",
          *least);
}

Kernel kernel_for(const Samples& x, const SvmOptions& options) {
  Kernel kernel{options.kernel, options.gamma.value, options.degree, options.coef0};
  if (options.gamma.rule == Gamma::Rule::given) return kernel;
  kernel.gamma = 1 / static_cast<double>(x.columns());
  const bool uses_gamma =
      options.kernel != KernelType::linear && options.kernel != KernelType::precomputed;
  if (options.gamma.rule == Gamma::Rule::scale && uses_gamma) {
    const double spread = variance(x);
    kernel.gamma = spread > 1e-300 ? kernel.gamma / spread : 1;
  }
  return kernel;
}

}  // namespace svm
}  // namespace fitlet
