#include "model/device_state.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "fitlet/embedded/fixed_svm.hpp"
#include "fitlet/embedded/online_ridge.hpp"
#include "fitlet/error.hpp"
#include "learners/common/one_against_one.hpp"

namespace fitlet::model {
namespace {

using embedded::SavedKind;
using DeviceReader = embedded::StateReader<std::string_view>;

void require_intact(bool holds) {
  if (!holds) {
    throw InvalidInput(
        "this state of a device is damaged: torn, partly erased or cut short\n"
        "  hint: read it from the device again, or use an earlier save");
  }
}

/// The double that was written as this Real, such as 0.01 for 0.01F, so that a host's model with
/// the same option can be merged with it.
template <class Real>
double as_written(double value) {
  const std::string text = fmt::to_string(static_cast<Real>(value));
  fast_float::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

template <class Real>
OnlineRidge ridge_from(DeviceReader& reader) {
  require_intact(reader.length() >= embedded::saved_ridge_bytes(1, 1, sizeof(Real)));
  const std::size_t n = reader.take<std::uint32_t>();
  const std::size_t l = reader.take<std::uint32_t>();
  // The first two keep the third from overflowing.
  require_intact(n * n <= reader.length() && l <= reader.length() &&
                 reader.length() == embedded::saved_ridge_bytes(n, l, sizeof(Real)));
  const auto next = [&] {
    Real value = 0;
    reader.real(value);
    return double{value};
  };
  RidgeState state;
  reader.integer(state.rows_seen);
  const auto origin = reader.take<std::uint64_t>();
  reader.integer(state.options.fit_intercept);
  state.options.alpha = as_written<Real>(next());
  state.options.forgetting = as_written<Real>(next());
  state.weight_sum = next();
  state.coef = Matrix(l, n);
  state.means = Matrix(2, n + l);
  state.sums = Matrix(2, l);
  state.penalty.resize(n);
  state.diagonal.resize(n);
  state.upper.resize(n * (n - 1) / 2);
  for (const std::span<double> table :
       {state.coef.values(), state.means.values(), state.sums.values(), std::span(state.penalty),
        std::span(state.diagonal), std::span(state.upper)}) {
    std::ranges::generate(table, next);
  }
  if (state.options.forgetting == 1) {
    std::ranges::transform(state.penalty, state.penalty.begin(), as_written<Real>);
  }
  state.lineage = Lineage::named(origin);
  return OnlineRidge(state);
}

std::int64_t next_input(DeviceReader& reader, const embedded::SavedSvmHeader& header) {
  std::uint64_t bits = 0;
  for (int k = 0; k < header.input_bytes; ++k) {
    bits |= std::uint64_t{reader.take<std::uint8_t>()} << (8 * k);
  }
  const int unused = header.inputs_have_sign ? 64 - 8 * header.input_bytes : 0;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

FixedPointSvm svm_from(DeviceReader& reader) {
  require_intact(reader.length() >= embedded::saved_svm_bytes(0, 1, 2, 1));
  embedded::SavedSvmHeader header{};
  header.transfer(reader);
  const std::size_t vectors = header.vectors;
  const std::size_t features = header.features;
  const std::size_t classes = header.classes;
  require_intact(
      header.settings.check() == embedded::Status::ok && classes >= 2 && classes <= UINT8_MAX + 1 &&
      header.input_bytes >= 1 && header.input_bytes <= sizeof(std::int64_t) &&
      vectors * features <= reader.length() &&
      reader.length() == embedded::saved_svm_bytes(vectors, features, classes, header.input_bytes));
  const FixedFormat format = header.settings.format.resolved();
  const int gamma_log2 = header.settings.gamma_log2;
  SvmModel model{.kernel = {KernelType::laplacian, std::ldexp(std::numbers::ln2, gamma_log2)},
                 .features = features};
  // Each class's C serves only to go on training.
  for (std::size_t label = 0; label < classes; ++label) reader.take<std::int32_t>();
  for (std::size_t pair = 0; pair < embedded::class_pairs(classes); ++pair) {
    model.intercept.push_back(std::ldexp(reader.take<std::int32_t>(), -format.f_frac_bits()));
  }
  std::vector<double> labels(vectors);
  Matrix solution(classes - 1, vectors);
  Matrix inputs(vectors, features);
  for (std::size_t row = 0; row < vectors; ++row) {
    labels[row] = reader.take<std::uint8_t>();
    require_intact(labels[row] < static_cast<double>(classes));
    for (std::size_t k = 0; k + 1 < classes; ++k) {
      solution(k, row) = std::ldexp(reader.take<std::int32_t>(), -format.frac_bits);
    }
    for (double& input : inputs.row(row)) {
      input = std::ldexp(next_input(reader, header), -format.input_frac_bits);
    }
  }

  std::vector<double> numbers(classes);
  std::iota(numbers.begin(), numbers.end(), 0.0);
  const learners::OneAgainstOne problems(std::move(numbers), labels, vectors);
  learners::PairCoefficients coefficients(problems);
  coefficients.values() = std::move(solution);
  model.support_vectors = linalg::select_rows(inputs, coefficients.store_in(model));
  const bool converged = header.status == embedded::Status::ok && !header.overflowed;
  model.reports.assign(model.intercept.size(), {.converged = converged});
  model.reports[0].iterations = static_cast<std::int64_t>(header.iterations);
  if (!converged) model.warning = "training on the device did not converge";
  return {std::move(model),
          format,
          gamma_log2,
          {header.status == embedded::Status::stalled, header.overflowed}};
}

}  // namespace

bool is_device_state(std::string_view start) { return start.starts_with("FTLT"); }

Model model_from_device_state(std::string_view bytes) {
  DeviceReader reader(bytes, bytes.size());
  require_intact(reader.status() != embedded::Status::bad_state);
  if (reader.status() == embedded::Status::ok) {
    if (reader.is(SavedKind::float_ridge)) return Model(ridge_from<float>(reader));
    if (reader.is(SavedKind::double_ridge)) return Model(ridge_from<double>(reader));
    if (reader.is(SavedKind::fixed_svm)) return Model(svm_from(reader));
  }
  throw InvalidInput("this state of a device was saved by a later fitlet\n  hint: upgrade fitlet");
}

}  // namespace fitlet::model
