#include "fitlet/online_model.hpp"

#include <gmock/gmock.h>

#include "fitlet/stream.hpp"
#include "fitlet/train.hpp"
#include "model/contract.hpp"
#include "support/scratch.hpp"

namespace fitlet {
namespace {

using testing::refuses;

struct LearnerWithoutRecord {
  void set_n_jobs(int /*n_jobs*/) {}
};
static_assert(!model::MeetsContract<LearnerWithoutRecord>);
static_assert(model::LearnsOnline<OnlineRidgeClassifier> && !model::LearnsOnline<SvmPredictor>);

constexpr std::string_view first_rows = "a,b,y\n1,2,0.5\n,5,1.5\n3,1,2.25\n2,7,0.1\n,3,1.1\n";
constexpr std::string_view later_rows = "a,b,y\n10,1,4.5\n,2,3.5\n14,6,7.25\n";

class OnlineModel : public ::testing::Test {
 protected:
  [[nodiscard]] Rows rows_of(const std::filesystem::path& path) const {
    Rows rows;
    DataReader(path, model_.schema, Reading::labelled).read(rows, 100);
    return rows;
  }

  testing::Scratch scratch_;
  std::filesystem::path first_ = scratch_.write("first.csv", first_rows);
  std::filesystem::path later_ = scratch_.write("later.csv", later_rows);
  Model model_ = train(first_).model;
};

TEST_F(OnlineModel, RefusesRowsThatWereReadWithAnEarlierFill) {
  const Rows rows = rows_of(later_);
  partial_fit(model_, rows);
  EXPECT_EQ(refill(model_), "");
  EXPECT_DOUBLE_EQ(model_.schema.columns[0].fill, (1 + 3 + 2 + 10 + 14) / 5.0);

  const std::string before = model_.to_bytes();
  EXPECT_TRUE(refuses([&] { partial_fit(model_, rows); }, "another fill"));
  EXPECT_TRUE(refuses([&] { unlearn(model_, rows); }, "another fill"));
  EXPECT_EQ(model_.to_bytes(), before);
  unlearn(model_, rows_of(later_));
  EXPECT_NEAR(model_.schema.columns[0].fill, 2.0, 1e-12);
}

TEST_F(OnlineModel, CannotUnlearnOnceRowsHaveBypassedItsLedger) {
  const Rows rows = rows_of(later_);
  std::get<OnlineRidge>(model_.learner).partial_fit(rows.x, rows.y);
  EXPECT_TRUE(refuses([&] { unlearn(model_, later_); }, "no record"));
}

TEST_F(OnlineModel, RefusesAFileWhoseLedgerHasOtherSizes) {
  model_.ledger.value().gaps.front().sums.present.pop_back();
  EXPECT_TRUE(refuses([&] { std::ignore = model_.to_bytes(); }, "ledger"));
}

TEST_F(OnlineModel, RefusesAShardThatIsMergedIn) {
  const Model shard = train(later_).model;
  EXPECT_TRUE(merge(model_, shard));
  const std::string before = model_.to_bytes();
  EXPECT_TRUE(refuses([&] { merge(model_, Model::from_bytes(shard.to_bytes())); }, "same shard"));
  EXPECT_EQ(model_.to_bytes(), before);
}

TEST_F(OnlineModel, StreamsToTheModelOfOneFitAndKeepsOthersFromItsFile) {
  struct Collector final : StreamListener {
    void answer(const Schema& /*schema*/, std::span<const double> predicted) override {
      answers.push_back(predicted.front());
    }
    void deliver() override { delivered = answers.size(); }
    std::vector<double> answers;
    std::size_t delivered = 0;
  } collector;
  const std::filesystem::path path = scratch_.folder() / "model";
  // A saved model could not refill so few gaps as `first_rows` has.
  std::string complete = "a,b,y\n1,2,0.5\n4,5,1.5\n3,1,2.25\n2,7,0.1\n";
  model_ = train(scratch_.write("complete.csv", complete)).model;
  model_.save(path);
  Stream stream(later_, {.model = path}, collector);
  EXPECT_THROW(model_.save(path), FileError);
  stream.run();
  stream.finish();

  EXPECT_EQ(collector.delivered, 3);
  EXPECT_DOUBLE_EQ(collector.answers.front(), model_.predict(rows_of(later_).x)(0, 0));
  const auto all = scratch_.write("all.csv", complete.append(later_rows.substr(6)));
  const Rows rows = rows_of(first_);
  const Matrix expected = train(all).model.predict(rows.x);
  const Matrix found = Model::load(path).predict(rows.x);
  for (std::size_t row = 0; row < rows.size(); ++row)
    EXPECT_NEAR(found(row, 0), expected(row, 0), 1e-12);
}

}  // namespace
}  // namespace fitlet
