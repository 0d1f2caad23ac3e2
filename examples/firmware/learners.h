/* The learners of main.c. */
#pragma once

#include "fitlet/embedded/c_learners.h"

FITLET_SVM(wear, uint8_t, /*features=*/2, /*capacity=*/12, /*classes=*/2, /*int_bits=*/6,
           /*frac_bits=*/14, /*input_frac_bits=*/7, /*c=*/4, /*gamma_log2=*/1)
FITLET_RIDGE(current, float, /*features=*/2, /*outputs=*/1)
