#pragma once

#include <string_view>

// The keys of Model::metadata that fitlet itself uses.
namespace fitlet::model {

/// The column of the rows' weights.
inline constexpr const char* weight_column_key = "weight_column";

/// The column of a time window's times, and the name of its DateOrder.
inline constexpr const char* time_column_key = "time_column";
inline constexpr const char* date_order_key = "date_order";

/// Whether the positive one of two classes sorts "first" or "last". Its name would outlive its
/// unlearned rows, and its number would not survive a merge.
inline constexpr const char* positive_class_key = "positive_class";

/// Followed by its name: an option of an SVM's training that the learner itself does not keep.
inline constexpr std::string_view option_prefix = "option.";

/// What a Python estimator has found in its rows beside its learner, such as its classes.
inline constexpr const char* fitted_in_python_key = "python";

}  // namespace fitlet::model
