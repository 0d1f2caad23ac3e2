#include "hardware/noc/network.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <vector>

namespace fitlet::noc {
namespace {

Cycle lone_latency(const NetworkOptions& options, int from, int to, int flits) {
  Network network(options, 1);
  network.send(from, to, flits, 0, 0);
  while (network.deliveries().empty()) network.step();
  return network.now();
}

TEST(Network, LonePacketTakesTheZeroLoadLatency) {
  for (const Mesh mesh : {Mesh{1, 1}, Mesh{4, 4}, Mesh{1, 5}, Mesh{7, 3}}) {
    for (int to = 0; to < mesh.tiles(); ++to) {
      for (const int flits : {1, 4, 5, 9}) {
        const int hops = to % mesh.width + to / mesh.width;
        const int expected = 5 * (hops + 1) + 2 + (flits - 1) + 2 * ((flits - 1) / 4);
        ASSERT_EQ(lone_latency({.mesh = mesh}, 0, to, flits), expected) << to << ", " << flits;
        ASSERT_EQ(lone_latency({.mesh = mesh}, to, 0, flits), expected) << to << ", " << flits;
      }
    }
  }
  EXPECT_EQ(lone_latency({.mesh = {16, 16}}, 255, 0, 1), 5 * 31 + 2);
}

TEST(Network, WaitForCreditsFollowsBuffersAndDelays) {
  const Cycle without_wait = 5 * 4 + 2 + 4;
  EXPECT_EQ(lone_latency({.vc_depth = 8}, 0, 3, 5), without_wait);
  EXPECT_EQ(lone_latency({.credit_delay = 0}, 0, 3, 5), without_wait + 1);
  EXPECT_EQ(lone_latency({.credit_delay = 2}, 0, 3, 5), without_wait + 3);
  // Five channels: injection, three links and ejection.
  EXPECT_EQ(lone_latency({.link_latency = 3}, 0, 3, 1), 5 * 4 + 2 + 5 * 2);
}

TEST(Network, RoutesAlongXAndThenY) {
  Network network({.mesh = {3, 3}}, 1);
  network.send(0, 5, 4, 0, 0);
  while (!network.is_idle()) network.step();
  std::vector<std::pair<int, int>> used;
  for (const LinkUse& link : network.link_use(8)) {
    if (link.use == 0.0) continue;
    EXPECT_EQ(link.use, 0.5);
    used.emplace_back(link.from, link.to);
  }
  EXPECT_EQ(used, (std::vector<std::pair<int, int>>{{0, 1}, {1, 2}, {2, 5}}));
}

TEST(Network, DeliversEveryPacketOnceAndConservesFlits) {
  for (unsigned seed = 1; seed <= 30; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
    const NetworkOptions options{{up_to(5), up_to(5)}, up_to(3), up_to(3), up_to(8), up_to(9) - 1};
    const int lanes = up_to(3);
    const int width = options.mesh.width;
    Network network(options, lanes);
    std::vector<int> hops_left;
    std::int64_t flits = 0;
    while (network.now() < 100 || !network.is_idle()) {
      for (const Network::Delivery& packet : network.deliveries()) {
        ASSERT_EQ(std::exchange(hops_left[packet.tag], -1), packet.hops) << "seed " << seed;
      }
      for (int burst = 0; burst < 3 && network.now() < 100; ++burst) {
        const int from = up_to(options.mesh.tiles()) - 1;
        const int to = up_to(options.mesh.tiles()) - 1;
        const int size = up_to(7);
        network.send(from, to, size, up_to(lanes) - 1, network.now(), std::ssize(hops_left));
        hops_left.push_back(std::abs(from % width - to % width) +
                            std::abs(from / width - to / width));
        flits += size;
      }
      network.step();
    }
    EXPECT_EQ(hops_left, std::vector<int>(300, -1)) << "seed " << seed;
    EXPECT_EQ(network.ejected_flits(), flits);
    EXPECT_TRUE(network.is_drained());
  }
}

TEST(Traffic, NoMoreIsAcceptedThanTheMiddleLinksCarry) {
  // Every bitcomp packet crosses the middle, where three tiles share a link.
  const TrafficResult result = simulate_traffic({.network = {.mesh = {6, 2}},
                                                 .pattern = Pattern::bitcomp,
                                                 .load = 1.0,
                                                 .warmup = 500,
                                                 .measure = 1500,
                                                 .seeds = 1});
  EXPECT_TRUE(result.saturated);
  EXPECT_LE(result.accepted_load, 1.0 / 3 + 0.01);
  EXPECT_GT(result.accepted_load, 0.2);
}

}  // namespace
}  // namespace fitlet::noc
