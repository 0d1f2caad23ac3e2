#pragma once

#include <filesystem>
#include <string_view>

#include "data/readers/input.hpp"
#include "fitlet/model.hpp"

namespace fitlet::model {

/// Whether a file that starts like this is meant as one of LIBSVM's models.
[[nodiscard]] bool is_libsvm_model(std::string_view head);

/// Reads all of `input`. The support vectors' columns are the file's own indices; the training row
/// of a precomputed kernel is its serial number less 1. Throws InvalidInput for anything but a
/// whole model.
[[nodiscard]] SvmModel read_libsvm_model(data::Input& input);

/// Writes column k as index k + first_index.
void write_libsvm_model(const SvmModel& model, int first_index, const std::filesystem::path& path);

/// What read_libsvm_model() gave, ready for any data file: column 0 is the first feature.
[[nodiscard]] Model model_from_libsvm(SvmModel model);

}  // namespace fitlet::model
