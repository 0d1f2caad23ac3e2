#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "hardware/fpga/folder.hpp"
#include "hardware/fpga/steps.hpp"
#include "hardware/fpga/tools.hpp"

namespace fitlet::fpga {
namespace {

/// What one cell takes. Inverters, shift registers and distributed RAM all occupy LUTs.
Resources cost_of(std::string_view cell, const Device& device) {
  if (cell.starts_with("RAMB36")) return {.block_rams = 2};
  if (cell.starts_with("RAMB") || cell.starts_with("SB_RAM")) return {.block_rams = 1};
  if (cell.starts_with("RAM")) {
    // RAM<depth>M is a whole slice, and RAM<depth>X1<S or D> has one or two ports.
    if (cell.ends_with('M')) return {.luts = 4};
    const auto depth = static_cast<std::int64_t>(number_after(cell, "RAM"));
    const std::int64_t per_lut = device.family == "xc4v" ? 16 : 64;
    return {.luts = (depth + per_lut - 1) / per_lut * (cell.ends_with('D') ? 2 : 1)};
  }
  if (cell.starts_with("LUT") || cell.starts_with("SRL") || cell == "INV" || cell == "SB_LUT4") {
    return {.luts = 1};
  }
  if (cell.starts_with("FD") || cell.starts_with("SB_DFF")) return {.flip_flops = 1};
  return {.dsps = cell.starts_with("DSP") ? 1 : 0};
}

/// The cells of each module, from the netlist that Yosys writes as JSON. Its `stat` changes from
/// version to version, and `stat -json` of version 0.23 is not JSON if modules nest.
class AreaReport {
 public:
  AreaReport(const std::string& netlist, const Device& device) : device_(device) {
    const auto design = nlohmann::json::parse(netlist);
    for (const auto& [name, module] : design.at("modules").items()) {
      // The device's own cells are listed too, as boxes.
      const auto& attributes = module.at("attributes");
      if (attributes.contains("blackbox") || attributes.contains("whitebox")) continue;
      for (const auto& cell : module.at("cells"))
        ++cells_[name][cell.at("type").get<std::string>()];
    }
    if (total().luts == 0) throw std::runtime_error("cannot read the area that Yosys reports");
  }

  [[nodiscard]] Resources total() const { return area("fitlet_svm", "", true); }
  /// Of all instances of the module fitlet_<name>, with what is inside them.
  [[nodiscard]] Resources block(std::string_view name) const {
    return area("fitlet_svm", fmt::format("fitlet_{}", name), false);
  }

 private:
  [[nodiscard]] Resources area(const std::string& cell, std::string_view block, bool inside) const {
    const auto module = cells_.find(cell);
    if (module == cells_.end()) return inside ? cost_of(cell, device_) : Resources{};
    inside = inside || cell.find(block) != std::string::npos;
    Resources sum;
    for (const auto& [child, count] : module->second) {
      const Resources part = area(child, block, inside);
      sum = {sum.luts + count * part.luts, sum.flip_flops + count * part.flip_flops,
             sum.dsps + count * part.dsps, sum.block_rams + count * part.block_rams};
    }
    return sum;
  }

  const Device& device_;
  std::map<std::string, std::map<std::string, std::int64_t>> cells_;
};

void add_blocks(const AreaReport& report, Facts& facts) {
  Resources others = report.total();
  const auto add = [&](std::string_view name, const Resources& area) {
    facts.emplace_back(fmt::format("{}_luts", name), area.luts);
    facts.emplace_back(fmt::format("{}_flip_flops", name), area.flip_flops);
  };
  for (const std::string_view name : {"selector", "optimiser", "updater", "kernel"}) {
    const Resources area = report.block(name);
    add(name, area);
    others.luts -= area.luts;
    others.flip_flops -= area.flip_flops;
  }
  add("other", others);
}

/// Yosys builds both blocks. On a chip the region is only as large as the larger.
void add_saving(const AreaReport& report, Facts& facts) {
  const std::int64_t both = report.total().luts;
  const std::int64_t overhead = report.block("isolation").luts + report.block("reload_timer").luts;
  const std::int64_t shared =
      both - std::min(report.block("optimiser").luts, report.block("kernel").luts);
  facts.emplace_back("isolation_and_timer_luts", overhead);
  facts.emplace_back("static_luts", both - overhead);
  facts.emplace_back("reconfigured_luts", shared);
  facts.emplace_back("area_saving",
                     1 - static_cast<double>(shared) / static_cast<double>(both - overhead));
}

void place_and_route(const CoreParameters& core, const std::filesystem::path& folder,
                     Facts& facts) {
  const std::string log =
      run_tool({"nextpnr-ice40", "--hx8k", "--package", "ct256", "--json", "netlist.json", "--asc",
                "placed.asc", "--freq", std::to_string(core.options.clock_mhz),
                "--timing-allow-fail", "--seed", "1"},
               folder, "nextpnr.log");
  const std::string_view clock =
      std::string_view(log).substr(std::min(log.rfind("Max frequency for clock"), log.size()));
  facts.emplace_back("logic_cells", static_cast<std::int64_t>(number_after(
                                        log.substr(0, log.find("ICESTORM_RAM:")), "ICESTORM_LC:")));
  facts.emplace_back("fmax_mhz", number_after(clock.substr(0, clock.find('\n')), "':"));
}

}  // namespace

std::string synthesis_script(const CoreParameters& core) {
  // The HX8K has too few pins for a port that an on-chip core does not use. Newer versions of
  // Yosys leave $scopeinfo cells as notes, which older ones of nextpnr try to place.
  const std::string synthesis =
      core.device.is_ice40()
          ? "synth_ice40 -top fitlet_svm\ndelete -port fitlet_svm/m_axi_*\ndelete t:$scopeinfo"
          : fmt::format("synth_xilinx -family {} -top fitlet_svm", core.device.family);
  return fmt::format(
      "read_verilog -sv -defer rtl/*.sv\n{}\nwrite_json netlist.json\ntee -q -o area.txt stat\n",
      synthesis);
}

Facts synthesise(const CoreParameters& core, const std::filesystem::path& folder) {
  if (core.device.is_ice40()) run_tool({"nextpnr-ice40", "--version"}, folder, "nextpnr.log");
  // Yosys only warns when it has not understood a declaration, and builds something else.
  run_tool({"yosys", "-q", "-e", "implicitly declared", "-s", "synth.ys"}, folder, "yosys.log");
  const AreaReport report(read_text(folder / "netlist.json"), core.device);
  const std::string shortage = core.device.shortage(report.total());
  Facts facts = core.describe();
  add_facts(report.total(), "", facts);
  facts.emplace_back("fits", shortage.empty());
  if (!shortage.empty()) facts.emplace_back("needs", shortage);
  if (core.device.is_ice40()) {
    if (shortage.empty()) place_and_route(core, folder, facts);
  } else {
    add_blocks(report, facts);
    if (core.options.reconfigure) add_saving(report, facts);
  }
  return facts;
}

}  // namespace fitlet::fpga
