#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cerrno>
#include <cmath>
#include <cstdint>
#include <random>

#include "data/frames/value_text.hpp"
#include "data/reading.hpp"
#include "fitlet/arrow.hpp"
#include "fitlet/table.hpp"

namespace fitlet::testing {
namespace {

using ::testing::ElementsAre;

/// Record batches of the float64 columns "x" and "y", as another library would hand them over.
class Producer {
 public:
  /// After `batches` of `rows` each it ends, or fails.
  Producer(std::size_t batches, std::size_t rows, bool fails = false)
      : batches_(batches), rows_(rows), fails_(fails) {}

  /// Row r has x = r % 7, but for a gap in the very last, and y = r + 0.5.
  Table table() {
    ArrowArrayStream stream{
        [](ArrowArrayStream* self, ArrowSchema* out) { return of(self).describe(*out); },
        [](ArrowArrayStream* self, ArrowArray* out) { return of(self).next(*out); },
        [](ArrowArrayStream* /*self*/) { return "the disk is gone"; },
        [](ArrowArrayStream* self) {
          of(self).released = true;
          self->release = nullptr;
        },
        this};
    return Table::from_stream(stream, "rows");
  }

  std::size_t held = 0;
  std::size_t most_held = 0;
  bool released = false;

 private:
  struct Batch {
    Producer& producer;
    std::array<Values, 2> values{};
    std::array<std::array<const void*, 2>, 3> buffers{};
    std::array<ArrowArray, 2> columns{};
    std::array<ArrowArray*, 2> children{};
  };

  static Producer& of(ArrowArrayStream* stream) {
    return *static_cast<Producer*>(stream->private_data);
  }

  int describe(ArrowSchema& out) {
    out = {};
    for (const std::size_t index : {0, 1}) {
      fields_[index].format = "g";
      fields_[index].name = index == 0 ? "x" : "y";
      children_[index] = &fields_[index];
    }
    out.format = "+s";
    out.n_children = 2;
    out.children = children_.data();
    out.release = [](ArrowSchema* self) { self->release = nullptr; };
    return 0;
  }

  int next(ArrowArray& out) {
    out = {};
    if (made_ == batches_) return fails_ ? EIO : 0;
    auto* const batch = new Batch{*this};
    for (std::size_t row = made_ * rows_; row < (made_ + 1) * rows_; ++row) {
      batch->values[0].push_back(row + 1 == batches_ * rows_ ? NAN : static_cast<double>(row % 7));
      batch->values[1].push_back(static_cast<double>(row) + 0.5);
    }
    for (const std::size_t index : {0, 1}) {
      batch->buffers[index][1] = batch->values[index].data();
      batch->columns[index].length = static_cast<std::int64_t>(rows_);
      batch->columns[index].buffers = batch->buffers[index].data();
      batch->children[index] = &batch->columns[index];
    }
    out.length = static_cast<std::int64_t>(rows_);
    out.n_children = 2;
    out.children = batch->children.data();
    out.private_data = batch;
    out.release = [](ArrowArray* self) {
      const std::unique_ptr<Batch> done(static_cast<Batch*>(self->private_data));
      --done->producer.held;
      self->release = nullptr;
    };
    ++made_;
    most_held = std::max(most_held, ++held);
    return 0;
  }

  std::size_t batches_;
  std::size_t rows_;
  bool fails_;
  std::size_t made_ = 0;
  std::array<ArrowSchema, 2> fields_{};
  std::array<ArrowSchema*, 2> children_{};
};

TEST(TableInMemory, GivesTheSchemaAndRowsOfAFileWithTheSameValues) {
  const Texts towns = {"Oslo", " Bern", "NA", "", "Saint-Jean-sur-Richelieu", "oslo", "7"};
  for (const unsigned seed : {1U, 2U, 3U}) {
    std::mt19937 random(seed);
    Values sizes;
    Texts town;
    Texts kind;
    std::string text = "size,town,kind\n";
    // Enough rows for several pieces.
    for (std::size_t row = 0; row < std::size_t{6000} * seed; ++row) {
      sizes.push_back(random() % 10 == 0 ? NAN : std::normal_distribution()(random));
      town.push_back(towns[random() % towns.size()]);
      kind.emplace_back(random() % 50 == 0 ? "" : random() % 2 == 0 ? "yes" : "no");
      text += fmt::format("{},{},{}\n", sizes.back(), town.back(), kind.back());
    }
    const DataOptions options{.target = {"kind"}};
    const Dataset file = read_text(text, options);
    const Dataset table =
        read_training_data(Table().add("size", sizes).add("town", town).add("kind", kind), options);
    EXPECT_EQ(table.schema.feature_names(), file.schema.feature_names());
    EXPECT_EQ(table.schema.labels, file.schema.labels);
    EXPECT_EQ(values_of(table.rows.x), values_of(file.rows.x));
    EXPECT_EQ(table.rows.y, file.rows.y);
    EXPECT_EQ(table.rows.gaps, file.rows.gaps);
  }
}

TEST(TableInMemory, TakesTargetsAndWeightsBesideItsColumns) {
  const Values x = {1, NAN, 4, 100};
  const Values y = {0.5, 1.5, 2.5, 3.5};
  const Values weights = {2, 1, 1, 0};
  Table table;
  table.add("x", x).set_targets(Table().add("y", y));
  table.set_weights({"g", weights.data(), weights.size(), sizeof(double)});
  const Dataset data = read_training_data(table);
  EXPECT_EQ(data.schema.columns.size(), 2U);
  EXPECT_EQ(data.schema.columns[0].fill, 2.0);
  EXPECT_EQ(data.rows.weights[0], 2.0);

  table.set_targets(Table().add("y", std::span(y).first(3)));
  EXPECT_TRUE(refuses([&] { (void)read_training_data(table); }, "4 rows, but there are 3 targets"));
  EXPECT_TRUE(refuses([&] { table.add("z", std::span(y).first(1)); }, "(\"z\") has 1 row"));
}

TEST(TableInMemory, RefusesACodeOutsideItsDictionary) {
  const std::array<std::int8_t, 2> codes = {0, 2};
  const Values y = {0.5, 1.5};
  Table table;
  table.add_coded("town", {"c", codes.data(), codes.size(), 1}, {"Oslo", "Bern"}, true).add("y", y);
  EXPECT_TRUE(refuses([&] { (void)read_training_data(table); }, "(\"town\") has the code 2"));
}

TEST(TableInMemory, ScansAStreamWithALateGapWhileHoldingFewBatches) {
  constexpr std::size_t batches = 60;
  constexpr std::size_t rows = 7000;
  Producer producer(batches, rows);
  std::size_t starts = 0;
  Values x;
  const auto start = [&](const Schema& /*schema*/) {
    ++starts;
    x.clear();
    return 1000;
  };
  const auto take = [&](Rows& block) { std::ranges::copy(values_of(block.x), back_inserter(x)); };
  // The gap is in a full block, which is passed on, so its fill cannot be put right afterwards.
  const Dataset data = scan_training_data(producer.table(), {}, {start, take});

  EXPECT_EQ(starts, 2U);
  ASSERT_EQ(x.size(), batches * rows);
  EXPECT_EQ(x[12345], 12345 % 7);
  // Each run of 7 rows sums to 21, and the gap stands where a 6 would.
  EXPECT_DOUBLE_EQ(x.back(), (3.0 * batches * rows - 6) / (batches * rows - 1));
  EXPECT_LE(producer.most_held, 4U);
  EXPECT_EQ(producer.held, 0U);
  EXPECT_TRUE(producer.released);
}

TEST(TableInMemory, ReportsAStreamThatFailsOrIsReadTwice) {
  Producer failing(2, 10, true);
  EXPECT_TRUE(refuses([&] { (void)read_training_data(failing.table()); },
                      "rows: the Arrow stream failed: the disk is gone"));
  EXPECT_EQ(failing.held, 0U);

  Producer producer(2, 10);
  const Table table = producer.table();
  EXPECT_EQ(read_training_data(table).rows.size(), 20U);
  EXPECT_TRUE(refuses([&] { (void)read_training_data(table); }, "only once"));
}

TEST(TableInMemory, WritesTimesAsAFileWould) {
  const auto text = [](std::int64_t ticks, const char* format) {
    return data::time_text(ticks, data::type_of_format(format));
  };
  EXPECT_THAT(
      (Texts{text(19'783, "tdD"), text(-1, "tss:UTC"), text(1'500, "tsm:"),
             text(52'200'000'000, "ttu")}),
      ElementsAre("2024-03-01", "1969-12-31 23:59:59", "1970-01-01 00:00:01.5", "14:30:00"));
}

}  // namespace
}  // namespace fitlet::testing
