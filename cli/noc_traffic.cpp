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

void run(TrafficArguments& arguments) {
  const Status& status = arguments.report.status;
  if (arguments.sweep) arguments.loads.clear();
  const noc::StudyReport study =
      study_traffic(arguments.options, arguments.loads,
                    [&](double share) { status.progress("simulating", share); });
  for (const std::string& warning : study.warnings) status.say(warning);
  constexpr std::array<std::string_view, 6> columns = {
      "load", "accepted_load", "packet_latency", "network_latency", "max_link_use", "saturated"};
  print_study(arguments.report, study, columns);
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
  const Option load =
      declare_list(command, "--load", "X,Y", "Flits that a tile offers in a cycle",
                   arguments->loads,
                   [](const std::string& text) { return parse_number(text, fraction); })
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
