#pragma once

// The keys of Model::metadata that fitlet itself uses.
namespace fitlet::model {

/// The column of the rows' weights.
inline constexpr const char* weight_column_key = "weight_column";

/// What a Python estimator has found in its rows beside its learner, such as its classes.
inline constexpr const char* fitted_in_python_key = "python";

}  // namespace fitlet::model
