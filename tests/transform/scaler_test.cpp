#include "fitlet/scaler.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "support/scratch.hpp"

namespace fitlet {
namespace {

using Values = std::vector<double>;

TEST(Scaler, StandardisesWithoutLosingASmallSpreadOrScalingAConstant) {
  const Values values = {1, 1e9 + 1, 0.1, 3, 1e9 + 2, 0.1, 8, 1e9 + 3, 0.1};
  const Scaler scaler = Scaler::fit(MatrixView(values.data(), 3, 3), Scaling::standard);
  EXPECT_DOUBLE_EQ(scaler.offset[0], 4);
  EXPECT_DOUBLE_EQ(scaler.scale[0], std::sqrt(26.0 / 3));
  EXPECT_DOUBLE_EQ(scaler.scale[1], std::sqrt(2.0 / 3));
  EXPECT_EQ(scaler.scale[2], 1);
}

TEST(Scaler, CountsTheZerosOfSparseRowsAndKeepsThemSparse) {
  SampleMatrix x = SparseMatrix{{0, 1, 1, 2, 2}, {0, 0}, {4, 4}, 2};
  const Scaler scaler = Scaler::fit(x, Scaling::standard);
  EXPECT_EQ(scaler.scale, (Values{2, 1}));
  scaler.apply(x);
  EXPECT_EQ(std::get<SparseMatrix>(x).values, (Values{2, 2}));
}

TEST(Scaler, MinmaxReachesZeroAndOneEvenIfSparseRowsMustBecomeDense) {
  SampleMatrix x = SparseMatrix{{0, 1, 1, 2}, {0, 0}, {-1, 3}, 1};
  Scaler::fit(x, Scaling::minmax).apply(x);
  const auto values = std::get<Matrix>(x).values();
  EXPECT_EQ(Values(values.begin(), values.end()), (Values{0, 0.25, 1}));
}

TEST(Scaler, RefusesBadValuesAndTheWrongWidth) {
  const Matrix bad(2, 2, std::numeric_limits<double>::infinity());
  EXPECT_TRUE(testing::refuses([&] { return Scaler::fit(bad, Scaling::minmax); }, "finite"));
  SampleMatrix wide = Matrix(1, 3);
  EXPECT_TRUE(testing::refuses([&] { Scaler::fit(Matrix(2, 2), Scaling::minmax).apply(wide); },
                               "3 features"));
}

}  // namespace
}  // namespace fitlet
