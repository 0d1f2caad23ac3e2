#pragma once

#include <cstddef>

#include "hardware/noc/address_map.hpp"
#include "hardware/noc/paper_update.hpp"

namespace fitlet::noc {

/// The paper's learner on a team of cores. They split the outputs too, as its section 2.4 allows.
class PaperWorkload {
 public:
  PaperWorkload(const Shape& shape, AddressMap& addresses)
      : shape_(shape),
        covariance_(addresses.take(shape.features * shape.features)),
        weights_(addresses.take(shape.outputs * shape.features)),
        v_(addresses.take(shape.features)),
        predictions_(addresses.take(shape.outputs)) {}

  /// `memory` is all zeros.
  void initialise(double* memory, double alpha) const {
    for (std::size_t i = 0; i < shape_.features; ++i) {
      memory[covariance_ + i * shape_.features + i] = 1.0 / alpha;
    }
  }

  [[nodiscard]] std::size_t weights_of(std::size_t output) const {
    return weights_ + output * shape_.features;
  }

  template <class Core>
  void learn(Core& core, double* memory, std::size_t /*row*/, const double* x,
             const double* y) const {
    const PaperUpdate update{shape_.features, shape_.outputs, memory + covariance_,
                             memory + weights_, memory + v_};
    update.predict_and_learn(core, StaticSchedule<Core>{core}, x, y, memory + predictions_);
  }

 private:
  /// Each thread takes one run of the indices.
  template <class Core>
  struct StaticSchedule {
    Core& core;

    void each_row(std::size_t count, const auto& body) const {
      const std::size_t end = count * (core.thread() + 1) / core.threads();
      for (std::size_t i = count * core.thread() / core.threads(); i < end; ++i) body(i);
    }
    void each_output(std::size_t count, const auto& body) const { each_row(count, body); }
    void barrier() const { core.barrier(); }
  };

  Shape shape_;
  std::size_t covariance_;
  std::size_t weights_;
  std::size_t v_;
  std::size_t predictions_;
};

}  // namespace fitlet::noc
