#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <sstream>

#include "fitlet/error.hpp"
#include "fitlet/libsvm.hpp"
#include "fitlet/model.hpp"
#include "svm/oracle.hpp"

namespace fitlet::testing {
namespace {

class LibsvmModel : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path_); }

  [[nodiscard]] std::string text_of(const SvmModel& model) const {
    save_libsvm_model(model, path_);
    std::ostringstream text;
    text << std::ifstream(path_).rdbuf();
    return text.str();
  }

  [[nodiscard]] SvmPredictor load(std::string_view text) const {
    std::ofstream(path_) << text;
    return std::get<SvmPredictor>(Model::load(path_).learner);
  }

  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("fitlet_libsvm_" + std::to_string(::getpid()));
  LabelledRows data_ = overlapping_classes(30, 2, 3, 1);
};

TEST_F(LibsvmModel, EveryTypeComesBackWithTheSameDecisions) {
  for (std::size_t type = 0; type < svm_type_names.size(); ++type) {
    const SvmPredictor fitted(
        fit_svm(data_.x, data_.y, {.type = static_cast<SvmType>(type), .probability = true}));
    const SvmPredictor loaded = load(text_of(fitted.model()));
    EXPECT_EQ(loaded.decision_function(data_.x), fitted.decision_function(data_.x));
    EXPECT_EQ(loaded.model().prob_a, fitted.model().prob_a);
  }
}

TEST_F(LibsvmModel, TakesRowsOfAnyWidth) {
  const SvmPredictor loaded = load(
      "svm_type epsilon_svr\r\nkernel_type rbf\r\ngamma 0.5\r\nnr_class 2\r\ntotal_sv 1\r\n"
      "rho -1\r\nSV\r\n2 2:1 \r\n");
  EXPECT_DOUBLE_EQ(loaded.predict(Matrix(1, 1, 1.0))[0], 1 + 2 * std::exp(-1.0));
  EXPECT_DOUBLE_EQ(loaded.predict(Matrix(1, 4, 1.0))[0], 1 + 2 * std::exp(-1.5));
  EXPECT_DOUBLE_EQ(loaded.predict(to_sparse(Matrix(1, 4, 1.0)))[0], 1 + 2 * std::exp(-1.5));
}

TEST_F(LibsvmModel, IsRefusedWhereverItIsCutOff) {
  const LabelledRows few = overlapping_classes(6, 2, 3, 2);
  const std::string text = text_of(fit_svm(few.x, few.y));
  for (std::size_t size = 0; size < text.size(); ++size) {
    ASSERT_THROW((void)load(text.substr(0, size)), InvalidInput) << size;
  }
}

TEST_F(LibsvmModel, IsRefusedIfASettingIsWrong) {
  const std::string text = text_of(fit_svm(data_.x, data_.y));
  for (const auto& [right, wrong] : {std::pair{"gamma ", "gamma nan\ncoef0 "},
                                     {"gamma ", "coef0 "},
                                     {"nr_class 3", "nr_class 2"},
                                     {"nr_sv ", "nr_sv 1"},
                                     {"rho ", "rho 1 "},
                                     {"total_sv ", "total_sv 1000000"},
                                     {"rbf", "gauss"}}) {
    std::string changed = text;
    changed.replace(text.find(right), std::string_view(right).size(), wrong);
    EXPECT_THROW((void)load(changed), InvalidInput) << wrong;
  }
}

}  // namespace
}  // namespace fitlet::testing
