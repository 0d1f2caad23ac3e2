// What an Arduino sketch includes: the learners of include/fitlet/embedded.
#pragma once

#include "include/fitlet/embedded/last_layer.hpp"
#include "include/fitlet/embedded/online_ridge.hpp"
#include "include/fitlet/embedded/online_svm.hpp"
