#include "learners/svm/inputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "kernel/gamma.hpp"
#include "learners/common/targets.hpp"
#include "linalg/samples.hpp"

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

void require(bool holds, std::string_view name, std::string_view expected, double value) {
  if (!holds) throw InvalidInput(fmt::format("{} must be {}, got {}", name, expected, value));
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

void require_valid_training_set(const Samples& x, std::span<const double> y,
                                std::span<const double> sample_weight, const SvmOptions& options) {
  learners::require_valid_shape(x);
  if (options.kernel == KernelType::precomputed && (x.sparse() || x.rows() != x.columns())) {
    throw InvalidInput(
        fmt::format("a precomputed kernel must be a dense square matrix, got a {} {}x{} one",
                    x.sparse() ? "sparse" : "dense", x.rows(), x.columns()));
  }
  if (x.sparse()) linalg::require_valid_samples(x, "X");
  if (options.type == SvmType::one_class) {
    learners::require_valid_weights(sample_weight, x.rows());
  } else {
    learners::require_valid_targets(x.rows(), y, sample_weight);
  }
}

Kernel kernel_for(const Samples& x, const SvmOptions& options,
                  std::span<const double> sample_weight) {
  const double gamma = kernel::gamma_for(x, options.kernel, options.gamma, sample_weight,
                                         runtime::Context(options.n_jobs));
  return {options.kernel, gamma, options.degree, options.coef0};
}

}  // namespace svm
}  // namespace fitlet
