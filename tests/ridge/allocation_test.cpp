// A program of its own, because it replaces the global allocator.

#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <new>
#include <vector>

#include "fitlet/ridge_classifier.hpp"

namespace {

std::atomic<std::size_t> allocations = 0;

void* counted(void* memory) {
  ++allocations;
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

void* operator new(std::size_t size) { return counted(std::malloc(size)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  const auto step = static_cast<std::size_t>(alignment);
  return counted(std::aligned_alloc(step, (size + step - 1) / step * step));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace fitlet {
namespace {

TEST(OnlineRidge, AllocatesNothingForARow) {
  for (const RidgeOptions& options :
       {RidgeOptions{}, {.forgetting = 0.99}, {.random_features = 40}}) {
    for (const std::size_t features : {5U, 100U, 300U}) {
      const std::size_t at_start = allocations;
      OnlineRidge regression(features, 1, options);
      OnlineRidgeClassifier classifier(features, options);
      std::vector<double> x(features);
      std::vector<double> y(1);
      const auto take_row = [&](int row) {
        x[static_cast<std::size_t>(row) % features] = std::sin(row);
        regression.predict_one(x, y);
        regression.learn_one(x, std::span(x).first(1));
        classifier.learn_one(x, row % 2);
        return classifier.predict_one(x);
      };
      // These bring the classes, and start the thread's workers.
      take_row(0);
      take_row(1);
      const std::size_t before = allocations;
      ASSERT_GT(before, at_start) << "the count must be able to rise";
      for (int row = 2; row < 200; ++row) take_row(row);
      EXPECT_EQ(allocations, before) << features << " features";
    }
  }
}

}  // namespace
}  // namespace fitlet
