#pragma once

#include <gtest/gtest.h>

#include "linalg/targets.hpp"

namespace fitlet::testing {

/// A fixture whose TEST_P cases run once for each instruction set that this processor has.
class EachTarget : public ::testing::TestWithParam<linalg::Target> {
 protected:
  void SetUp() override { usual_ = linalg::force_target(GetParam().id); }
  void TearDown() override { linalg::force_target(usual_); }

 private:
  std::size_t usual_ = 0;
};

}  // namespace fitlet::testing

#define FITLET_TEST_EACH_TARGET(Suite)                                                         \
  using Suite = ::fitlet::testing::EachTarget; /* NOLINT(bugprone-macro-parentheses) */        \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(::fitlet::linalg::runnable_targets()), \
                           [](const auto& each) { return each.param.name; })
