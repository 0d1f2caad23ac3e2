#include "data/text.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <random>

#include "data/quick_number.hpp"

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

TEST(QuickNumber, AgreesWithStrtodOnWhateverItTakesAndTakesWhatProgramsPrint) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  int taken = 0;
  constexpr int rounds = 60'000;
  for (int round = 0; round < rounds; ++round) {
    const double value =
        std::ldexp(std::normal_distribution()(random), static_cast<int>(random() % 40) - 22);
    const std::array<std::string, 5> forms = {
        fmt::format("{}", value), fmt::format("{:.18e}", value),
        fmt::format("{:.{}f}", value, random() % 9), fmt::format("{:.17g}", value),
        // As near to the middle between two doubles as 19 digits get.
        fmt::format("{:.18Le}",
                    (static_cast<long double>(value) + std::nextafter(value, 0.0)) / 2)};
    std::string text = forms[round % 5];
    if (round % 4 == 0) text[random() % text.size()] = ".-+e x/:\xff"[random() % 9];
    double found = 0.0;
    if (!quick_number((text + std::string(quick_number_reach, '7')).data(), text.size(), '.',
                      found))
      continue;
    ++taken;
    char* end = nullptr;
    ASSERT_EQ(std::bit_cast<std::uint64_t>(found),
              std::bit_cast<std::uint64_t>(std::strtod(text.c_str(), &end)))
        << text;
    ASSERT_EQ(*end, 0) << text;
  }
  EXPECT_GT(taken, rounds / 2);
}

TEST(ToNumber, TakesOnlyWholeFiniteNumbers) {
  for (const char* text : {"", "-", ".", "+-1", "1e", "e1", "1.2.3", "1 2", "0x10", "nan", "inf",
                           "1e101", "1e999", "1,5"}) {
    EXPECT_TRUE(std::isnan(to_number(text))) << text;
  }
  EXPECT_EQ(to_number(".5"), 0.5);
  EXPECT_EQ(to_number("1e-999"), 0.0);
}

TEST(Text, TellsDatesAndDressedNumbersFromWords) {
  for (const char* text : {"2024-01-31", "1/1/11", "31.01.2024", "31 Jan 2024", "March 3, 2020",
                           "2024-01-31T08:00:00Z", "08:15", "2024-01"}) {
    EXPECT_TRUE(is_date(text) && !is_dressed_number(text)) << text;
  }
  for (const char* text :
       {"1,234.5", "$12", "7%", "(3.5)", "1.5-", "−2", "1 234,5", "1.234.567,5"}) {
    EXPECT_TRUE(is_dressed_number(text) && !is_date(text)) << text;
  }
  for (const char* text : {"may", "30-39", "5more", "A1", "-"}) {
    EXPECT_FALSE(is_date(text) || is_dressed_number(text)) << text;
  }
}

TEST(Quote, KeepsAMessageOnOneShortLine) {
  EXPECT_EQ(quote("a\n\033[31m"), "\"a\\x0a\\x1b[31m\"");
  EXPECT_LT(quote(std::string(1000, 'x')).size(), 50);
}

}  // namespace
}  // namespace fitlet::data
