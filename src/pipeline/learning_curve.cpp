#include "fitlet/learning_curve.hpp"

#include <fmt/format.h>

#include "platform/file.hpp"

namespace fitlet {

void LearningCurve::add(std::span<const double> predicted, std::span<const double> target) {
  constexpr std::size_t most_points = 1024;
  tally_.add(predicted, target);
  if (tally_.rows() % spacing_ != 0) return;
  points_.push_back(tally_);
  if (points_.size() <= most_points) return;
  spacing_ *= 2;
  std::erase_if(points_, [&](const ErrorTally& point) { return point.rows() % spacing_ != 0; });
}

void LearningCurve::add(const Matrix& predicted, const Matrix& targets) {
  for (std::size_t row = 0; row < targets.rows(); ++row) add(predicted.row(row), targets.row(row));
}

void LearningCurve::save(const std::filesystem::path& path) const {
  std::string text = fmt::format("rows,{0},recent_{0}\n", measure_);
  for (std::size_t index = 0; index < points_.size(); ++index) {
    const ErrorTally& point = index + 1 < points_.size() ? points_[index + 1] : tally_;
    if (point.rows() == points_[index].rows()) break;
    text +=
        fmt::format("{},{},{}\n", point.rows(), point.error(), point.error_since(points_[index]));
  }
  platform::write_atomically(path, [&](const platform::ByteSink& write) { write(text); });
}

}  // namespace fitlet
