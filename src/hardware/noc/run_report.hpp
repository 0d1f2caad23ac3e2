#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "fitlet/noc_study.hpp"

namespace fitlet::noc {

/// The network's settings, then `results`, then how busy the links were.
[[nodiscard]] inline RunReport report_run(const NetworkOptions& network, const Facts& results,
                                          const std::vector<LinkUse>& links) {
  Facts facts = {{"mesh", fmt::format("{}x{}", network.mesh.width, network.mesh.height)},
                 {"vcs", std::int64_t{network.vcs}},
                 {"vc_depth", std::int64_t{network.vc_depth}}};
  facts.insert(facts.end(), results.begin(), results.end());
  if (!links.empty()) {
    double sum = 0.0;
    for (const LinkUse& link : links) sum += link.use;
    const LinkUse busiest = std::ranges::max(links, {}, &LinkUse::use);
    facts.emplace_back("mean_link_use", sum / static_cast<double>(links.size()));
    facts.emplace_back("max_link_use", busiest.use);
    facts.emplace_back("busiest_link", fmt::format("{} to {}", busiest.from, busiest.to));
  }
  return {facts, links};
}

}  // namespace fitlet::noc
