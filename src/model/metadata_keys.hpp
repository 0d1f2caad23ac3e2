#pragma once

// The keys of Model::metadata that fitlet itself uses.
namespace fitlet::model {

/// The column of the rows' weights.
inline constexpr const char* weight_column_key = "weight_column";

/// The column of a time window's times, and the name of its DateOrder.
inline constexpr const char* time_column_key = "time_column";
inline constexpr const char* date_order_key = "date_order";

/// What a Python estimator has found in its rows beside its learner, such as its classes.
inline constexpr const char* fitted_in_python_key = "python";

}  // namespace fitlet::model
