#include <algorithm>
#include <cmath>

#include "export/c/columns.hpp"
#include "export/c/parts.hpp"
#include "export/c/probes.hpp"
#include "export/c/target_arithmetic.hpp"

namespace fitlet::c_export {
namespace {

constexpr std::string_view fixed_code = "fixed.in";

/// The scaler's numbers stay below 2^this, so that their differences, doubled, fit an int64_t.
constexpr int scaler_bits = 60;
/// Test inputs stay below 2^this, so that the host's doubles hold them exactly.
constexpr int test_input_bits = 50;

Integers bits_of(std::span<const double> values, int fraction) {
  Integers bits;
  for (const double value : values) bits.push_back(std::llround(std::ldexp(value, fraction)));
  return bits;
}

/// The fraction bits that leave numbers up to `size` below 2^bits.
int fraction_for(double size, int bits) { return bits - 1 - std::ilogb(std::max(size, 1e-290)); }

/// Each feature has fraction bits of its own, as many as leave its whole range within scaler_bits.
void write_scaler(const Scaler& scaler, const Inputs& inputs, const FixedFormat& format,
                  CWriter& out) {
  const double reach = std::ldexp(1.0, format.input_int_bits) + 1;
  Integers fractions;
  Integers offsets;
  Integers scales;
  for (std::size_t j = 0; j < inputs.features; ++j) {
    const int fraction =
        fraction_for(std::fabs(scaler.offset[j]) + reach * scaler.scale[j], scaler_bits);
    fractions.push_back(fraction);
    offsets.push_back(std::llround(std::ldexp(scaler.offset[j], fraction)));
    scales.push_back(
        std::max<std::int64_t>(1, std::llround(std::ldexp(scaler.scale[j], fraction))));
  }
  Integers fills;
  for (std::size_t i = 0, j = 0; i < inputs.count(); ++i) {
    const double scaled = (inputs.fills[i] - scaler.offset[j]) / scaler.scale[j];
    fills.push_back(std::isnan(scaled) ? INT64_MIN
                                       : embedded::to_fixed(scaled, format.input_frac_bits));
    j += static_cast<std::size_t>(std::max<std::int64_t>(inputs.category_counts[i], 1));
  }
  out.integers("scaler_frac_bits", fractions);
  out.wide_integers("offsets", offsets);
  out.wide_integers("scales", scales);
  out.wide_integers("fills", fills);
}

void write_self_test(const Model& model, const ScoringForm& form, const FixedFormat& format,
                     CWriter& out) {
  const Inputs inputs(model.schema);
  Matrix probes = make_probes(model, form);
  probes.resize_rows(test_vector_count);
  // One feature beyond any range, to be clamped.
  probes(0, 0) = std::ldexp(1.5, format.input_int_bits);
  Matrix rows = as_inputs(model, probes);
  double size = 1.0;
  for (const double value : rows.values()) size = std::max(size, std::fabs(value));
  const int fraction = fraction_for(size, test_input_bits);
  Integers given;
  for (std::size_t at = 0; at < rows.values().size(); ++at) {
    const int own = inputs.category_counts[at % inputs.count()] == 0 ? fraction : 0;
    double& value = rows.values()[at];
    given.push_back(std::llround(std::ldexp(value, own)));
    value = std::ldexp(static_cast<double>(given.back()), -own);
  }
  const Matrix x = inputs.encode(rows);
  const std::vector<double> classes = model.classes();
  const Matrix predicted = model.predict(x);
  Integers decisions;
  for (const double label : predicted.values()) {
    decisions.push_back(std::ranges::find(classes, label) - classes.begin());
  }
  out.define("TESTS", test_vector_count);
  out.define("TEST_FRAC_BITS", fraction);
  out.wide_integers("test_inputs", given);
  out.integers("test_scores",
               bits_of(form.scores(model.transform(x)).values(), format.f_frac_bits()));
  out.integers("test_decisions", decisions);
  out.section(fixed_code, "self_test");
}

}  // namespace

void write_fixed_model(const Model& model, const ScoringForm& form, CWriter& out,
                       ExportedModel& sizes) {
  const auto& expansion = std::get<KernelExpansion>(form.map);
  const auto [format, gamma_log2] = expansion.fixed_point.value();
  const Inputs inputs(model.schema);
  Scaler scaler = model.scaler;
  scaler.offset.resize(inputs.features, 0.0);
  scaler.scale.resize(inputs.features, 1.0);

  out.whole_file("fixed_kernel.h");
  out.define("FRAC_BITS", format.frac_bits);
  out.define("SCORE_FRAC_BITS", format.f_frac_bits());
  out.define("FEATURE_FRAC_BITS", format.input_frac_bits);
  out.define("LEAST_FEATURE", format.least_input());
  out.define("MOST_FEATURE", format.most_input());
  out.define("GAMMA_LOG2", gamma_log2);
  out.define("SCORES", std::ssize(form.intercepts));
  write_columns(model, true, out, sizes);
  write_scaler(scaler, inputs, format, out);
  out.integers("group_ends", expansion.group_ends);
  out.integers("vectors",
               bits_of(std::get<Matrix>(expansion.vectors).values(), format.input_frac_bits));
  out.integers("coefficients", bits_of(coefficients_by_vector(expansion), format.frac_bits));
  out.integers("intercepts", bits_of(form.intercepts, format.f_frac_bits()));
  out.section(fixed_code, "model");
  sizes.flash_bytes += out.take_bytes();
  sizes.ram_bytes = (sizeof(std::int64_t) + sizeof(std::int32_t)) * inputs.features +
                    sizeof(std::int64_t) * form.intercepts.size();

  out.doubles("real_offsets", scaler.offset);
  out.doubles("real_scales", scaler.scale);
  out.section(fixed_code, "real_inputs");
  out.take_bytes();
  write_self_test(model, form, format, out);
  sizes.self_test_bytes = out.take_bytes();
}

}  // namespace fitlet::c_export
