#include "support/data.hpp"

#include <cstdlib>
#include <random>

namespace fitlet::testing {

// Property tests draw the same cases on every run, unless RC_PARAMS says otherwise.
[[maybe_unused]] const int seeded = setenv("RC_PARAMS", "seed=1", 0);

Matrix gaussian_matrix(std::size_t rows, std::size_t columns, unsigned seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  Matrix matrix(rows, columns);
  for (double& value : matrix.values()) value = normal(random);
  return matrix;
}

std::filesystem::path RealDataTest::data_directory() {
  const char* const chosen = std::getenv("FITLET_DATA");
  return chosen != nullptr ? chosen : FITLET_SOURCE_DIR "/../shared/data";
}

void RealDataTest::SetUp() {
  if (std::filesystem::is_directory(data_directory())) return;
  ASSERT_EQ(std::getenv("CI"), nullptr) << "no data in " << data_directory() << "; set FITLET_DATA";
  GTEST_SKIP() << "no data in " << data_directory() << "; set FITLET_DATA";
}

}  // namespace fitlet::testing
