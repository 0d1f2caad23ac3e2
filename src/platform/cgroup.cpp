#include "platform/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace fitlet::platform {
namespace {

namespace fs = std::filesystem;

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// The next number; "max", -1 and a missing file all mean that there is no limit.
double read_limit(std::istream&& file) {
  double value = 0;
  return file >> value && value > 0 ? value : unlimited;
}

double tightest(const fs::path& root, const std::string& controller,
                double (*limit_in)(const fs::path&)) {
  double limit = unlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is id:controllers:path, and version 2 lists no controllers.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() &&
        (',' + controllers + ',').find(',' + controller + ',') == std::string::npos)
      continue;
    fs::path folder = root / "sys/fs/cgroup" / controllers;
    limit = std::min(limit, limit_in(folder));
    for (const fs::path& part : fs::path(path).relative_path()) {
      limit = std::min(limit, limit_in(folder /= part));
    }
  }
  return limit;
}

}  // namespace

double cgroup_memory(const fs::path& root) {
  return tightest(root, "memory", [](const fs::path& folder) {
    return std::min(read_limit(std::ifstream(folder / "memory.max")),
                    read_limit(std::ifstream(folder / "memory.limit_in_bytes")));
  });
}

double cgroup_cores(const fs::path& root) {
  return tightest(root, "cpu", [](const fs::path& folder) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? quota / period : unlimited;
  });
}

}  // namespace fitlet::platform
