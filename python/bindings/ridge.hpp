#pragma once

#include <nanobind/nanobind.h>

#include <mutex>
#include <shared_mutex>
#include <utility>

#include "fitlet/ridge_classifier.hpp"

namespace fitlet::python {

/// A learner that Python threads share. Nobody waits for the GIL while holding the lock.
template <class Learner>
class Shared {
 public:
  explicit Shared(Learner learner) : learner_(std::move(learner)) {}
  Shared(const Shared& other) : learner_(other.copy()) {}
  Shared(Shared&& other) noexcept : learner_(std::move(other.learner_)) {}

  template <class Use>
  auto read(const Use& use) const {
    const std::shared_lock lock(mutex_);
    return use(learner_);
  }

  template <class Change>
  auto write(const Change& change) {
    const std::unique_lock lock(mutex_);
    return change(learner_);
  }

  [[nodiscard]] Learner copy() const {
    return read([](const Learner& learner) { return learner; });
  }

 private:
  Learner learner_;
  mutable std::shared_mutex mutex_;
};

void bind_ridge(nanobind::module_& module);

}  // namespace fitlet::python
