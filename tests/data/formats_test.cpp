#include <fmt/format.h>

#include "data/reading.hpp"

namespace fitlet::testing {
namespace {

using namespace std::literals;

TEST(Libsvm, GivesTheCleanResultHoweverItIsSaved) {
  for (const char* text : {
           "1 1:0.5 3:2\n-1\n1 2:-4\n",
           ("\xef\xbb\xbf# made by hand\r\n\r\n+1 qid:3 1:.5 3:2 # first\r\n-1.0 "
            "qid:3\r\n1.0\t2:-4e0 "),
           "  1 3:2 1:+0.5\r-1 \r1 2:-4#x",
           "1 1: 0.5 3:\t2\n-1\n1 2: -4\n",
           "1 0:0.5 2:2\n-1\n1 1:-4\n",
       }) {
    const Dataset data = read_text(text);
    EXPECT_TRUE(std::holds_alternative<SparseMatrix>(data.rows.x)) << text;
    EXPECT_EQ(values_of(data.rows.x), (Values{0.5, 0, 2, 0, 0, 0, 0, -4, 0})) << text;
    EXPECT_EQ(values_of(data.rows.y), (Values{1, 0, 1})) << text;
  }
}

TEST(Libsvm, IsNotATableThatEndsInATimeOfDay) {
  const Dataset data = read_text("1,p,2024-01-01 10:30\n2,q,2024-01-02 11:30\n", {.target = {"2"}});
  EXPECT_EQ(values_of(data.rows.x), (Values{1, 2}));
}

TEST(Libsvm, NeverShiftsColumnsBetweenTrainingAndTest) {
  const Schema from_zero = read_text("1 0:1 2:1\n0 1:1\n").schema;
  EXPECT_EQ(values_of(read_by(from_zero, "1 1:5\n").rows.x), (Values{0, 5, 0}));
  const Schema from_one = read_text("1 2:1\n0 1:1\n").schema;
  const Dataset wider = read_by(from_one, "1 0:9 1:5 7:9\n2:6\n");
  EXPECT_EQ(values_of(wider.rows.x), (Values{5, 0, 0, 6}));
  EXPECT_EQ(wider.summary.unseen_entries, 2);
  EXPECT_EQ(values_of(read_by(from_one, "1\n").rows.x), (Values{0, 0}));

  const Schema from_array{.features = 2};
  EXPECT_TRUE(refuses([&] { read_by(from_array, "1 0:9\n"); }, "zero_based"));
  EXPECT_EQ(
      values_of(read_by(from_array, "1 1:9\n", Reading::features, {.zero_based = true}).rows.x),
      (Values{0, 9}));
}

TEST(Libsvm, TakesListsOfLabels) {
  const Dataset data = read_text("2,10 1:1\n 1:2\n3 1:3\n");
  EXPECT_EQ(data.schema.task, Task::multilabel);
  EXPECT_EQ(data.schema.labels, (Texts{"2", "3", "10"}));
  EXPECT_EQ(values_of(data.rows.y), (Values{1, 0, 1, 0, 0, 0, 0, 1, 0}));
  EXPECT_TRUE(text_is_refused(", 1:1\n", "no row has a label"));
}

TEST(Libsvm, NamesThePlaceAndTheCauseOfWhatItRefuses) {
  for (const auto& [line, part] : std::initializer_list<std::pair<const char*, const char*>>{
           {"1 1:2 3", "found \"3\", expected index:value"},
           {"1 -1:2", "found \"-1:2\""},
           {"1 1:", "the value of index 1 is \"\""},
           {"1 1:nan", "the value of index 1 is \"nan\", expected a finite"},
           {"1 1:2x", "the value of index 1 is \"2x\""},
           {"1 2:1 1:1 2:3", "index 2 occurs twice"},
           {"1 4294967297:1", "index \"4294967297\" is past the limit"},
           {"1x 1:1", "the label is \"1x\""},
       }) {
    EXPECT_TRUE(text_is_refused(fmt::format("1 1:1\n0 1:2\n{}\n", line), "data:3: "s + part));
  }
}

constexpr std::string_view images = "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02\0\xff\x33\x66"sv;
constexpr std::string_view idx_labels = "\0\0\x08\x01\0\0\0\x02\x07\x03"sv;

TEST(Idx, ScalesItsBytesAndFindsItsLabels) {
  const Scratch scratch;
  const auto path = scratch.write("a-images-idx3-ubyte", images);
  EXPECT_TRUE(refuses([&] { return read_training_data(path); }, "with labels"));
  scratch.write("a-labels-idx1-ubyte", idx_labels);
  const Dataset data = read_training_data(path);
  EXPECT_EQ(values_of(data.rows.x), (Values{0, 1, 0.2, 0.4}));
  EXPECT_EQ(values_of(data.rows.y), (Values{1, 0}));
  EXPECT_EQ(data.schema.labels, (Texts{"3", "7"}));

  const auto with_labels = [&](std::string_view text) {
    return read_training_data(path, {.labels = scratch.write("names", text)});
  };
  EXPECT_EQ(with_labels("cat\ndog\n").schema.labels, (Texts{"cat", "dog"}));
  EXPECT_TRUE(refuses([&] { with_labels("1\n"); }, "fewer labels"));
  EXPECT_TRUE(refuses([&] { with_labels("1\n2\n1\n"); }, "more labels"));
}

TEST(Idx, IsRefusedWhereverItIsCut) {
  for (std::size_t size = 0; size < images.size(); ++size) {
    EXPECT_TRUE(text_is_refused(images.substr(0, size), "data: ", {.target = {"1"}})) << size;
  }
  EXPECT_TRUE(text_is_refused(std::string(images) + '\0', "more bytes"));
  EXPECT_TRUE(text_is_refused("\0\0\x0e\x02\xff\xff\xff\xff\0\x0f\0\0"s, "fewer bytes"));
  EXPECT_TRUE(text_is_refused("\0\0\x0e\x03\0\0\0\x01\xff\xff\xff\xff\xff\xff\xff\xff"s, "limit"));
}

std::string npy(std::string_view type, std::string_view order, std::string_view shape,
                std::string_view values) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type, order, shape);
  return fmt::format("\x93NUMPY\x01{0}{1}{0}{2}{3}", '\0', static_cast<char>(header.size()), header,
                     values);
}

TEST(Npy, IsReadInEitherOrderAndEitherEndianness) {
  for (const std::string& bytes : {npy("|i1", "False", "2, 3", "\1\2\0\xfd\4\1"s),
                                   npy("|i1", "True", "2, 3", "\1\xfd\2\4\0\1"s),
                                   npy(">i2", "False", "2, 3", "\0\1\0\2\0\0\xff\xfd\0\4\0\1"s)}) {
    EXPECT_EQ(values_of(read_text(bytes).rows.x), (Values{1, 2, -3, 4}));
  }
  const std::string long_labels =
      npy(">i8", "False", "2, 2",
          "\0\0\0\0\0\0\0\1\0\x20\0\0\0\0\0\0\0\0\0\0\0\0\0\2\0\x20\0\0\0\0\0\1"s);
  EXPECT_EQ(read_text(long_labels).schema.labels, (Texts{"9007199254740992", "9007199254740993"}));
  EXPECT_TRUE(text_is_refused(npy("|O", "False", "2, 3", ""), "dtype"));
  EXPECT_TRUE(text_is_refused(npy("<f8", "False", "9223372036854775807, 4", ""), "fewer bytes"));
  EXPECT_TRUE(text_is_refused(npy("<f8", "False", "-1, 4", ""), "shape"));
}

TEST(Libsvm, ReadsOddRowsAmongPlainOnesAlike) {
  const std::string plain = repeated("1 1:0.5 3:-12.25\n0 2:1e-3 \n", 50);
  const auto among_plain = [&](const char* row) { return plain + row + plain; };
  const Values expected = values_of(read_text(among_plain("1 1:2 3:4\n")).rows.x);
  for (const char* row : {"1 3:4 1:2\n", "1  1:2\t3:4\n", "1 qid:7 1:2 3:4\n",
                          "1 1: 2 3:+4 # 2:9\n", "1\t1:2 3:4#\r\n"}) {
    EXPECT_TRUE(values_of(read_text(among_plain(row)).rows.x) == expected) << row;
  }
  for (const char* row : {"1 1:2 1:4\n", "1 1.0:2\n", "1 :2\n", "1 1:2:3\n", "1 1:2 3\n", "1 1:\n"})
    EXPECT_TRUE(text_is_refused(among_plain(row), "data:101: ")) << row;
}

}  // namespace
}  // namespace fitlet::testing
