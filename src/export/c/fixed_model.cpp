#include <cmath>

#include "export/c/columns.hpp"
#include "export/c/integer_parts.hpp"
#include "export/c/parts.hpp"
#include "export/c/target_arithmetic.hpp"

namespace fitlet::c_export {
namespace {

constexpr std::string_view fixed_code = "fixed.in";

}  // namespace

void write_fixed_model(const Model& model, const ScoringForm& form, CWriter& out,
                       ExportedModel& sizes) {
  const auto& expansion = std::get<KernelExpansion>(form.map);
  const FixedFormat format = expansion.fixed_point.value().format;
  const auto& vectors = std::get<Matrix>(expansion.vectors);
  const std::size_t features = vectors.columns();
  Scaler scaler = model.scaler;
  scaler.offset.resize(features, 0.0);
  scaler.scale.resize(features, 1.0);

  out.whole_file("fixed_kernel.h");
  out.define("FRAC_BITS", format.frac_bits);
  out.define("SCORE_FRAC_BITS", format.f_frac_bits());
  out.define("FEATURE_FRAC_BITS", format.input_frac_bits);
  out.define("LEAST_FEATURE", format.least_input());
  out.define("MOST_FEATURE", format.most_input());
  out.define("GAMMA_LOG2", expansion.fixed_point->gamma_log2);
  out.define("SCORES", std::ssize(form.intercepts));
  write_columns(model, out, sizes);
  out.integers("group_ends", expansion.group_ends);
  out.integers("vectors", bits_of(vectors.values(), format.input_frac_bits));
  out.integers("coefficients",
               bits_of(coefficients_by_vector(expansion, linalg::row_range(0, vectors.rows())),
                       format.frac_bits));
  out.integers("intercepts", bits_of(form.intercepts, format.f_frac_bits()));
  out.section(fixed_code, "scores");
  write_exact_scaler(scaler, std::ldexp(1.0, format.input_int_bits) + 1, out);
  out.section(fixed_code, "scale");
  const auto feature_of = [&](std::size_t j, double value) {
    return embedded::to_fixed((value - scaler.offset[j]) / scaler.scale[j], format.input_frac_bits);
  };
  write_integer_calls(model, form, INT64_MIN, feature_of, out);
  sizes.flash_bytes += out.take_bytes();
  sizes.ram_bytes = sizeof(std::int32_t) * features + sizeof(std::int64_t) * form.intercepts.size();

  write_real_scaler(scaler, out);
  out.section(fixed_code, "scale_real");
  sizes.self_test_bytes = write_integer_self_test(
      model, form, std::ldexp(1.5, format.input_int_bits), format.f_frac_bits(), out);
}

}  // namespace fitlet::c_export
