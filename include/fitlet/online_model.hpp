#pragma once

// Online ridge through a Model, on the encoded rows of a data file. Everything here throws
// InvalidInput, and leaves the model as it was, if the model's learner is of another kind.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "fitlet/data.hpp"
#include "fitlet/model.hpp"

namespace fitlet {

/// A ridge model of the kind that the schema's task needs, which has learned nothing.
[[nodiscard]] Model blank_ridge(const Schema& schema, const RidgeOptions& options);

/// Throws unless the model can learn more rows.
void require_online(const Model& model);

/// See the OnlineRidge methods of these names.
void fit(Model& model, const Rows& rows);
void partial_fit(Model& model, const Rows& rows);
Matrix prequential(Model& model, const Rows& rows);
void unlearn(Model& model, const Rows& rows);
void predict_one(const Model& model, std::span<const double> x, std::span<double> y);
void learn_one(Model& model, std::span<const double> x, std::span<const double> y,
               double weight = 1.0);

/// Each row has the outputs, then their standard deviations. For regression only.
[[nodiscard]] Matrix predict_with_std(const Model& model, SampleMatrix x);

[[nodiscard]] const RidgeOptions& ridge_options_of(const Model& model);

/// A reader of further rows for `model`, weighted by the column that it remembers unless the
/// options say otherwise.
[[nodiscard]] DataReader weighted_reader(const Model& model, const std::filesystem::path& path,
                                         Reading reading, DataOptions options);
/// The same for rows that the model will learn, which may bring it new features; see grow().
[[nodiscard]] DataReader learning_reader(const Model& model, const std::filesystem::path& path,
                                         Reading reading, DataOptions options);
/// Makes later readers for `model` use options.weight, if that names a column.
void remember_weight(Model& model, const DataOptions& options);

/// Gives the model the schema of a DataReader that has met new classes, categories or indices.
/// The result is as if they had been known from the first row. Random features take no new inputs.
void grow(Model& model, const Schema& schema);

/// Shards may differ in their classes, their categories, their column order and their highest
/// LIBSVM index.
void merge(Model& model, const Model& other);

struct SelectedModel {
  /// It takes the same files as the whole one, and needs only the columns that it uses.
  Model model;
  /// In the order picked; empty if all the features were kept.
  std::vector<std::string> selected;
  /// The mean squared leave-one-out error, or NaN if it was not found.
  double loo_error;
};

/// See OnlineRidge::select.
[[nodiscard]] SelectedModel select(const Model& model, std::size_t count);

}  // namespace fitlet
