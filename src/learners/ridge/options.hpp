#pragma once

#include <cstddef>
#include <string_view>

#include "fitlet/ridge.hpp"

namespace fitlet::ridge {

// Each of these throws InvalidInput that names the option in the way.

void require_valid_options(const RidgeOptions& options);

/// No forgetting and no window. `action` completes "cannot ... a model".
void require_all_rows_count(const RidgeOptions& options, std::string_view action);

void require_selectable(const RidgeOptions& options, std::size_t features, std::size_t count);

}  // namespace fitlet::ridge
