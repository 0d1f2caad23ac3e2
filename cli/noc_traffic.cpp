#include <fmt/format.h>

#include <array>
#include <memory>

#include "noc.hpp"

namespace fitlet::cli {
namespace {

struct TrafficArguments {
  noc::TrafficOptions options;
  std::vector<double> loads = {options.load};
  bool sweep = false;
  ReportArguments report;
};

NocRun describe(const noc::TrafficOptions& options, const noc::TrafficResult& result) {
  Facts facts = {
      {"pattern", std::string(noc::pattern_names[static_cast<std::size_t>(options.pattern)])},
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
  return {options.network, std::move(facts), result.links};
}

std::vector<noc::TrafficResult> simulate(const TrafficArguments& arguments) {
  const Status& status = arguments.report.status;
  noc::TrafficOptions options = arguments.options;
  for (const double load : arguments.loads) {
    options.load = load;
    check_usage([&] { validate(options); });
  }
  if (arguments.sweep) {
    return sweep_load(options,
                      [&](double load) { status.progress(fmt::format("load {}", load), load); });
  }
  std::vector<noc::TrafficResult> results;
  for (const double load : arguments.loads) {
    options.load = load;
    results.push_back(simulate_traffic(
        options, [&](double share) { status.progress(fmt::format("load {}", load), share); }));
  }
  return results;
}

void run(const TrafficArguments& arguments) {
  const std::vector<noc::TrafficResult> results = simulate(arguments);
  std::vector<NocRun> runs;
  std::int64_t cycles = 0;
  for (const noc::TrafficResult& result : results) {
    runs.push_back(describe(arguments.options, result));
    cycles += result.cycles;
    if (result.saturated && !arguments.sweep) {
      arguments.report.status.say(fmt::format(
          "load {} saturates the network, so its latency grows with the length of the run",
          result.load));
    }
  }
  Facts summary = {{"zero_load_latency", results[0].zero_load_latency}};
  if (arguments.sweep && results.back().saturated) {
    if (results.size() > 1) summary.emplace_back("highest_stable_load", results.end()[-2].load);
    summary.emplace_back("saturation_load", results.back().load);
  }
  summary.emplace_back("cycles", cycles);
  summary.emplace_back("seconds", arguments.report.status.seconds());
  constexpr std::array<std::string_view, 6> columns = {
      "load", "accepted_load", "packet_latency", "network_latency", "max_link_use", "saturated"};
  print_runs(arguments.report, runs, columns, summary);
}

}  // namespace

void declare_noc_traffic(Command& command) {
  const auto arguments = std::make_shared<TrafficArguments>();
  noc::TrafficOptions& options = arguments->options;
  command.group("Network");
  command
      .option("--mesh", "WxH", "Up to 16x16",
              [&options](const std::string& text) { options.network.mesh = parse_mesh(text); })
      .shown_as("4x4");
  declare_routers(command, options.network);

  command.group("Traffic");
  command.choice("--pattern", "Where packets go", options.pattern, noc::pattern_names);
  declare_count(command, "--packet-flits", "Flits in a packet", options.packet_flits);
  const Option load = command
                          .option("--load", "X,Y", "Flits that a tile offers in a cycle",
                                  [&loads = arguments->loads](const std::string& text) {
                                    loads.clear();
                                    for (const std::string& part : split_at_commas(text)) {
                                      loads.push_back(parse_number(part, fraction));
                                    }
                                  })
                          .shown_as(fmt::format("{}", options.load));
  command.flag("--sweep", "Raise the load until the network saturates", arguments->sweep)
      .excludes(load);

  command.group("Sampling");
  declare_count(command, "--warmup", "Cycles before measuring", options.warmup);
  declare_count(command, "--measure", "Cycles whose packets are measured", options.measure);
  command.integer("--seed", "The first seed", options.seed, 0, INT64_MAX).shown_as("1");
  declare_count(command, "--seeds", "Runs to average", options.seeds);
  arguments->report.declare(command);
  command.examples(
      "  fitlet noc traffic --mesh 4x4 --pattern transpose --load 0.2\n"
      "  fitlet noc traffic --mesh 8x8 --vcs 2 --sweep --json > sweep.json");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
