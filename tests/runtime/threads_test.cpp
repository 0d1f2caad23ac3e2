#include "runtime/threads.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "runtime/forced_team.hpp"

namespace fitlet::runtime {
namespace {

using namespace std::chrono_literals;

Context team_of(std::size_t members) { return Context().split_into(members); }

/// Whether member 1 of a team runs while member 0 is still at work.
bool members_overlap() {
  std::atomic<bool> started = false;
  bool overlapped = false;
  run_team(team_of(2), [&](std::size_t member) {
    if (member == 1) started = true;
    for (int wait = 0; wait < 60'000 && !started; ++wait) std::this_thread::sleep_for(1ms);
    if (member == 0) overlapped = started;
  });
  return overlapped;
}

TEST(Team, RunsEachMemberOnceAndPublishesItsWrites) {
  for (const std::size_t members : {0, 1, 2, 3, 9}) {
    std::vector<int> runs(members);
    for (int round = 0; round < 5000; ++round) {
      run_team(team_of(members), [&](std::size_t member) { ++runs[member]; });
      // Workers fall asleep in the pauses.
      if (round % 1000 == 0) std::this_thread::sleep_for(2ms);
    }
    EXPECT_EQ(runs, std::vector<int>(members, 5000));
  }
}

TEST(Team, RethrowsTheLowestMembersExceptionAndThenForgetsIt) {
  for (int round = 0; round < 200; ++round) {
    try {
      run_team(team_of(5), [](std::size_t member) {
        if (member > 0) throw std::runtime_error(std::to_string(member));
      });
      FAIL() << "nothing was thrown";
    } catch (const std::runtime_error& error) {
      ASSERT_STREQ(error.what(), "1");
    }
    ASSERT_NO_THROW(run_team(team_of(5), [](std::size_t /*member*/) {}));
  }
}

TEST(Team, WaitsForASlowMember) {
  if (Context(0).threads() < 2) GTEST_SKIP() << "one core";
  std::atomic<bool> started = false;
  bool finished = false;
  run_team(team_of(2), [&](std::size_t member) {
    if (member == 0) return started.wait(false);
    started = true;
    started.notify_all();
    std::this_thread::sleep_for(20ms);
    finished = true;
  });
  EXPECT_TRUE(finished);
}

TEST(Team, InsideATeamRunsOnOneThread) {
  std::vector<std::size_t> inner(6);
  run_team(team_of(2), [&](std::size_t outer) {
    run_team(team_of(3),
             [&](std::size_t member) { inner[3 * outer + member] = Context(0).threads(); });
  });
  EXPECT_EQ(inner, std::vector<std::size_t>(6, 1));
}

TEST(Team, SharesItsSpareThreadsAmongProblems) {
  const ForcedTeam forced({.cores = 8});
  for (const std::vector<std::size_t>& expected :
       {std::vector<std::size_t>{8}, {3, 3, 2}, std::vector<std::size_t>(11, 1)}) {
    std::vector<std::size_t> threads(expected.size());
    std::atomic<std::size_t> members = 0;
    for_each_problem(threads.size(), Context(0),
                     [&](std::size_t index, std::size_t /*member*/, const Context& own) {
                       threads[index] = Context(0).threads();
                       run_team(own, [&](std::size_t /*member*/) { ++members; });
                     });
    EXPECT_EQ(threads, expected);
    EXPECT_EQ(members, std::max<std::size_t>(8, expected.size()));
  }
}

TEST(Team, AllCallersShareOnePool) {
  std::mutex mutex;
  std::set<std::thread::id> helpers;
  {
    const ForcedTeam forced({.cores = 3});
    std::vector<std::jthread> callers(6);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        const std::thread::id own = std::this_thread::get_id();
        parallel_for(60, Context(0), [&](std::size_t /*index*/, std::size_t /*member*/) {
          std::this_thread::sleep_for(200us);
          const std::lock_guard lock(mutex);
          if (std::this_thread::get_id() != own) helpers.insert(std::this_thread::get_id());
        });
      });
    }
  }
  EXPECT_LE(helpers.size(), 2);
}

TEST(Team, MayBeStartedFromSeveralThreadsAtOnce) {
  std::vector<std::vector<int>> visits(3, std::vector<int>(50));
  {
    std::vector<std::jthread> callers;
    callers.reserve(visits.size());
    for (std::vector<int>& own : visits) {
      callers.emplace_back([&own] {
        for (int round = 0; round < 300; ++round) {
          parallel_for(own.size(), team_of(4),
                       [&](std::size_t index, std::size_t /*member*/) { ++own[index]; });
        }
      });
    }
  }
  for (const std::vector<int>& own : visits) EXPECT_EQ(own, std::vector<int>(50, 300));
}

TEST(Team, HasThreadsAgainInAForkedChild) {
  if (Context(0).threads() < 2) GTEST_SKIP() << "one core";
  ASSERT_TRUE(members_overlap());
  const pid_t child = ::fork();
  if (child == 0) ::_exit(members_overlap() ? 0 : 1);
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(CancelScope, StopsEveryMemberWhileTheOwnerOnlyWaits) {
  if (Context(0).threads() < 2) GTEST_SKIP() << "one core";
  const std::thread::id owner = std::this_thread::get_id();
  std::atomic<bool> started = false;
  const CancelScope scope(
      [&] {
        EXPECT_EQ(std::this_thread::get_id(), owner);
        return false;
      },
      1ms);
  const auto work = [&](std::size_t member) {
    if (member == 0) return started.wait(false);
    started = true;
    started.notify_all();
    // A context made on a worker belongs to the team's scope.
    while (true) Context().poll();
  };
  EXPECT_THROW(run_team(Context(2), work), Cancelled);
}

TEST(CancelScope, PassesOnWhatAnOuterCallbackThrows) {
  const CancelScope outer([]() -> bool { throw std::range_error("stop"); }, 1ms);
  const CancelScope inner([] { return true; });
  EXPECT_THROW(parallel_for(SIZE_MAX / 2, Context(0), [](std::size_t, std::size_t) {}),
               std::range_error);
}

TEST(CancelScope, SparesUninterruptedWorkAndEndsWithItsBlock) {
  {
    const CancelScope scope(nullptr);
    scope.cancel();
    {
      const Uninterrupted whole;
      EXPECT_NO_THROW(Context().poll());
    }
    EXPECT_THROW(Context().poll(), Cancelled);
  }
  EXPECT_NO_THROW(Context().poll());
}

TEST(Team, RethrowsTheCauseOfACancellation) {
  const auto work = [](std::size_t member) {
    if (member < 2) throw Cancelled();
    throw std::range_error("the cause");
  };
  EXPECT_THROW(run_team(team_of(3), work), std::range_error);
}

TEST(Context, SplitsIntoTeamsThatTheWorkIsWorth) {
  const Context eight = team_of(8);
  EXPECT_EQ(eight.for_work(0).threads(), 1);
  EXPECT_EQ(eight.for_work(3.5e6).threads(), 3);
  EXPECT_EQ(eight.for_work(1e30).threads(), 8);
  EXPECT_EQ(eight.at_most(0).threads(), 1);
  EXPECT_EQ(eight.at_most(9).threads(), 8);
}

TEST(Context, CountsJobsAsScikitLearnDoes) {
  const std::size_t all = Context(0).threads();
  EXPECT_EQ(Context(-1).threads(), all);
  EXPECT_EQ(Context(-2).threads(), std::max<std::size_t>(1, all - 1));
  EXPECT_EQ(Context(-100'000).threads(), 1);
  EXPECT_EQ(Context(100'000).threads(), all);
}

TEST(Context, FollowsAChangeOfAffinity) {
  std::jthread([] {
    run_team(team_of(2), [](std::size_t /*member*/) {});
    cpu_set_t one{};
    CPU_SET(::sched_getcpu(), &one);
    ASSERT_EQ(::sched_setaffinity(0, sizeof(one), &one), 0);
    std::this_thread::sleep_for(25ms);
    EXPECT_EQ(Context(0).threads(), 1);
  }).join();
}

}  // namespace
}  // namespace fitlet::runtime
