// These claims are worth most under ThreadSanitizer: make test-threads.

#include <thread>

#include "data/reading.hpp"
#include "fitlet/model.hpp"
#include "support/data.hpp"

namespace fitlet::testing {
namespace {

TEST(Model, PredictsAndSavesFromSeveralThreadsAtOnce) {
  // Wide enough for each learner to start teams, even for one row.
  const Matrix x = gaussian_matrix(320, 300, 1);
  const Matrix y = gaussian_matrix(320, 1, 2);
  OnlineRidge ridge(300, 1);
  ridge.fit(x, y);
  for (std::size_t row = 0; row < 20; ++row) ridge.learn_one(x.row(row), y.row(row));
  const SvmPredictor svm(fit_svm(x, y.values(), {.type = SvmType::epsilon_svr}));

  for (const Model& model : {Model(ridge), Model(svm)}) {
    std::vector<Matrix> predicted(3);
    std::vector<std::string> saved(3);
    {
      std::vector<std::jthread> threads(3);
      for (std::size_t index = 0; index < threads.size(); ++index) {
        threads[index] = std::jthread([&, index] {
          predicted[index] = model.predict(x);
          saved[index] = model.to_bytes();
        });
      }
    }
    EXPECT_EQ(predicted, std::vector(3, model.predict(x)));
    EXPECT_TRUE(saved == std::vector(3, model.to_bytes()));
  }
}

}  // namespace
}  // namespace fitlet::testing
