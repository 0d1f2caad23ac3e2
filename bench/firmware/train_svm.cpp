// Trains the fixed-point SVM on the samples that cortex_m.py links in, and prints every bit of it.

#include <cstdint>

#include "../../examples/firmware/board.h"
#include "fitlet/embedded/fixed_svm.hpp"

#ifndef ROWS
#define ROWS 2
#define FEATURES 1
#define CLASSES 2
#define INPUT std::int32_t
#define SETTINGS {}, 1, 0
#endif

extern "C" const INPUT inputs[ROWS * FEATURES];
extern "C" const std::uint8_t labels[ROWS];

namespace {

namespace embedded = fitlet::embedded;
using embedded::Status;

constexpr auto settings = embedded::FixedSvmSettings::from(SETTINGS);
std::int32_t memory[embedded::fixed_svm_words(ROWS, CLASSES)];

}  // namespace

int firmware() {
  embedded::FixedSvm<INPUT> svm;
  const std::uint64_t start = board_ticks();
  Status status = svm.start(settings, inputs, FEATURES, labels, CLASSES, memory);
  while (status == Status::running) status = svm.train(50);
  board_report("training_ticks", board_ticks() - start);
  if (status != Status::ok || svm.overflowed()) return 1;

  board_report("iterations", svm.iterations());
  for (const std::int32_t bias : svm.biases()) board_report("bias", bias);
  for (std::size_t row = 0; row < ROWS; ++row) {
    for (std::uint32_t other = 0; other < CLASSES; ++other) {
      if (other != labels[row]) board_report("coefficient", svm.coefficient(row, other));
    }
    std::int64_t decisions[embedded::class_pairs(CLASSES)];
    std::uint32_t clamped = 0;
    const std::uint64_t before = board_ticks();
    const std::uint32_t predicted = svm.predict(inputs + row * FEATURES, decisions, clamped);
    board_report("prediction_ticks", board_ticks() - before);
    board_report("predicted", predicted);
    for (const std::int64_t decision : decisions) board_report("decision", decision);
  }
  board_report("stack", board_stack_used());
  return 0;
}
