#include "compute/targets.hpp"

#include <hwy/targets.h>

namespace fitlet::compute {

std::vector<Target> runnable_targets() {
  std::vector<Target> targets;
  for (const std::int64_t id : hwy::SupportedAndGeneratedTargets()) {
    targets.push_back({id, hwy::TargetName(id)});
  }
  return targets;
}

void force_target(std::int64_t id) { hwy::SetSupportedTargetsForTest(id); }

}  // namespace fitlet::compute
