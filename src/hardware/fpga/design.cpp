#include <algorithm>
#include <stdexcept>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/fpga.hpp"
#include "fitlet/train.hpp"
#include "hardware/fpga/folder.hpp"
#include "hardware/fpga/steps.hpp"

namespace fitlet {
namespace {

std::size_t largest_pair(const learners::OneAgainstOne& problems) {
  std::size_t rows = 0;
  for (std::size_t index = 0; index < problems.pairs().size(); ++index) {
    rows = std::max(rows, fixed::rows_of(problems, index).rows.size());
  }
  return rows;
}

struct HostFit {
  fpga::Solutions solutions;
  std::string warning;

  explicit HostFit(const fixed::Fit& fit) : solutions(fit.problems.pairs().size()) {
    const FixedPointSvm model = fit.run([&](const fixed::PairRows& pair, const auto& context) {
      return solutions[pair.index] = fit.solve(pair, context);
    });
    warning = model.model().warning;
  }

  [[nodiscard]] Facts added_to(Facts facts) const {
    facts.emplace_back("converged", warning.empty());
    if (!warning.empty()) facts.emplace_back("warning", warning);
    return facts;
  }
};

}  // namespace

struct FpgaDesign::Parts {
  Parts(const Samples& x, std::span<const double> y, const FixedSvmOptions& chosen,
        const FpgaOptions& options)
      : fit(x, y, chosen),
        core(options, fit.settings.format, largest_pair(fit.problems), fit.features) {
    if (chosen.weighs_classes()) throw InvalidInput("the FPGA core takes no class weights");
    if (options.device == FpgaDevice::hx8k && (options.external || options.reconfigure)) {
      throw InvalidInput(
          "the hx8k has no partial reconfiguration, and too few pins for a memory port");
    }
  }

  fixed::Fit fit;
  fpga::CoreParameters core;
};

FpgaDesign::FpgaDesign(const Samples& x, std::span<const double> y, const FixedSvmOptions& fit,
                       const FpgaOptions& options)
    : parts_(std::make_shared<const Parts>(x, y, fit, options)) {}

FpgaDesign::FpgaDesign(Dataset data, Scaling scaling, const FixedSvmOptions& fit,
                       const FpgaOptions& options) {
  require_classes(data);
  schema_ = std::move(data.schema);
  scaler_ = Scaler::fit(data.rows.x, scaling);
  scaler_.apply(data.rows.x);
  parts_ = std::make_shared<const Parts>(data.rows.x, data.rows.y.values(), fit, options);
}

Facts FpgaDesign::plan() const {
  const HostFit host(parts_->fit);
  return host.added_to(fpga::plan(parts_->core, parts_->fit, host.solutions));
}

Facts FpgaDesign::generate(const std::filesystem::path& folder) const {
  if (folder.empty()) throw InvalidInput("the folder's name is empty");
  const fpga::DesignFolder design(parts_->core, folder);
  const HostFit host(parts_->fit);
  fpga::write_images(parts_->fit, host.solutions, design.path());
  return host.added_to(parts_->core.describe());
}

FpgaRun FpgaDesign::run(const FpgaRunOptions& options) const {
  if (options.waveform_cycles == 0) throw InvalidInput("waveform_cycles must be above 0");
  const fpga::DesignFolder design(parts_->core, options.build_dir);
  const HostFit host(parts_->fit);
  fpga::write_images(parts_->fit, host.solutions, design.path());
  return fpga::simulate(parts_->core, parts_->fit, host.solutions, design.path(), options);
}

Model FpgaDesign::model_of(const FpgaRun& run) const {
  if (!run.matches_host) {
    throw std::runtime_error("the core's result is not the host's, so it gives no model");
  }
  return schema_.features == 0 ? Model(run.model) : Model(schema_, scaler_, run.model);
}

Facts FpgaDesign::synthesise(const std::filesystem::path& folder) const {
  const fpga::DesignFolder design(parts_->core, folder);
  return fpga::synthesise(parts_->core, design.path());
}

}  // namespace fitlet
