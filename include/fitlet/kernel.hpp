#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace fitlet {

enum class KernelType : std::uint8_t {
  linear,       ///< a'b
  poly,         ///< (gamma a'b + coef0)^degree
  rbf,          ///< exp(-gamma |a - b|^2)
  sigmoid,      ///< tanh(gamma a'b + coef0)
  precomputed,  ///< A row holds its kernel values against every training row.
  laplacian,    ///< exp(-gamma |a - b|_1)
};

/// Indexed by the enumerators' values.
inline constexpr std::array<std::string_view, 6> kernel_names = {
    "linear", "poly", "rbf", "sigmoid", "precomputed", "laplacian"};

/// Throws InvalidInput that lists the names.
[[nodiscard]] KernelType kernel_named(std::string_view name);

constexpr bool depends_on_distance(KernelType type) {
  return type == KernelType::rbf || type == KernelType::laplacian;
}

struct Kernel {
  KernelType type = KernelType::rbf;
  double gamma = 1.0;
  int degree = 3;
  double coef0 = 0.0;

  bool operator==(const Kernel&) const = default;
};

/// A number >= 0, or a rule that finds one from the training rows. A variance counts each row by
/// its sample weight.
struct Gamma {
  enum class Rule : std::uint8_t {
    scale,      ///< 1 / (features * the variance of all values)
    automatic,  ///< 1 / features
    spread,     ///< 1 / the sum of the features' variances: `scale` as if they were centred
    given,
  };

  Gamma(Rule chosen = Rule::scale) : rule(chosen) {}
  Gamma(double number) : rule(Rule::given), value(number) {}

  Rule rule;
  double value = 0.0;
};

}  // namespace fitlet
