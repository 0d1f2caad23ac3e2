// The only C++ that main.c needs.
#define FITLET_DEFINE_LEARNERS
#include "learners.h"
