#include "kernel/kernel_space.hpp"

#include <gtest/gtest.h>

#include "support/data.hpp"
#include "support/each_target.hpp"
#include "svm/oracle.hpp"

namespace fitlet::testing {
namespace {

FITLET_TEST_EACH_TARGET(KernelValues);

constexpr Kernel kernels[] = {{KernelType::linear},
                              {KernelType::poly, 0.3, 5, 1.5},
                              {KernelType::poly, 0.3, 0, 1.5},
                              {KernelType::rbf, 0.2},
                              {KernelType::rbf, 40},
                              {KernelType::sigmoid, 0.4, 0, -0.5},
                              {KernelType::laplacian, 0.3}};

// Every value is within the space's own estimate of its rounding, which is itself small.
template <class T>
void expect_plain_values(const Kernel& kernel, const Matrix& values, const Samples& points,
                         const Samples& rows) {
  const kernel::KernelSpace space(points, kernel, false);
  const std::vector<linalg::RowIndex> all = linalg::row_range(0, values.rows());
  const std::vector<linalg::RowIndex> some = {0, 1, 2, 3, 7, 5, 11, 13};
  kernel::KernelPoints<T> packed;
  kernel::KernelRows<T> loaded;
  runtime::AlignedVector<T> scratch;
  space.pack(points, std::span(all), packed);
  ASSERT_TRUE(space.load(rows, std::span(some), loaded));
  std::size_t seen = 0;
  space.for_each_chunk(loaded, packed, scratch, [&](std::size_t first, kernel::BlockOf<T> block) {
    for (std::size_t r = 0; r < block.rows; ++r) {
      const double bound = space.rounding<T>(space.norm(some[r]));
      ASSERT_LT(bound, (sizeof(T) == 4 ? 0.1 : 1e-9) * space.largest_value());
      for (std::size_t p = 0; p < block.columns; ++p, ++seen) {
        const double expected = plain_kernel(kernel, values.row(some[r]), values.row(first + p));
        ASSERT_NEAR(block.row(r)[p], expected, bound)
            << kernel_names[static_cast<int>(kernel.type)] << ", " << sizeof(T) << " bytes";
      }
    }
  });
  EXPECT_EQ(seen, some.size() * all.size());
}

void expect_plain_values(const Matrix& values, const Samples& points, const Samples& rows) {
  for (const Kernel& kernel : kernels) {
    expect_plain_values<float>(kernel, values, points, rows);
    expect_plain_values<double>(kernel, values, points, rows);
  }
}

TEST_P(KernelValues, MatchTheDefinitionsOnDenseRows) {
  for (const std::size_t features : {1, 7, 33}) {
    const Matrix x = gaussian_matrix(300, features, 1);
    expect_plain_values(x, x, x);
  }
}

TEST_P(KernelValues, MatchTheDefinitionsOnEverySparseRoute) {
  for (const std::size_t features : {40, 300}) {
    const Matrix x = zipf_matrix(90, features, 2);
    const SparseMatrix sparse = to_sparse(x);
    expect_plain_values(x, x, x);
    expect_plain_values(x, sparse, sparse);
    expect_plain_values(x, sparse, x);
    expect_plain_values(x, x, sparse);
  }
}

TEST_P(KernelValues, NeedNoMemoryForColumnsThatAreNotUsed) {
  const Matrix x = zipf_matrix(90, 100, 3);
  SparseMatrix wide = to_sparse(x);
  wide.column_count = 2'000'000'000;
  for (std::int32_t& column : wide.indices) column = 5 + column * 20'000'000;
  expect_plain_values(x, wide, wide);
}

TEST_P(KernelValues, KeepTheirDigitsInClustersFarApart) {
  Matrix x = gaussian_matrix(100, 3, 4);
  for (std::size_t row = 0; row < x.rows(); ++row) x(row, 0) += 1e8 + (row % 2 == 0 ? 1e4 : 0);
  expect_plain_values<float>({KernelType::rbf, 0.5}, x, x, x);
  expect_plain_values<double>({KernelType::rbf, 0.5}, x, x, x);
}

}  // namespace
}  // namespace fitlet::testing
