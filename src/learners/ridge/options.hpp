#pragma once

#include <cstddef>
#include <string_view>

#include "fitlet/ridge.hpp"

namespace fitlet::ridge {

// Each of these throws InvalidInput that names the option in the way.

void require_valid_options(const RidgeOptions& options);

/// Whether old rows fade or leave.
[[nodiscard]] inline bool weighs_by_age(const RidgeOptions& options) {
  return options.forgetting < 1.0 || options.has_window();
}

/// No forgetting, no window and no huber. `action` completes "cannot ... a model".
void require_all_rows_count(const RidgeOptions& options, std::string_view action);

/// No huber, since a wrong label is no outlier.
void require_fit_for_classes(const RidgeOptions& options);

void require_selectable(const RidgeOptions& options, std::size_t features, std::size_t count);

}  // namespace fitlet::ridge
