#include "data/reading.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cmath>

namespace fitlet::testing {
namespace {

struct Scanned {
  int starts = 0;
  Values x;
  Values y;
};

Scanned scan_text(std::string_view text) {
  Scanned scanned;
  const auto start = [&](const Schema& /*schema*/) {
    scanned = {scanned.starts + 1, {}, {}};
    return std::size_t{7000};
  };
  const auto take = [&](Rows& rows) {
    EXPECT_LE(rows.size(), 7000);
    for (const double value : values_of(rows.x)) scanned.x.push_back(value);
    for (const double value : rows.y.values()) scanned.y.push_back(value);
  };
  scan_training_data(Scratch().write("data", text), {}, {start, take});
  return scanned;
}

TEST(ScanTrainingData, GivesTheRowsOfAWholeReadWhateverComesLate) {
  const std::string table = "x,c,y\n" + repeated("1,p,0\n2,q,1\n", 150'000);
  const std::string sparse = repeated("0 1:1\n1 2:2\n", 150'000);
  for (const auto& [text, starts] : {std::pair{table, 1},
                                     {table + "3,a,0\n", 2},
                                     {table + ",p,0\n", 1},
                                     {table + ",p,0\n" + repeated("2,q,1\n", 7000), 2},
                                     {table + "3,p,0.5\n", 2},
                                     {sparse + "1 0:1 3:1\n", 2}}) {
    const Scanned scanned = scan_text(text);
    const Dataset whole = read_text(text);
    EXPECT_EQ(scanned.starts, starts);
    EXPECT_TRUE(scanned.x == values_of(whole.rows.x));
    EXPECT_TRUE(scanned.y == values_of(whole.rows.y));
  }
  EXPECT_TRUE(refuses([&] { scan_text(table + "3x,p,0\n"); }, "data:300002: column 1"));
}

TEST(DataReader, GivesTheSameRowsAndCountsInBlocksOfAnySizeOnAnyThreads) {
  const Schema schema = read_text("x,c,y\n1,p,0\n3,q,1\n", {.target = {"y"}}).schema;
  std::string text = "x,c,y\n";
  Values expected;
  for (int row = 0; row < 40'000; ++row) {
    // A class is new every 5000 rows, and every seventh row has none.
    text += fmt::format("{},{},{}\n", row % 5 == 0 ? "" : std::to_string(row), "pqr"[row % 3],
                        row % 7 == 0 ? "" : std::to_string(row / 5000));
    if (row % 7 == 0) continue;
    expected.insert(expected.end(), {row % 5 == 0 ? 2.0 : row, row % 3 == 0 ? 1.0 : 0.0,
                                     row % 3 == 1 ? 1.0 : 0.0, std::floor(row / 5000.0)});
  }
  const Scratch scratch;
  const auto path = scratch.write("data", text);
  for (const std::size_t most : {13, 4321, 1'000'000}) {
    DataReader reader(path, schema, Reading::labelled, {.n_jobs = most == 13 ? 1 : 0});
    Values found;
    for (Rows rows; reader.read(rows, most);) {
      EXPECT_EQ(rows.size(), std::min(most, (expected.size() - found.size()) / 4));
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto x = std::get<Matrix>(rows.x).row(row);
        found.insert(found.end(), {x[0], x[1], x[2], rows.y(row, 0)});
      }
    }
    EXPECT_TRUE(found == expected) << most;
    EXPECT_EQ(reader.summary().rows_without_target, 5715);
    EXPECT_EQ(reader.summary().missing_cells, 6857);
    EXPECT_EQ(reader.summary().unseen_categories, 11'428);
  }
}

/// A reader that waited for more than it was sent would hang the test.
class LiveReading : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(::pipe(pipe_.data()), 0); }
  void TearDown() override {
    for (const int end : pipe_) ::close(end);
  }

  const Rows& send(std::string_view text) {
    EXPECT_EQ(::write(pipe_[1], text.data(), text.size()), std::ssize(text));
    if (!reader_)
      reader_.emplace(fmt::format("/dev/fd/{}", pipe_[0]), schema_, Reading::live, options_);
    EXPECT_TRUE(reader_->read(rows_, 100));
    return rows_;
  }

  Schema schema_ = read_text("y,a,b\np,1,2\nq,3,4\n", {.target = {"y"}}).schema;
  std::array<int, 2> pipe_{};
  std::optional<DataReader> reader_;
  DataOptions options_;
  Rows rows_;
};

TEST_F(LiveReading, AnswersEachLineWithOrWithoutItsLabel) {
  EXPECT_EQ(values_of(send("5,6\r").x), (Values{5, 6}));
  EXPECT_TRUE(std::isnan(rows_.y(0, 0)));
  EXPECT_EQ(values_of(send("\nnew,7,8\r\nq,9").x), (Values{7, 8}));
  EXPECT_EQ(rows_.y(0, 0), 2);
  EXPECT_EQ(reader_->labels(), (Texts{"p", "q", "new"}));
  EXPECT_EQ(values_of(send(",\r\n").x), (Values{9, 3}));
}

TEST_F(LiveReading, ListsBadRowsAndGoesOn) {
  send("b,y,a\n1,p,2\n\"3,q,4\nx,new,5\n6,7\n1,2,3,4\n");
  EXPECT_EQ(values_of(rows_.x), (Values{2, 1, 7, 6}));
  ASSERT_EQ(rows_.bad_rows.size(), 3);
  EXPECT_EQ(rows_.bad_rows[1].position, 1);
  EXPECT_NE(rows_.bad_rows[1].message.find(":4: column 1 (\"b\")"), std::string::npos);
  EXPECT_EQ(reader_->labels().size(), 2);
}

TEST_F(LiveReading, TakesDecimalCommasThatComeAfterTheFirstLine) {
  EXPECT_EQ(values_of(send("y;a;b\np;1,5;2\n").x), (Values{1.5, 2}));
}

TEST_F(LiveReading, SurvivesABadFirstLine) {
  std::vector<std::string> skipped;
  options_.skipped = [&](const std::string& message) { skipped.push_back(message); };
  EXPECT_EQ(values_of(send("\nnoise\np,1,2\n").x), (Values{1, 2}));
  ASSERT_EQ(skipped.size(), 1);
  EXPECT_NE(skipped[0].find(":2: \"noise\""), std::string::npos);
}

TEST_F(LiveReading, TakesLibsvmLines) {
  schema_ = read_text("1 2:1\n0 1:1\n").schema;
  EXPECT_EQ(values_of(send("2:5\n").x), (Values{0, 5}));
  EXPECT_EQ(values_of(send("1 1:x\n0 1:3\n").x), (Values{3, 0}));
  EXPECT_EQ(rows_.bad_rows.size(), 1);
}

}  // namespace
}  // namespace fitlet::testing
