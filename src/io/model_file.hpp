#pragma once

#include "fitlet/model.hpp"
#include "io/archive.hpp"

namespace fitlet::io {

/// What the model's file holds. It borrows from the model.
[[nodiscard]] Archive to_archive(const Model& model);

}  // namespace fitlet::io
