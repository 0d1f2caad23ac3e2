#include "hardware/noc/chip.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "fitlet/error.hpp"
#include "hardware/noc/loops.hpp"
#include "support/data.hpp"

namespace fitlet::noc {
namespace {

using State = Cache::State;

/// Caches of a few lines and buffers of a flit or two, so that every race is common.
ChipOptions tiny_chip(unsigned seed) {
  std::mt19937 random(seed);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  ChipOptions options{.network = {{up_to(3), up_to(3)}, up_to(3), up_to(2)},
                      .issue_width = up_to(2),
                      .outstanding = up_to(4),
                      .line = 4 << up_to(4),
                      .l1_ways = up_to(2),
                      .l1_latency = up_to(3),
                      .l2_ways = up_to(2),
                      .l2_latency = up_to(6),
                      .dram_latency = up_to(30),
                      .memory_controllers = up_to(4)};
  options.l1 = options.line * options.l1_ways * up_to(2);
  options.l2 = options.line * options.l2_ways * options.network.mesh.tiles() * up_to(3);
  options.vector_width = std::min(1 << (up_to(4) - 1), static_cast<int>(options.line / 8));
  options.preload = up_to(8) - 1;
  validate(options);
  return options;
}

/// Random loads, stores and prefetches. Between two barriers a word has one writer, which counts
/// up in it, while the other words of its line have others.
class RandomTester {
 public:
  RandomTester(unsigned seed, bool in_lockstep)
      : seed_(seed),
        in_lockstep_(in_lockstep),
        options_(tiny_chip(seed)),
        line_words_(options_.line / 8),
        stored_(line_words_ * (2 + seed % 23)),
        visible_(stored_.size()),
        chip_(options_, stored_) {}

  ChipResult run() {
    chip_.run([&](Core& core) {
      std::minstd_rand random(seed_ * 100 + core.thread());
      for (std::size_t round = 0; round < 4; ++round) {
        for (int step = 0; step < 60; ++step) act(core, round, random);
        core.fence();
        publish(core, round);
        core.barrier();
      }
      for (std::size_t word = 0; word < stored_.size(); ++word) load(core, word, true);
    });
    return chip_.result();
  }

 private:
  static bool writes(const Core& core, std::size_t round, std::size_t word) {
    return (word + round) % core.threads() == core.thread();
  }

  void act(Core& core, std::size_t round, std::minstd_rand& random) {
    const std::size_t word = random() % stored_.size();
    const auto choice = random() % 8;
    core.spend(static_cast<int>(random() % 8 == 0 ? random() % 100 : 0));
    if (in_lockstep_) core.catch_up();
    if (choice == 0) {
      core.prefetch(chip_.memory() + word, 1, random() % 2 == 0);
    } else if (choice == 1) {
      core.fence();
      publish(core, round);
    } else if (choice < 6 && writes(core, round, word)) {
      core.store(chip_.memory() + word, ++stored_[word]);
    } else {
      load(core, word, writes(core, round, word));
    }
    check_single_writer(core.threads(), static_cast<Line>(word / line_words_));
  }

  /// After a fence, nobody may see an older value than this core's latest.
  void publish(const Core& core, std::size_t round) {
    for (std::size_t word = 0; word < stored_.size(); ++word) {
      if (writes(core, round, word)) visible_[word] = stored_[word];
    }
  }

  void load(Core& core, std::size_t word, bool must_be_latest) {
    const double value = core.load(chip_.memory() + word);
    EXPECT_GE(value, (must_be_latest ? stored_ : visible_)[word]) << "word " << word;
    EXPECT_LE(value, stored_[word]) << "word " << word;
    visible_[word] = value;
  }

  void check_single_writer(std::size_t threads, Line line) const {
    int owners = 0;
    int holders = 0;
    for (std::size_t thread = 0; thread < threads; ++thread) {
      const State state = chip_.cache(thread).state_of(line);
      owners += static_cast<int>(state >= State::exclusive);
      holders += static_cast<int>(state >= State::shared);
    }
    EXPECT_TRUE(owners == 0 || holders == 1) << "line " << line;
  }

  unsigned seed_;
  bool in_lockstep_;
  ChipOptions options_;
  std::size_t line_words_;
  /// The latest value of each word, and the oldest that a load may still return.
  std::vector<double> stored_;
  std::vector<double> visible_;
  Chip chip_;
};

auto timing_of(const ChipResult& result) {
  return std::tuple(result.cycles, result.memory_stall_cycles, result.barrier_cycles,
                    result.l1_misses, result.l2_misses, result.packets, result.packet_latency);
}

// Try other seeds with --gtest_shuffle --gtest_repeat=N.
unsigned first_seed() {
  const auto seed = static_cast<unsigned>(::testing::UnitTest::GetInstance()->random_seed());
  return GTEST_FLAG_GET(shuffle) ? 1000 * seed : 1;
}

TEST(Chip, StaysCoherentAndLiveUnderRandomAccesses) {
  for (unsigned seed = first_seed(); seed < first_seed() + 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomTester(seed, false).run();
  }
}

TEST(Chip, RunningAheadChangesNoCycle) {
  for (unsigned seed = first_seed(); seed < first_seed() + 30; ++seed) {
    ASSERT_EQ(timing_of(RandomTester(seed, false).run()), timing_of(RandomTester(seed, true).run()))
        << "seed " << seed;
  }
}

TEST(Chip, MissCostsTheSumOfItsParts) {
  // Line 5 has its home on tile 5, two hops from both the core and its memory controller.
  Chip chip({.threads = 1}, std::vector<double>(48, 7.0));
  chip.run([&](Core& core) { EXPECT_EQ(core.load(chip.memory() + 40), 7.0); });
  const int request = 5 * 3 + 2;
  const int line = request + 6;
  const ChipResult result = chip.result();
  EXPECT_EQ(result.memory_stall_cycles, 3 + request + 6 + request + 260 + line + 6 + line);
  EXPECT_EQ(result.compute_cycles, 1);
  EXPECT_EQ(result.l2_misses, 1);
}

TEST(Chip, ALoopOfHitsWaitsForL1Once) {
  for (const int issue_width : {1, 8}) {
    for (const int vector_width : {1, 4}) {
      Chip chip(
          {.threads = 1, .issue_width = issue_width, .l1_latency = 5, .vector_width = vector_width},
          std::vector<double>(64, 2.0));
      chip.run([&](Core& core) { EXPECT_EQ(dot(core, chip.memory(), chip.memory(), 64), 256); });
      // Two loads, a product and a sum for each vector; then two halvings of four lanes.
      const double instructions = vector_width == 1 ? 4 * 64 : 4 * 16 + 2 * 2;
      EXPECT_EQ(chip.result().compute_cycles, instructions / issue_width + 4);
      EXPECT_EQ(chip.result().accesses, 2 * 64 / vector_width);
    }
  }
}

TEST(Chip, CachesKeepWhatFitsAndNoMore) {
  const auto misses_of_two_passes = [](std::size_t lines) {
    Chip chip({.threads = 1, .l2 = 64 << 10}, std::vector<double>(lines * 8));
    chip.run([&](Core& core) {
      for (std::size_t i = 0; i < 2 * lines; ++i) core.load(chip.memory() + i % lines * 8);
    });
    return std::pair<int, int>(chip.result().l1_misses, chip.result().l2_misses);
  };
  EXPECT_EQ(misses_of_two_passes(256), std::pair(256, 256));
  EXPECT_EQ(misses_of_two_passes(1024), std::pair(2048, 1024));
  EXPECT_EQ(misses_of_two_passes(1152), std::pair(2304, 2304));
}

TEST(Chip, OutstandingRequestsOverlap) {
  const auto cycles_of_16_stores = [](int outstanding) {
    Chip chip({.threads = 1, .outstanding = outstanding}, std::vector<double>(128));
    chip.run([&](Core& core) {
      for (std::size_t line = 0; line < 16; ++line) core.store(chip.memory() + line * 8, 1.0);
      core.fence();
    });
    return chip.result().cycles;
  };
  EXPECT_GT(cycles_of_16_stores(1), 16 * 260);
  EXPECT_LT(cycles_of_16_stores(16), 2 * 260);
}

TEST(Chip, ReportsABarrierThatCannotEnd) {
  Chip chip({.threads = 2}, {});
  const auto program = [](Core& core) {
    if (core.thread() == 0) core.barrier();
  };
  EXPECT_THROW(chip.run(program), std::logic_error);
}

TEST(SimulatedRidge, SolvesTheNormalEquationsOnAnyChip) {
  constexpr double alpha = 0.5;
  for (unsigned seed = 1; seed <= 24; ++seed) {
    const Matrix x = testing::gaussian_matrix(1 + seed % 5, 1 + seed * 7 % 26, seed);
    const Matrix y = testing::gaussian_matrix(x.rows(), 1 + seed % 3, 100 + seed);
    for (const Algorithm algorithm : {Algorithm::paper, Algorithm::fitlet}) {
      const RidgeResult result = simulate_ridge(tiny_chip(seed), algorithm, x, y, alpha);
      ASSERT_TRUE(result.matches_host()) << "seed " << seed;
      // X'(y - X w) = alpha w, to a few hundred roundings of numbers near 1.
      for (std::size_t k = 0; k < y.columns(); ++k) {
        const auto w = result.coef.row(k);
        std::vector<double> gradient(w.size());
        for (std::size_t row = 0; row < x.rows(); ++row) {
          double error = y(row, k);
          for (std::size_t i = 0; i < w.size(); ++i) error -= x(row, i) * w[i];
          for (std::size_t i = 0; i < w.size(); ++i) gradient[i] += x(row, i) * error;
        }
        for (std::size_t i = 0; i < w.size(); ++i) ASSERT_NEAR(gradient[i], alpha * w[i], 1e-12);
      }
    }
  }
}

TEST(SimulatedRidge, RefusesWhatItCannotLearn) {
  const Matrix x(2, 3, 1.0);
  EXPECT_THROW((void)simulate_ridge({}, Algorithm::paper, x, Matrix(3, 1)), InvalidInput);
  EXPECT_THROW((void)simulate_ridge({}, Algorithm::paper, x, Matrix(2, 1), 0.0), InvalidInput);
  EXPECT_THROW((void)simulate_ridge({}, Algorithm::fitlet, Matrix(2, 0), x), InvalidInput);
  EXPECT_THROW((void)simulate_ridge({}, Algorithm::fitlet, x, Matrix(2, 0)), InvalidInput);
}

TEST(SimulatedRidge, StopsWhenProgressThrows) {
  const Matrix x(4, 3, 1.0);
  const auto stop_half_way = [](double share) {
    if (share >= 0.5) throw std::range_error("stop");
  };
  EXPECT_THROW((void)simulate_ridge({}, Algorithm::fitlet, x, x, 1.0, stop_half_way),
               std::range_error);
}

}  // namespace
}  // namespace fitlet::noc
