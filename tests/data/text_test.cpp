#include "data/text.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <random>

namespace fitlet::data {
namespace {

TEST(ToNumber, GivesTheBitsOfStrtodWithEitherDecimalMark) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto digits = [&](unsigned most) {
    std::string text(random() % most, '0');
    for (char& digit : text) digit = static_cast<char>('0' + random() % 10);
    return text;
  };
  for (int round = 0; round < 30'000; ++round) {
    std::string text = std::array{"", "-", "+"}[random() % 3] + digits(12) + "0." +
                       digits(round % 2 == 0 ? 8 : 22);
    if (round % 3 == 0)
      text += (round % 2 == 0 ? "e" : "E") + std::to_string(80 - static_cast<int>(random() % 380));
    const auto expected = std::bit_cast<std::uint64_t>(std::strtod(text.c_str(), nullptr));
    ASSERT_EQ(std::bit_cast<std::uint64_t>(to_number(text)), expected) << text;
    std::ranges::replace(text, '.', ',');
    ASSERT_EQ(std::bit_cast<std::uint64_t>(to_number(text, ',')), expected) << text;
  }
}

TEST(ToNumber, TakesOnlyWholeFiniteNumbers) {
  for (const char* text : {"", "-", ".", "+-1", "--1", "-+1", "--0", "1e", "e1", "1.2.3", "1 2",
                           "0x10", "nan", "inf", "1e101", "1e999", "1,5"}) {
    EXPECT_TRUE(std::isnan(to_number(text))) << text;
  }
  EXPECT_EQ(to_number(".5"), 0.5);
  EXPECT_EQ(to_number("1e-999"), 0.0);
}

TEST(Text, TellsDatesAndFormattedNumbersFromWords) {
  for (const char* text : {"2024-01-31", "1/1/11", "31.01.2024", "31 Jan 2024", "March 3, 2020",
                           "2024-01-31T08:00:00Z", "08:15", "2024-01"}) {
    EXPECT_TRUE(is_date(text) && !is_formatted_number(text)) << text;
  }
  for (const char* text :
       {"1,234.5", "$12", "7%", "(3.5)", "1.5-", "−2", "1 234,5", "1.234.567,5"}) {
    EXPECT_TRUE(is_formatted_number(text) && !is_date(text)) << text;
  }
  for (const char* text : {"may", "30-39", "5more", "A1", "-"}) {
    EXPECT_FALSE(is_date(text) || is_formatted_number(text)) << text;
  }
}

TEST(Quote, KeepsAMessageOnOneShortLine) {
  EXPECT_EQ(quote("a\n\033[31m"), "\"a\\x0a\\x1b[31m\"");
  EXPECT_LT(quote(std::string(1000, 'x')).size(), 50);
}

}  // namespace
}  // namespace fitlet::data
