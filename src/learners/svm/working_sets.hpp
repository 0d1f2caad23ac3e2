#pragma once

#include "learners/svm/smo.hpp"

namespace fitlet::svm {

/// Brings the violation of a problem of any size below `tol`, with kernel values of type T, unless
/// the effort runs out. A large problem is solved a working set at a time.
template <class T>
void descend(Dual& dual, const KernelMatrix& matrix, double tol, Effort& effort,
             Workspace& workspace);

}  // namespace fitlet::svm
