#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <utility>

namespace fitlet::learners {

/// Unlike std::shuffle, this gives the same order with every standard library. It may stop once
/// the first `count` places hold a random sample.
template <class T>
void shuffle(std::span<T> values, std::mt19937_64& random, std::size_t count = SIZE_MAX) {
  for (std::size_t i = 0; i < count && i + 1 < values.size(); ++i) {
    std::swap(values[i], values[i + random() % (values.size() - i)]);
  }
}

}  // namespace fitlet::learners
