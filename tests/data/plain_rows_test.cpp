#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>

#include "data/plain_rows_oracle.hpp"
#include "support/each_target.hpp"

namespace fitlet::testing {
namespace {

FITLET_TEST_EACH_TARGET(PlainRows);

TEST_P(PlainRows, AreReadAsTheGeneralWayReadsThem) {
  using enum data::CellUse;
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  for (const std::size_t longest : {3, 8, 12, 18}) {
    for (const auto& [delimiter, decimal] : {std::pair{',', '.'}, {';', ','}, {' ', '.'}}) {
      std::string table;
      for (int cell = 1; cell <= 8000; ++cell) {
        std::string written(1 + random() % longest, '0');
        for (char& digit : written) digit = "0123456789999"[random() % 13];
        if (random() % 2 == 0) written[random() % written.size()] = decimal;
        if (random() % 3 == 0) written.front() = '-';
        if (random() % 9 == 0)
          written[random() % written.size()] = "-.,+e/: \t\xb1x\0"[random() % 12];
        if (random() % 40 == 0) written = fmt::format("\"{}\"", written);
        table += written + (cell % 4 != 0       ? std::string(1, delimiter)
                            : random() % 2 == 0 ? "\n"
                                                : "\r\n");
      }
      EXPECT_GT(count_plain_rows(table, delimiter, decimal, {number, text, number, skip}), 1500U)
          << longest << delimiter;
    }
  }
}

}  // namespace
}  // namespace fitlet::testing
