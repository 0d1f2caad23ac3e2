#include "linalg/rows.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "fitlet/error.hpp"
#include "support/each_target.hpp"

namespace fitlet::linalg {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

FITLET_TEST_EACH_TARGET(Rows);

template <class T>
void expect_loads_both_orders() {
  constexpr std::size_t rows = 70;
  constexpr std::size_t columns = 19;
  constexpr std::size_t stride = 24;
  std::vector<T> values(rows * columns);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(i % 251);
  std::vector<double> shift(columns);
  std::iota(shift.begin(), shift.end(), 0.5);

  for (const bool by_row : {true, false}) {
    const MatrixView x(values.data(), rows, columns, by_row ? columns : 1, by_row ? 1 : rows);
    std::vector<double> out(rows * stride, -1.0);
    ASSERT_TRUE(load_rows(x, shift.data(), out.data(), stride));
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < stride; ++j) {
        const std::size_t source = by_row ? i * columns + j : j * rows + i;
        ASSERT_EQ(out[i * stride + j], j < columns ? values[source] - shift[j] : -1.0);
      }
    }
  }
}

TEST_P(Rows, LoadInEveryTypeAndOrder) {
  expect_loads_both_orders<double>();
  expect_loads_both_orders<float>();
  expect_loads_both_orders<std::uint8_t>();
}

TEST_P(Rows, NameTheFirstInvalidValue) {
  Matrix x(3, 21);
  Matrix out(3, 21);
  const std::vector<double> shift(21);
  for (const auto& [value, text] : {std::pair{std::nan(""), "X[2, 20] is NaN"},
                                    {-HUGE_VAL, "X[2, 20] is infinity"},
                                    {2e100, "X[2, 20] is 2e+100, beyond"}}) {
    x(2, 20) = value;
    EXPECT_FALSE(load_rows(x, shift.data(), out.values().data(), 21));
    EXPECT_THAT([&] { require_valid_values(x, "X"); },
                ThrowsMessage<InvalidInput>(HasSubstr(text)));
  }
}

}  // namespace
}  // namespace fitlet::linalg
