#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "fitlet/fpga.hpp"
#include "hardware/fpga/core.hpp"
#include "learners/fixed/fit.hpp"

// What FpgaDesign does, one source file each.
namespace fitlet::fpga {

/// One for each pair of classes.
using Solutions = std::vector<fixed::PairSolution<std::int32_t>>;

[[nodiscard]] Facts plan(const CoreParameters& core, const fixed::Fit& fit, const Solutions& host);

/// These expect `folder` to have the design, and simulate() the images too.
[[nodiscard]] FpgaRun simulate(const CoreParameters& core, const fixed::Fit& fit,
                               const Solutions& host, const std::filesystem::path& folder,
                               const FpgaRunOptions& options);
[[nodiscard]] Facts synthesise(const CoreParameters& core, const std::filesystem::path& folder);

/// The script for Yosys, which writes netlist.json, and area.txt for people to read.
[[nodiscard]] std::string synthesis_script(const CoreParameters& core);

void write_images(const fixed::Fit& fit, const Solutions& host,
                  const std::filesystem::path& folder);
/// The test bench's result.hex.
[[nodiscard]] Solutions read_result(const fixed::Fit& fit, const std::filesystem::path& path);

}  // namespace fitlet::fpga
