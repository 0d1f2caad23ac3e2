#include <fmt/format.h>

#include <random>

#include "data/reading.hpp"
#include "support/each_target.hpp"

namespace fitlet::testing {
namespace {

TEST(Table, GivesTheCleanResultHoweverItIsSaved) {
  for (const char* text : {
           "a,b,label\n1.5,2,yes\n-3,4.25,no\n5,6,yes\n",
           "1.5,2,yes\n-3,4.25,no\n5,6,yes",
           "\ufeff1.5,2,yes\r\n-3,4.25,no\r\n5,6,yes\r\n",
           "a,b,label\r1.5,2,yes\r-3,4.25,no\r5,6,yes\r",
           "a,b,label\r\r\n1.5,2,yes\r\r\n-3,4.25,no\r\r\n5,6,yes\r\r\n",
           "a;b;label\n1,5;2;yes\n-3;4,25;no\n5;6;yes\n",
           "1,5;2;yes\n-3;4,25;no\n5;6;yes\n",
           "sep=;\na;b;label\n1.5;2;yes\n-3;4.25;no\n5;6;yes\n",
           "a\tb c\tlabel\n1,5\t2\tyes\n-3\t4,25\tno\n5\t6\tyes\n",
           "a|b|label\n1.5|2|yes\n-3|4.25|no\n5|6|yes\n",
           "  a     b   label\n 1.5  2\tyes \n-3    4.25  no\n  5   6     yes\n",
           "a , b , label\n1.5 , 2 , yes\n-3 , 4.25 , no\n+5 , 6e0 , yes\n",
           ("\"a\",\"b,\"\"c\"\"\",\"la\nbel\"\n\"1.5\", "
            "\"2\",\"yes\"\n\"-3\",\"4.25\",no\n5,6,\"yes\"\n"),
           "a,b,label\n\"1,5\",2,yes\n-3,\"4,25\",no\n5,6,yes\n",
           "Results, 2024\n\na,b,label\n1.5,2,yes\n-3,4.25,no\n5,6,yes\n",
           "My results,,\n,,\na,b,label\n1.5,2,yes\n-3,4.25,no\n5,6,yes\n,,\n,,\n",
           "My results\n1.5,2,yes\n-3,4.25,no\n5,6,yes\n",
           "Exported by,me\nRows,3\n\na,b,label\n1.5,2,yes\n-3,4.25,no\n5,6,yes\n",
           "sizes,,outcome\na,b,label\n1.5,2,yes\n-3,4.25,no\n5,6,yes\n",
           "# made by hand\n# a b label\n1.5 2 yes\n# a remark\n-3 4.25 no\n5 6 yes\n",
           "\n\na,b,label\n\n1.5,2,yes\n  \n-3,4.25,no\n,,\n5,6,yes\n\n",
           "a,b,label,,\n1.5,2,yes,,\n-3,4.25,no,,\n5,6,yes,,\n",
           "a,b,label\n1.5,2,yes,\n-3,4.25,no,\n5,6,yes\n",
           "1.5,2,yes,\n-3,4.25,no,\n5,6,yes,\n",
           "\"a\" \"b\" \"label\"\n\"1\" 1.5 2 \"yes\"\n\"7\" -3 4.25 \"no\"\n\"3\" 5 6 \"yes\"\n",
           "a\tb\tlabel\n1\t1.5\t2\tyes\n2\t-3\t4.25\tno\n3\t5\t6\tyes\n",
           ",a,b,label\n0,1.5,2,yes\n1,-3,4.25,no\n2,5,6,yes\n",
           "```csv\na,b,label\n1.5,2,yes\n-3,4.25,no\n5,6,yes\n```\n",
           "Results, part 2, final\n\na,b,label\n1.5,2,yes\n-3,4.25,no\n5,6,yes\n",
           "a,b,label\nkg,m,name\n1.5,2,yes\n-3,4.25,no\n5,6,yes\n",
           "'a','b','label'\n'1.5','2',yes\n'-3','4.25',no\n'5','6',yes\n",
           "400,410,class\n1.5,2,yes\n-3,4.25,no\n5,6,yes\n",
       }) {
    SCOPED_TRACE(text);
    Dataset data;
    EXPECT_NO_THROW(data = read_text(text));
    EXPECT_EQ(values_of(data.rows.x), (Values{1.5, 2, -3, 4.25, 5, 6}));
    EXPECT_EQ(values_of(data.rows.y), (Values{1, 0, 1}));
    EXPECT_EQ(data.schema.labels, (Texts{"no", "yes"}));
    // The last lines of a file are never read the fast way.
    EXPECT_EQ(read_text(text + repeated("\n", 64)).rows.x, data.rows.x);
  }
}

TEST(Table, OfTextsAloneHasAHeaderIfItsFirstRowDoesNotRecur) {
  const std::string rows = "x,o,win\no,x,loss\nx,x,win\no,o,loss\n";
  EXPECT_EQ(read_text(rows).summary.rows, 4);
  EXPECT_EQ(read_text("left,right,result\n" + rows).summary.rows, 4);
  EXPECT_EQ(read_text("Games\nleft,right,result\n" + rows).summary.rows, 4);
}

TEST(Table, IsDividedWhereItsHeaderIsThoughItsCellsAreLists) {
  EXPECT_EQ(
      read_text("tags,y\n7;8;9,p\n1;2;3,q\n", {.categorical = {"tags"}}).schema.feature_names(),
      (Texts{"tags=1;2;3", "tags=7;8;9"}));
}

TEST(Table, MayHaveDecimalCommasBetweenSpaces) {
  EXPECT_EQ(values_of(read_text("x y\n1,5 2,5\n3,5 4,5\n1,25 7,5\n").rows.x),
            (Values{1.5, 3.5, 1.25}));
}

TEST(Table, KnowsTheNumbersThatPandasGivesToUnnamedColumns) {
  EXPECT_EQ(read_text("0,1,2\n0.5,1.5,2.5\n3.5,4.5,5.5\n1.5,1.5,1.5\n").summary.rows, 3);
  EXPECT_EQ(read_text("0,1,2\n3,4,5\n1,1,2\n").summary.rows, 3);
}

TEST(Table, NamesThePlaceAndTheCauseOfWhatItRefuses) {
  using namespace std::string_view_literals;
  for (const auto& [text, part] : std::initializer_list<std::pair<std::string_view, const char*>>{
           {"", "empty"},
           {"\n \n", "no data rows"},
           {"a,b\n", "no data rows"},
           {"a,b,y\n1,2,p\n3,4\n5,6,q\n", "data:3: found 2 cells, expected 3"},
           {"1,2\n3,4,1\n5,6,0\n", "data:1: found 2 cells, expected 3"},
           {"a,b,y\n1,5,2,p\n1,5,4,q\n3,5,6,p\n", "decimal comma"},
           {"a,b,y\n\"1,234\",2,p\n\"5,678\",4,q\n", "decimal=\"comma\""},
           {"a,b,y\n\"1,234.5\",2,p\n7.5,4,q\n", "data:2: column 1 (\"a\") is \"1,234.5\""},
           {"a;b;y\n1,5;2;p\n2,5;4;q\n1.234;6;p\n", "data:4: column 1 (\"a\") is \"1.234\""},
           {"a,b,y\n$1,2,p\n$2,4,q\n$1,6,p\n", "plain number"},
           {"a,b,y\n1,inf,p\n3,4,q\n5,6,p\n", "finite"},
           {"a,y\n1..5,p\n2,q\n3,p\n", "data:2: column 1"},
           {"1..5,p\n2,q\n3,p\n", "data:1: column 1"},
           {"a,y\n1,\"p\n2,q\n3,p\n", "data:2: a quote is not closed"},
           {"a,y\n1,\"p\n2,q\n3,\"p\"\n", "data:2: a quote is not closed"},
           {"a,t,y\r\n1,\"x\r\nx\",p\r\n2,x,q\r\n3x,x,p\r\n", "data:5: column 1"},
           {"\xff\xfe"
            "a\0,\0b\0"sv,
            "UTF-16"},
           {"a\0,\0b\0\n\0"sv, "UTF-16"},
           {"PK\3\4....", "spreadsheet"},
           {"\x1f\x8b\x08", "cut short"},
       }) {
    EXPECT_TRUE(text_is_refused(text, part)) << text;
    if (!text.ends_with('\n')) continue;
    EXPECT_TRUE(text_is_refused(std::string(text) + repeated("\n", 64), part)) << text;
  }
}

TEST(Table, ObeysTheOptionsThatSettleADoubt) {
  EXPECT_EQ(values_of(read_text("\"1,234\",p\n\"5,678\",q\n", {.decimal = ','}).rows.x),
            (Values{1.234, 5.678}));
  EXPECT_EQ(read_text("7,8\n1,2\n3,4\n", {.header = true}).summary.rows, 2);
  EXPECT_EQ(read_text("p,q\nr,s\n", {.header = false}).summary.rows, 2);
  EXPECT_EQ(read_text("1 2 3\n4\n1:p\n2:q\n",
                      {.format = DataFormat::table, .delimiter = ':', .skip_rows = 2})
                .summary.rows,
            2);
}

FITLET_TEST_EACH_TARGET(LongTable);

TEST_P(LongTable, IsCutIntoPiecesOnlyBetweenRecords) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  std::string text = "x,note,y\r\n";
  Values expected;
  std::size_t lines = 1;
  while (text.size() < 1'500'000) {
    const std::size_t kind = random() % 4;
    expected.push_back(static_cast<double>(random() % 100'000) / 8);
    text += fmt::format("{},{},{}\r\n", expected.back(),
                        std::array{"\"a\r\n1,b,2\"", "5\" nail", " \"say \"\"\n\"\"\"", ""}[kind],
                        kind);
    lines += kind % 2 == 0 ? 2 : 1;
  }
  for (const int n_jobs : {1, 0}) {
    const DataOptions options{.ignore = {"note"}, .n_jobs = n_jobs};
    EXPECT_EQ(values_of(read_text(text, options).rows.x), expected);
    EXPECT_TRUE(
        text_is_refused(text + "oops,,1\r\n", fmt::format("data:{}: ", lines + 1), options));
  }
}

TEST(Table, ALoneColumnOfNumbersIsNotDividedAtTheirMarks) {
  const Schema schema = read_text("x;y\n0,5;1,5\n2,5;3,25\n4,5;5,75\n").schema;
  const auto inputs = [&](std::string_view text, const DataOptions& options) {
    return values_of(read_by(schema, text, Reading::features, options).rows.x);
  };
  EXPECT_EQ(inputs("1,5\n2,25\n", {.decimal = ','}), (Values{1.5, 2.25}));
  EXPECT_EQ(inputs("x\n1,5\n2,25\n", {}), (Values{1.5, 2.25}));
  EXPECT_EQ(inputs("1,500\n2,250\n", {.thousands = ','}), (Values{1500, 2250}));
  EXPECT_EQ(inputs("1 500\n2 250\n", {.thousands = ' '}), (Values{1500, 2250}));
  EXPECT_EQ(inputs("1,5\n2,25\n", {}), (Values{1.5, 2.25}));
  EXPECT_EQ(inputs("1,5\n2,25\n", {.decimal = '.'}), (Values{1, 2}));
}

TEST(Table, LabelsMayHaveTheMarksOfTheirData) {
  const Scratch scratch;
  const auto targets = [&](std::string_view data, std::string_view labels, DataOptions options) {
    options.labels = scratch.write("labels", labels);
    options.task = Task::regress;
    return values_of(read_training_data(scratch.write("data", data), options).rows.y);
  };
  const std::string_view commas = "0,5;1,5\n2,5;3,25\n4,5;5,75\n";
  const std::string_view points = "0.5,1.5\n2.5,3.25\n4.5,5.75\n";
  const Values amounts = {1.5, -2.25, 3.75};
  EXPECT_EQ(targets(commas, "1,5\n-2,25\n3,75\n", {}), amounts);
  EXPECT_EQ(targets(commas, "1.5\n-2.25\n3.75\n", {.decimal = ','}), amounts);
  EXPECT_EQ(targets(points, "price\n1,5\n-2,25\n3,75\n", {}), amounts);
  EXPECT_EQ(targets(points, "1,500\n2,250\n3,750\n", {.thousands = ','}),
            (Values{1500, 2250, 3750}));
  EXPECT_EQ(targets(points, "1,5\n2,25\n3,75\n", {}), (Values{1, 5, 2, 25, 3, 75}));
  EXPECT_EQ(targets(commas, "a,b\n1,5\n2,25\n3,75\n", {}), (Values{1, 5, 2, 25, 3, 75}));
  EXPECT_EQ(targets(commas, "1,0\n0,1\n1,1\n", {}), (Values{1, 0, 0, 1, 1, 1}));
}

}  // namespace
}  // namespace fitlet::testing
