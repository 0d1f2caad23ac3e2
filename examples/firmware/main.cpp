// A pump's controller learns two things where it runs: which vibrations mean wear, from a few
// labelled readings, and how its current follows speed and pressure, as that drifts.

#include "board.h"
#include "fitlet/embedded/fixed_svm.hpp"
#include "fitlet/embedded/online_ridge.hpp"

namespace {

namespace embedded = fitlet::embedded;
using embedded::Status;

// Two bands of vibration a reading, from 0 to 128, which stands for 1.
constexpr size_t bands = 2;
constexpr size_t rows = 10;
const uint8_t readings[rows * bands] = {20, 15, 31,  22, 18, 40,  45,  30, 38, 12,
                                        90, 70, 101, 95, 70, 110, 118, 60, 84, 88};
const uint8_t worn[rows] = {0, 0, 0, 0, 0, 1, 1, 1, 1, 1};

constexpr auto settings = embedded::FixedSvmSettings::from(
    embedded::FixedFormat::of(6, 14, /*input_frac_bits=*/7), /*c=*/4, /*gamma_log2=*/1);
static_assert(settings.check() == Status::ok, "the format holds C");

int32_t memory[embedded::fixed_svm_words(rows)];
embedded::OnlineRidge<float, 2> current;

bool learn_wear() {
  embedded::FixedSvm<uint8_t> svm;
  Status status = svm.start(settings, readings, bands, worn, /*classes=*/2, memory);
  // A few iterations at a time leave room for the rest of the main loop.
  while (status == Status::running) status = svm.train(4);
  if (status != Status::ok || svm.overflowed()) return false;

  const int16_t reading[bands] = {97, 140};
  int64_t decision = 0;
  uint32_t clamped = 0;
  const bool is_worn = svm.predict(reading, &decision, clamped) == 1;
  board_print(is_worn ? "the bearing is worn\n" : "the bearing is sound\n");
  board_report("clamped", clamped);
  board_report("decision", static_cast<uint64_t>(decision));
  return is_worn;
}

bool learn_current() {
  const auto options = embedded::RidgeSettings<float>::of(/*alpha=*/0.01F, /*fit_intercept=*/true,
                                                          /*forgetting=*/0.99F);
  if (current.start(options) != Status::ok) return false;
  for (int tick = 0; tick < 1000; ++tick) {
    const float x[] = {static_cast<float>(tick % 17), static_cast<float>(tick % 5)};
    const float friction = tick < 300 ? 0.2F : 0.3F;
    const float y[] = {1 + friction * x[0] + 0.5F * x[1]};
    if (current.learn_one(x, y) != Status::ok) return false;
  }
  const bool followed = current.coef()[0] > 0.299F && current.coef()[0] < 0.301F;
  board_print(followed ? "friction has risen to 0.3\n" : "friction is not known\n");
  return followed;
}

}  // namespace

int firmware() { return learn_wear() && learn_current() ? 0 : 1; }
