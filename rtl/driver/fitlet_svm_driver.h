/* The driver of the fitlet_svm core, in C99. The simulation runs this very code. */
#ifndef FITLET_SVM_DRIVER_H
#define FITLET_SVM_DRIVER_H

#include <stddef.h>
#include <stdint.h>

/* Byte offsets of the registers. */
enum {
  FITLET_SVM_COMMAND = 0x00,
  FITLET_SVM_STATUS = 0x04,
  FITLET_SVM_ROWS = 0x08,
  FITLET_SVM_FEATURES = 0x0C,
  FITLET_SVM_C = 0x10,          /* with FracBits */
  FITLET_SVM_GAMMA_LOG2 = 0x14, /* from -16 to 15 */
  FITLET_SVM_EPSILON = 0x18,    /* with the fraction bits of F */
  FITLET_SVM_LIMIT = 0x1C,      /* iterations */
  FITLET_SVM_BASE = 0x20,       /* of the rows in external memory, a multiple of 4096 */
  FITLET_SVM_ITERATIONS = 0x24,
  FITLET_SVM_BIAS = 0x28, /* with the fraction bits of F */
  FITLET_SVM_FORMAT = 0x30,
  FITLET_SVM_BUILD = 0x34,
  FITLET_SVM_MAX_ROWS = 0x38,
  FITLET_SVM_MAX_WORDS = 0x3C
};

enum { FITLET_SVM_LOAD = 1, FITLET_SVM_TRAIN = 2, FITLET_SVM_READ = 3 };

/* The bits of STATUS. */
enum {
  FITLET_SVM_BUSY = 1,
  FITLET_SVM_LOADED = 2,
  FITLET_SVM_BAD_CONFIGURATION = 4,
  FITLET_SVM_CONVERGED = 8,
  FITLET_SVM_AT_LIMIT = 16,
  FITLET_SVM_STALLED = 32,
  FITLET_SVM_OVERFLOW = 64,
  FITLET_SVM_BUS_ERROR = 128
};

/* How the platform reaches the core. The stream functions wait until their word has moved. A read
 * must not overtake an earlier write, which AXI alone allows: map the registers as device memory.
 */
typedef struct {
  void* context;
  uint32_t (*read)(void* context, uint32_t offset);
  void (*write)(void* context, uint32_t offset, uint32_t value);
  void (*send)(void* context, uint32_t word);
  uint32_t (*receive)(void* context);
} fitlet_svm_bus;

typedef struct {
  uint32_t rows;
  uint32_t features;
  /* For each row its label, 1 for +1 and 0 for -1, and then its features. */
  const uint32_t* values;
} fitlet_svm_set;

typedef struct {
  uint32_t c;
  int32_t gamma_log2;
  uint32_t epsilon;
  uint32_t limit;
} fitlet_svm_settings;

/* How a core lays out rows in memory. */
typedef struct {
  uint32_t lanes;
  uint32_t input_bits;
  uint32_t beat_bytes;
  int external;
} fitlet_svm_layout;

static inline fitlet_svm_layout fitlet_svm_layout_of(const fitlet_svm_bus* bus) {
  const uint32_t build = bus->read(bus->context, FITLET_SVM_BUILD);
  fitlet_svm_layout layout;
  layout.lanes = build & 1023;
  layout.input_bits = bus->read(bus->context, FITLET_SVM_FORMAT) >> 20 & 63;
  layout.external = (build >> 10 & 1) != 0;
  layout.beat_bytes = 4;
  while (8 * layout.beat_bytes < layout.lanes * layout.input_bits) layout.beat_bytes *= 2;
  return layout;
}

static inline size_t fitlet_svm_row_bytes(const fitlet_svm_layout* layout, uint32_t features) {
  const uint32_t beats = (features + layout->lanes - 1) / layout->lanes;
  return (size_t)(beats < 2 ? 2 : beats) * layout->beat_bytes;
}

/* Writes the rows as an external core reads them, fitlet_svm_row_bytes() each. Returns 1, or 0 if
 * an input is beyond the core's format, which the core could not notice. */
static inline int fitlet_svm_pack(const fitlet_svm_layout* layout, const fitlet_svm_set* set,
                                  uint8_t* memory) {
  const size_t row_bytes = fitlet_svm_row_bytes(layout, set->features);
  const uint32_t* value = set->values;
  for (uint32_t row = 0; row < set->rows; ++row, memory += row_bytes) {
    for (size_t byte = 0; byte < row_bytes; ++byte) memory[byte] = 0;
    ++value;
    for (uint32_t j = 0; j < set->features; ++j, ++value) {
      if (*value >> (layout->input_bits - 1) > 1) return 0;
      size_t at = (size_t)(j / layout->lanes) * layout->beat_bytes * 8 +
                  (size_t)(j % layout->lanes) * layout->input_bits;
      for (uint32_t bit = 0; bit < layout->input_bits; ++bit, ++at) {
        memory[at / 8] |= (uint8_t)((*value >> bit & 1) << at % 8);
      }
    }
  }
  return 1;
}

/* Returns STATUS once the core is idle. A busy core refuses writes, so the calls below begin with
 * this one. */
static inline uint32_t fitlet_svm_wait(const fitlet_svm_bus* bus) {
  for (;;) {
    const uint32_t status = bus->read(bus->context, FITLET_SVM_STATUS);
    if (!(status & FITLET_SVM_BUSY)) return status;
  }
}

/* Returns 1, or 0 if the core refuses the set. An external core takes only the labels, and reads
 * the packed rows at the address `base`. */
static inline int fitlet_svm_load(const fitlet_svm_bus* bus, const fitlet_svm_set* set,
                                  uint32_t base) {
  const fitlet_svm_layout layout = fitlet_svm_layout_of(bus);
  const uint32_t sent = layout.external ? 1 : 1 + set->features;
  const uint64_t words =
      (uint64_t)set->rows * (fitlet_svm_row_bytes(&layout, set->features) / layout.beat_bytes);
  /* A core that refuses the sizes takes nothing from the stream, so send() would never return. */
  const int fits = set->rows > 0 && set->rows <= bus->read(bus->context, FITLET_SVM_MAX_ROWS) &&
                   set->features > 0 &&
                   set->features <= bus->read(bus->context, FITLET_SVM_BUILD) >> 12 &&
                   words <= bus->read(bus->context, FITLET_SVM_MAX_WORDS);
  fitlet_svm_wait(bus);
  bus->write(bus->context, FITLET_SVM_ROWS, set->rows);
  bus->write(bus->context, FITLET_SVM_FEATURES, set->features);
  bus->write(bus->context, FITLET_SVM_BASE, base);
  bus->write(bus->context, FITLET_SVM_COMMAND, FITLET_SVM_LOAD);
  for (uint32_t row = 0; fits && row < set->rows; ++row) {
    const uint32_t* values = set->values + (size_t)row * (1 + set->features);
    for (uint32_t j = 0; j < sent; ++j) bus->send(bus->context, values[j]);
  }
  return (fitlet_svm_wait(bus) & FITLET_SVM_LOADED) != 0;
}

/* Starts training on the loaded set, and returns while it goes on. It may be called again with
 * other settings. Then wait, and look at STATUS. */
static inline void fitlet_svm_train(const fitlet_svm_bus* bus,
                                    const fitlet_svm_settings* settings) {
  fitlet_svm_wait(bus);
  bus->write(bus->context, FITLET_SVM_C, settings->c);
  bus->write(bus->context, FITLET_SVM_GAMMA_LOG2, (uint32_t)settings->gamma_log2);
  bus->write(bus->context, FITLET_SVM_EPSILON, settings->epsilon);
  bus->write(bus->context, FITLET_SVM_LIMIT, settings->limit);
  bus->write(bus->context, FITLET_SVM_COMMAND, FITLET_SVM_TRAIN);
}

/* Reads each row's alpha and F. Returns 0 if the core has not been trained. */
static inline int fitlet_svm_read(const fitlet_svm_bus* bus, uint32_t* alpha, int32_t* f) {
  const uint32_t rows = bus->read(bus->context, FITLET_SVM_ROWS);
  fitlet_svm_wait(bus);
  bus->write(bus->context, FITLET_SVM_COMMAND, FITLET_SVM_READ);
  if (bus->read(bus->context, FITLET_SVM_STATUS) & FITLET_SVM_BAD_CONFIGURATION) return 0;
  for (uint32_t row = 0; row < rows; ++row) {
    alpha[row] = bus->receive(bus->context);
    f[row] = (int32_t)bus->receive(bus->context);
  }
  return 1;
}

#endif
