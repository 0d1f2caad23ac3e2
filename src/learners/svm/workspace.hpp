#pragma once

#include "kernel/kernel_matrix.hpp"
#include "kernel/scratch.hpp"
#include "learners/svm/monitor.hpp"

namespace fitlet::svm {

using kernel::KernelMatrix;

/// What one problem may use: threads, and memory that passes from problem to problem.
struct Workspace : kernel::MatrixWorkspace {
  Monitor& monitor;
  /// For SMO's kernel rows.
  kernel::Scratch cache{};
};

}  // namespace fitlet::svm
