#include <gtest/gtest.h>

#include <cmath>

#include "platform/cgroup.hpp"
#include "platform/memory.hpp"
#include "support/scratch.hpp"

namespace fitlet::platform {
namespace {

using testing::Scratch;

TEST(Cgroup, Version2TakesTheTightestLimitOfAllAncestors) {
  const Scratch root;
  root.write("proc/self/cgroup", "0::/jobs/fit\n");
  root.write("sys/fs/cgroup/jobs/cpu.max", "150000 100000\n");
  root.write("sys/fs/cgroup/jobs/memory.max", "max\n");
  root.write("sys/fs/cgroup/jobs/fit/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/jobs/fit/memory.max", "536870912\n");
  EXPECT_EQ(cgroup_cores(root.folder()), 1.5);
  EXPECT_EQ(cgroup_memory(root.folder()), 536870912);
}

TEST(Cgroup, Version1IsFoundWhereAContainerMountsItsOwnGroupAsTheRoot) {
  const Scratch root;
  root.write("proc/self/cgroup", "5:cpuset:/a\n4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000\n");
  EXPECT_EQ(cgroup_cores(root.folder()), 4);
  EXPECT_EQ(cgroup_memory(root.folder()), 1e6);
}

TEST(Cgroup, NoneMeansNoLimit) {
  const Scratch root;
  EXPECT_TRUE(std::isinf(cgroup_cores(root.folder())));
  EXPECT_TRUE(std::isinf(cgroup_memory(root.folder())));
}

TEST(RequireMemory, RefusesWithTheFigureAndTheRemedy) {
  EXPECT_NO_THROW(require_memory(40e6, "the state", "shrink it"));
  const auto huge = [] { require_memory(2.5e15, "the state", "shrink it"); };
  EXPECT_TRUE(testing::refuses(huge, "the state would take 2.5 PB"));
  EXPECT_TRUE(testing::refuses(huge, "hint: shrink it"));
}

}  // namespace
}  // namespace fitlet::platform
