#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/fpga.hpp"
#include "fitlet/positive_class.hpp"
#include "fitlet/train.hpp"
#include "hardware/fpga/folder.hpp"
#include "hardware/fpga/steps.hpp"
#include "learners/common/class_weights.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet {
namespace {

std::size_t largest_pair(const learners::OneAgainstOne& problems) {
  std::size_t rows = 0;
  for (std::size_t index = 0; index < problems.pairs().size(); ++index) {
    rows = std::max(rows, fixed::rows_of(problems, index).rows.size());
  }
  return rows;
}

Facts with_convergence(Facts facts, const fpga::HostFit& host) {
  const std::string& warning = host.model.model().warning;
  facts.emplace_back("converged", warning.empty());
  if (!warning.empty()) facts.emplace_back("warning", warning);
  return facts;
}

}  // namespace

fpga::HostFit::HostFit(const fixed::Fit& fit)
    : solutions(fit.problems.pairs().size()),
      model(fit.run([&](const fixed::PairRows& pair, const auto& budget) {
        return solutions[pair.index] = fit.solve(pair, budget);
      })) {}

struct FpgaDesign::Parts {
  Parts(const Samples& x, std::span<const double> y, const FixedSvmOptions& chosen,
        const FpgaOptions& options)
      : fit(x, y, chosen),
        core(options, fit.settings.format, options.predict ? y.size() : largest_pair(fit.problems),
             fit.features, fit.problems.classes().size()) {}

  /// With its predictions for the training rows, if the core predicts.
  [[nodiscard]] fpga::HostFit host_fit() const {
    fpga::HostFit host(fit);
    if (!core.options.predict) return host;
    Matrix rows(fit.problems.rows(), fit.features);
    std::ranges::transform(fit.inputs, rows.values().begin(), [&](std::int32_t input) {
      return std::ldexp(input, -core.format.input_frac_bits);
    });
    host.predictions.add(host.model, rows);
    return host;
  }

  /// With no predictions yet.
  [[nodiscard]] fpga::HostFit host_fit_for_other_rows() const {
    if (!core.options.predict) throw InvalidInput("this core does not predict; set predict");
    return fpga::HostFit(fit);
  }

  [[nodiscard]] FpgaRun run(const fpga::HostFit& host, const FpgaRunOptions& options) const {
    if (options.waveform_cycles == 0) throw InvalidInput("waveform_cycles must be above 0");
    const fpga::DesignFolder design(core, options.build_dir);
    fpga::write_images(core, fit, host, design.path());
    return fpga::simulate(core, fit, host, design.path(), options);
  }

  fixed::Fit fit;
  fpga::CoreParameters core;
};

FpgaDesign::FpgaDesign(const Samples& x, std::span<const double> y, const FixedSvmOptions& fit,
                       const FpgaOptions& options)
    : parts_(std::make_shared<const Parts>(x, y, fit, options)) {}

FpgaDesign::FpgaDesign(Dataset data, Scaling scaling, const FixedSvmOptions& fit,
                       const FpgaOptions& options, const NamedWeights& class_weight,
                       const std::string& pos_label) {
  require_classes(data);
  schema_ = std::move(data.schema);
  positive_label_ = pipeline::positive_label(pos_label, schema_,
                                             learners::class_totals(data.rows.y.values(), {}));
  FixedSvmOptions weighted = fit;
  pipeline::weigh_named_classes(class_weight, schema_, weighted.class_weight);
  scaler_ = Scaler::fit(data.rows.x, scaling);
  scaler_.apply(data.rows.x);
  parts_ = std::make_shared<const Parts>(data.rows.x, data.rows.y.values(), weighted, options);
}

Facts FpgaDesign::plan() const {
  const fpga::HostFit host(parts_->fit);
  return with_convergence(fpga::plan(parts_->core, parts_->fit, host), host);
}

Facts FpgaDesign::generate(const std::filesystem::path& folder) const {
  if (folder.empty()) throw InvalidInput("the folder's name is empty");
  const fpga::DesignFolder design(parts_->core, folder);
  const fpga::HostFit host = parts_->host_fit();
  fpga::write_images(parts_->core, parts_->fit, host, design.path());
  return with_convergence(parts_->core.describe(), host);
}

FpgaRun FpgaDesign::run(const FpgaRunOptions& options) const {
  return parts_->run(parts_->host_fit(), options);
}

FpgaRun FpgaDesign::run_and_test(const DataInput& test, const DataOptions& reading,
                                 const FpgaRunOptions& options) const {
  fpga::HostFit host = parts_->host_fit_for_other_rows();
  const Model model = with_columns(host.model);
  Evaluation evaluation = evaluate(model, test, reading, [&](const Rows& rows) {
    host.predictions.add(host.model, model.transform(rows.x));
  });
  FpgaRun run = parts_->run(host, options);
  run.evaluation = std::move(evaluation);
  return run;
}

Model FpgaDesign::with_columns(const FixedPointSvm& fitted) const {
  Model model = schema_.features == 0 ? Model(fitted) : Model(schema_, scaler_, fitted);
  pipeline::remember_fixed_options(model, parts_->fit.options);
  if (!positive_label_.empty()) set_positive_class(model, positive_label_);
  return model;
}

Model FpgaDesign::model_of(const FpgaRun& run) const {
  if (!run.matches_host || !run.predictions_match_host) {
    throw std::runtime_error("the core's result is not the host's, so it gives no model");
  }
  return with_columns(run.model);
}

Facts FpgaDesign::synthesise(const std::filesystem::path& folder) const {
  const fpga::DesignFolder design(parts_->core, folder);
  return fpga::synthesise(parts_->core, design.path());
}

}  // namespace fitlet
