#pragma once

// The record of each alternative of Learner.
#include "model/compact_record.hpp"
#include "model/fixed_svm_record.hpp"
#include "model/grouped_record.hpp"
#include "model/linear_record.hpp"
#include "model/ridge_record.hpp"
#include "model/svm_record.hpp"
