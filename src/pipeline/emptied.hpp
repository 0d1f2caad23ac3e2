#pragma once

#include <string_view>

#include "fitlet/model.hpp"

namespace fitlet::pipeline {

/// Drops the columns, categories, classes, labels and highest LIBSVM indices that `model` has lost
/// all the rows of, since it was `before`. Throws InvalidInput if it cannot do without them.
void drop_emptied(Model& model, const Model& before);

[[noreturn]] void refuse_unlearning(std::string_view cause);

}  // namespace fitlet::pipeline
