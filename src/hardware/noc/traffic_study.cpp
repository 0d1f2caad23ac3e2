#include <fmt/format.h>

#include "fitlet/noc_study.hpp"
#include "hardware/noc/run_report.hpp"

namespace fitlet::noc {
namespace {

RunReport describe(const TrafficOptions& options, const TrafficResult& result) {
  const Facts facts = {
      {"pattern", std::string(pattern_names[static_cast<std::size_t>(options.pattern)])},
      {"packet_flits", std::int64_t{options.packet_flits}},
      {"load", result.load},
      {"accepted_load", result.accepted_load},
      {"saturated", result.saturated},
      {"packet_latency", result.packet_latency},
      {"network_latency", result.network_latency},
      {"zero_load_latency", result.zero_load_latency},
      {"mean_hops", result.mean_hops},
      {"packets", result.packets},
      {"cycles", result.cycles}};
  return report_run(options.network, facts, result.links);
}

}  // namespace

StudyReport study_traffic(TrafficOptions options, std::span<const double> loads,
                          const Progress& progress) {
  for (const double load : loads) {
    options.load = load;
    validate(options);
  }
  StudyReport report;
  std::vector<TrafficResult> results;
  if (loads.empty()) results = sweep_load(options, progress);
  for (const double load : loads) {
    options.load = load;
    results.push_back(simulate_traffic(options, [&](double share) {
      const auto done = static_cast<double>(results.size());
      if (progress) progress((done + share) / static_cast<double>(loads.size()));
    }));
    if (!results.back().saturated) continue;
    report.warnings.push_back(fmt::format(
        "load {} saturates the network, so its latency grows with the length of the run", load));
  }

  std::int64_t cycles = 0;
  for (const TrafficResult& result : results) {
    report.runs.push_back(describe(options, result));
    cycles += result.cycles;
  }
  Facts& summary = report.summary;
  summary.emplace_back("zero_load_latency", results[0].zero_load_latency);
  if (loads.empty() && results.back().saturated) {
    if (results.size() > 1) summary.emplace_back("highest_stable_load", results.end()[-2].load);
    summary.emplace_back("saturation_load", results.back().load);
  }
  summary.emplace_back("cycles", cycles);
  return report;
}

}  // namespace fitlet::noc
