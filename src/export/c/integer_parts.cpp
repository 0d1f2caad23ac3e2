#include "export/c/integer_parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "export/c/columns.hpp"
#include "export/common/probes.hpp"

namespace fitlet::exporting::c {
namespace {

/// The scaler's numbers stay below 2^this, so that their differences, doubled, fit an int64_t.
constexpr int scaler_bits = 60;
/// Test inputs stay below 2^this, so that the host's doubles hold them exactly.
constexpr int test_input_bits = 50;

/// The fraction bits that leave numbers up to `size` below 2^bits.
int fraction_for(double size, int bits) { return bits - 1 - std::ilogb(std::max(size, 1e-290)); }

std::string_view decision_for(const Model& model, const ScoringForm& form) {
  if (form.rule == DecisionRule::vote) return "vote";
  return form.intercepts.size() < model.classes().size() ? "second_if_positive" : "highest";
}

void write_scaled_marks(const Inputs& inputs, CWriter& out) {
  std::string tests;
  for (const double mark : inputs.marks) {
    int exponent = 0;
    double digits = std::frexp(std::fabs(mark), &exponent);
    for (; digits != std::floor(digits); --exponent) digits *= 2;
    tests += fmt::format(" || name_is_mark(x, frac_bits, {}, {:.0f}u, {})", mark < 0 ? -1 : 1,
                         digits, exponent);
  }
  if (!tests.empty()) out.section(integer_code, "marks");
  out.code(fmt::format("#define NAME_IS_SCALED_MARK(x, frac_bits) (0{})\n", tests));
}

}  // namespace

Integers bits_of(std::span<const double> values, int fraction) {
  Integers bits;
  for (const double value : values) bits.push_back(std::llround(std::ldexp(value, fraction)));
  return bits;
}

// Each feature has fraction bits of its own, as many as leave its whole range within scaler_bits.
void write_exact_scaler(const Scaler& scaler, double reach, CWriter& out) {
  Integers fractions;
  Integers offsets;
  Integers scales;
  for (std::size_t j = 0; j < scaler.scale.size(); ++j) {
    const int fraction =
        fraction_for(std::fabs(scaler.offset[j]) + reach * scaler.scale[j], scaler_bits);
    fractions.push_back(fraction);
    offsets.push_back(std::llround(std::ldexp(scaler.offset[j], fraction)));
    scales.push_back(
        std::max<std::int64_t>(1, std::llround(std::ldexp(scaler.scale[j], fraction))));
  }
  out.integers("scaler_frac_bits", fractions);
  out.wide_integers("offsets", offsets);
  out.wide_integers("scales", scales);
  out.section(integer_code, "standardise");
}

void write_real_scaler(const Scaler& scaler, CWriter& out) {
  out.doubles("real_offsets", scaler.offset);
  out.doubles("real_scales", scaler.scale);
  out.section(integer_code, "standardise_real");
}

void write_integer_calls(const Model& model, const ScoringForm& form, std::int64_t no_fill,
                         const std::function<std::int64_t(std::size_t, double)>& feature_of,
                         CWriter& out) {
  out.section(integer_code, "missing");
  const Inputs inputs(model.schema);
  write_scaled_marks(inputs, out);
  if (inputs.has_fills()) {
    Integers fills;
    for (std::size_t i = 0, j = 0; i < inputs.count(); ++i) {
      fills.push_back(std::isnan(inputs.fills[i]) ? no_fill : feature_of(j, inputs.fills[i]));
      j += static_cast<std::size_t>(std::max<std::int64_t>(inputs.category_counts[i], 1));
    }
    out.define("NO_FILL", no_fill);
    out.integers("fills", fills);
  }
  out.section(integer_code, inputs.has_fills() ? "some_fills" : "no_fills");
  const bool regresses = form.rule == DecisionRule::values;
  out.section(integer_code, regresses ? "value" : "class");
  if (!regresses) out.section(integer_code, decision_for(model, form));
  out.section(integer_code, "predict");
  out.whole_file("real_bits.h");
}

std::size_t write_integer_self_test(const Model& model, const ScoringForm& form, double outlier,
                                    int score_frac_bits, CWriter& out) {
  out.section(integer_code, "predict_real");
  out.take_bytes();
  const Inputs inputs(model.schema);
  Matrix probes = make_probes(model, form);
  probes.resize_rows(test_vector_count);
  probes(0, 0) = outlier;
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
  const Integers scores = bits_of(form.scores(model.transform(x)).values(), score_frac_bits);
  out.define("TESTS", test_vector_count);
  out.define("TEST_FRAC_BITS", fraction);
  out.wide_integers("test_inputs", given);
  out.integers("test_scores", scores);
  out.integers("test_decisions",
               form.rule == DecisionRule::values ? scores : decisions_for(model, x));
  out.section(integer_code, "self_test");
  return out.take_bytes();
}

}  // namespace fitlet::exporting::c
