#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <filesystem>

#include "fitlet/matrix.hpp"

namespace fitlet::testing {

/// Independent standard normal values.
Matrix gaussian_matrix(std::size_t rows, std::size_t columns, unsigned seed);

/// A fixture for tests on the real data in FITLET_DATA. Without the data they skip; in CI they
/// fail.
class RealDataTest : public ::testing::Test {
 protected:
  void SetUp() override;
  static std::filesystem::path data_directory();
};

}  // namespace fitlet::testing
