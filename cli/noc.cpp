#include "noc.hpp"

#include <algorithm>

#include "commands.hpp"
#include "fitlet/text.hpp"

namespace fitlet::cli {

noc::Mesh parse_mesh(const std::string& text) {
  const std::size_t cross = text.find_first_of("xX");
  if (cross == std::string::npos) {
    throw UsageError("must be WIDTHxHEIGHT, such as 4x4; got " + data::quote(text));
  }
  try {
    return {static_cast<int>(parse_integer(text.substr(0, cross), 1, noc::Mesh::longest_side)),
            static_cast<int>(parse_integer(text.substr(cross + 1), 1, noc::Mesh::longest_side))};
  } catch (const UsageError& error) {
    throw UsageError(data::quote(text) + ": each side " + error.what());
  }
}

std::string trimmed(const std::string& text) {
  const std::size_t first = std::min(text.find_first_not_of(" \t"), text.size());
  return text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

void declare_count(Command& command, const std::string& name, const std::string& help, int& value) {
  command.integer(name, help, value).shown_as(std::to_string(value));
}

void declare_routers(Command& command, noc::NetworkOptions& options) {
  declare_count(command, "--vcs", "Virtual channels a port, for each virtual network", options.vcs);
  declare_count(command, "--vc-depth", "Flits that a virtual channel holds", options.vc_depth);
  declare_count(command, "--link-latency", "Cycles on a channel", options.link_latency);
  declare_count(command, "--credit-delay", "Cycles to process a credit", options.credit_delay);
}

void declare_noc(Command& command) {
  Command traffic =
      command.subcommand("traffic", "Measure the mesh's latency under synthetic load");
  declare_noc_traffic(traffic);
  Command ridge =
      command.subcommand("ridge", "Count the cycles that online ridge takes on the chip");
  declare_noc_ridge(ridge);
}

}  // namespace fitlet::cli
