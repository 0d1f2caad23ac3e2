#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <random>

#include "data/plain_rows_oracle.hpp"
#include "data/reading.hpp"
#include "support/each_target.hpp"

namespace fitlet::testing {
namespace {

FITLET_TEST_EACH_TARGET(PlainRows);

TEST_P(PlainRows, AreReadAsTheGeneralWayReadsThem) {
  using enum data::CellUse;
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  for (const std::size_t longest : {3, 8, 12, 18, 27}) {
    for (const auto& [delimiter, decimal] : {std::pair{',', '.'}, {';', ','}, {' ', '.'}}) {
      std::string table;
      for (int cell = 1; cell <= 8000; ++cell) {
        std::string written(1 + random() % longest, '0');
        for (char& digit : written) digit = "0123456789999"[random() % 13];
        if (random() % 2 == 0) written[random() % written.size()] = decimal;
        if (random() % 3 == 0) written.front() = '-';
        if (longest > 8 && random() % 3 == 0)
          written += fmt::format("e{:+03}", static_cast<int>(random() % 50) - 25);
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

TEST_P(PlainRows, GiveTheBitsOfStrtodForWhatProgramsPrint) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  std::string table;
  Values expected;
  for (int cell = 1; cell <= 60'000; ++cell) {
    const double value =
        std::ldexp(std::normal_distribution()(random), static_cast<int>(random() % 90) - 25);
    // The last two are as near to the middle between two doubles as their digits get.
    const long double middle = (static_cast<long double>(value) + std::nextafter(value, 0.0)) / 2;
    const std::array forms = {fmt::format("{}", value), fmt::format("{:.18e}", value),
                              fmt::format("{:.6E}", value), fmt::format("{:.18Le}", middle),
                              fmt::format("{:.22Lg}", middle)};
    const std::string& text = forms.at(cell / 1000 % forms.size());
    table += text + (cell % 4 == 0 ? ",p\n" : ",");
    expected.push_back(std::strtod(text.c_str(), nullptr));
  }
  EXPECT_TRUE(values_of(read_text(table, {.target = {"5"}, .header = false}).rows.x) == expected);
}

}  // namespace
}  // namespace fitlet::testing
