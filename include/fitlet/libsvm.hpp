#pragma once

#include <filesystem>

#include "fitlet/svm.hpp"

namespace fitlet {

/// Writes the text that LIBSVM's svm-train writes, with column k as index k + 1, and replaces the
/// file in one step. Model::load() reads it back.
///
/// Throws InvalidInput for what the format cannot hold: the laplacian kernel, and labels that are
/// not whole numbers. Throws FileError.
void save_libsvm_model(const SvmModel& model, const std::filesystem::path& path);

}  // namespace fitlet
