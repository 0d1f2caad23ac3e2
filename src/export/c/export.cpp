#include "fitlet/export.hpp"

#include <fmt/format.h>

#include "data/text.hpp"
#include "export/c/columns.hpp"
#include "export/c/parts.hpp"
#include "fitlet/error.hpp"

namespace fitlet {

ExportedModel export_c(const Model& model, const ExportOptions& options) {
  // What the code and its stack frames take beside the tables and arrays; the tests on Cortex-M
  // hold the reported sizes to the real ones.
  constexpr std::size_t code_allowance = 1536;
  constexpr std::size_t frame_allowance = 256;
  validate(model);
  const ScoringForm form = scoring_form(model);
  if (form.groups) {
    throw InvalidInput(
        "a grouped model cannot be exported as C\n"
        "  hint: export it as ONNX, or export the model of one group, which is model_of(key) in "
        "Python");
  }
  if (options.state && !form.online_state) {
    throw InvalidInput("only a ridge model has a state to go on learning from");
  }
  ExportedModel exported;
  exporting::c::CWriter out(options);
  out.section("columns.in", "begin");
  out.whole_file("portable.h");
  const auto* const expansion = std::get_if<KernelExpansion>(&form.map);
  if (expansion != nullptr && expansion->fixed_point) {
    exporting::c::write_fixed_model(model, form, out, exported);
  } else if (std::holds_alternative<CompactTables>(form.map)) {
    exporting::c::write_compact_model(model, form, out, exported);
  } else {
    exporting::c::write_real_model(model, form, out, exported);
  }
  if (options.state) exporting::c::write_ridge_state(form.online_state(), out, exported);
  out.define("ALL_TABLE_BYTES", static_cast<std::int64_t>(out.all_bytes()));
  out.section("columns.in", "end");

  if (const auto coded = exporting::c::columns_of_codes(model.schema); !coded.empty()) {
    exported.warning = fmt::format(
        "the header takes the categories of {} by index, and not as the numbers that they are; "
        "give it {}_category_of_code(input, number)",
        data::quote_some(coded), data::lowered(options.name));
  }
  exported.table_bytes = exported.flash_bytes;
  exported.flash_bytes += code_allowance;
  exported.ram_bytes += frame_allowance;
  exported.header = fmt::format(
      "/* A model exported by fitlet {0}. Call {1}_predict(); {1}_self_test() checks a build.\n"
      " * Prediction takes about {2} bytes of flash, beside libm, and {3} of stack. */\n{4}",
      FITLET_VERSION, data::lowered(options.name), exported.flash_bytes, exported.ram_bytes,
      out.take_text());
  return exported;
}

bool export_holds_training_rows(const Model& model, bool state) {
  return (state || std::holds_alternative<KernelExpansion>(scoring_form(model).map)) &&
         model.holds_training_rows();
}

std::string export_name_for(const std::filesystem::path& path) {
  std::string name = data::lowered(path.stem().string());
  for (char& c : name) c = data::is_letter(c) || data::is_digit(c) ? c : '_';
  if (name.find_first_not_of('_') == std::string::npos) return "model";
  return data::is_letter(name[0]) ? name : "model_" + name;
}

Facts describe(const ExportedModel& exported) {
  Facts facts;
  for (const auto& [name, bytes] :
       {std::pair("flash_bytes", exported.flash_bytes),
        std::pair("table_bytes", exported.table_bytes), std::pair("ram_bytes", exported.ram_bytes),
        std::pair("text_bytes", exported.text_bytes),
        std::pair("self_test_bytes", exported.self_test_bytes),
        std::pair("state_bytes", exported.state_bytes)}) {
    if (bytes > 0) facts.emplace_back(name, static_cast<std::int64_t>(bytes));
  }
  return facts;
}

}  // namespace fitlet
