#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <utility>

namespace fitlet::svm {

/// Unlike std::shuffle, this gives the same order with every standard library.
template <class T>
void shuffle(std::span<T> values, std::mt19937_64& random) {
  for (std::size_t left = values.size(); left > 1; --left) {
    std::swap(values[left - 1], values[random() % left]);
  }
}

}  // namespace fitlet::svm
