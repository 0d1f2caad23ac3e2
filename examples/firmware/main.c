/* The pump's controller of main.cpp, in C. Here it gets more readings than it can hold, and what it
 * has learned of the current goes through a save, as it would at a power cut. */

#include "board.h"
#include "learners.h"

static int learn_wear(void) {
  if (wear_start(NULL) != FITLET_OK) return 0;
  for (int tick = 0; tick < 40; ++tick) {
    const uint8_t worn = tick % 2;
    const uint8_t reading[] = {60 * worn + tick * 7 % 40, 60 * worn + tick * 11 % 40};
    if (wear_rows() == 12) wear_keep_support_vectors();
    if (wear_rows() == 12) wear_remove(0);
    if (wear_add(reading, worn) != FITLET_OK) return 0;
    if (tick > 0 && wear_train(UINT32_MAX) != FITLET_OK) return 0;
  }
  const uint8_t reading[] = {97, 90};
  int64_t decision = 0;
  uint32_t clamped = 0;
  const int is_worn = wear_predict(reading, &decision, &clamped) == 1;
  board_print(is_worn ? "the bearing is worn\n" : "the bearing is sound\n");
  board_report("decision", (uint64_t)decision);
  return is_worn;
}

static int learn_current(void) {
  uint8_t saved[128];
  if (current_start(0.01F, 1, 0.99F) != FITLET_OK) return 0;
  for (int tick = 0; tick < 300; ++tick) {
    const float x[] = {(float)(tick % 17), (float)(tick % 5)};
    const float y = 1 + 0.3F * x[0] + 0.5F * x[1];
    if (current_learn_one(x, &y, 1) != FITLET_OK) return 0;
  }
  if (current_save(saved, sizeof saved) != FITLET_OK || current_start(1, 1, 1) != FITLET_OK ||
      current_load(saved, sizeof saved) != FITLET_OK) {
    return 0;
  }
  const int followed = current_coef()[0] > 0.299F && current_coef()[0] < 0.301F;
  board_print(followed ? "friction has risen to 0.3\n" : "friction is not known\n");
  return followed;
}

int firmware(void) { return learn_wear() && learn_current() ? 0 : 1; }
