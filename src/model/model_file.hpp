#pragma once

#include "fitlet/model.hpp"
#include "model/archive.hpp"

namespace fitlet::model {

/// What the model's file holds. It borrows from the model.
[[nodiscard]] Archive to_archive(const Model& model);

}  // namespace fitlet::model
