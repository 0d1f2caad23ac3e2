#pragma once

// Online ridge through a Model, on the encoded rows of a data file. Everything here throws
// InvalidInput, and leaves the model as it was, if the model does not learn online.

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "fitlet/data.hpp"
#include "fitlet/model.hpp"

namespace fitlet {

/// A ridge model of the kind that the schema's task needs, which has learned nothing. With a column
/// of keys it is a GroupedRidge, which cannot unlearn or select.
[[nodiscard]] Model blank_ridge(const Schema& schema, const RidgeOptions& options,
                                const RidgeClassOptions& class_options = {},
                                bool adaptive_std = false);

/// The model of a regression that has learned just these rows.
[[nodiscard]] Model fitted_ridge(const Schema& schema, OnlineRidge regression, const Rows& rows);

/// Throws unless the model can learn more rows.
void require_online(const Model& model);

/// See the OnlineRidge methods of these names. Call refill() after the last rows.
void fit(Model& model, const Rows& rows);
void partial_fit(Model& model, const Rows& rows);
Matrix prequential(Model& model, const Rows& rows);
void predict_one(const Model& model, std::span<const double> x, std::span<double> y);
/// These take one of the rows, which must be dense.
void predict_one(const Model& model, const Rows& rows, std::size_t row, std::span<double> y);
void learn_one(Model& model, const Rows& rows, std::size_t row);

/// Makes each column's fill the weighted mean of the rows learned, also in the gaps among those
/// rows. The model is then that of one fit on them all. Rows that were read before are out of date.
///
/// Gaps keep their fill with forgetting, a window, huber, class weights or random features, and in
/// a model without its Ledger. They also do if they are pinned, or too few digits would be left;
/// the result is then a warning that says so, and otherwise empty.
std::string refill(Model& model);

/// Leaves the model of the other rows, with nothing that gives these away: it refills the gaps, and
/// drops the categories, classes and highest LIBSVM indices that have no row left. Rows that were
/// read before are then out of date, so give all the rows in one call.
///
/// A model cannot prove that it has learned a row. One that it has not is refused only if it makes
/// the sums impossible, or in a file, if it has a value that the model does not know.
void unlearn(Model& model, const Rows& rows);
DataSummary unlearn(Model& model, const DataInput& input, const DataOptions& options = {});

/// Each row has the outputs, then their standard deviations. For regression only.
[[nodiscard]] Matrix predict_with_std(const Model& model, SampleMatrix x);

[[nodiscard]] const RidgeOptions& ridge_options_of(const Model& model);

/// A reader of further rows for `model`, weighted by the column that it remembers unless the
/// options say otherwise.
[[nodiscard]] DataReader weighted_reader(const Model& model, const DataInput& input,
                                         Reading reading, DataOptions options);
/// The same for rows that the model will learn, which may bring it new features; see grow().
[[nodiscard]] DataReader learning_reader(const Model& model, const DataInput& input,
                                         Reading reading, DataOptions options);
/// Makes later readers for `model` use the columns of weights and of times that the options name,
/// and their order of dates. Only a model with a time window keeps the last two.
void remember_columns(Model& model, const DataOptions& options);

/// Gives the model the schema of a DataReader that has met new classes, categories or indices.
/// The result is as if they had been known from the first row. Random features take no new inputs.
void grow(Model& model, const Schema& schema);

/// Makes a classifier's classes known ahead of their rows. Those that it knows are passed over.
void add_classes(Model& model, std::span<const std::string> labels);

/// Shards may differ in their classes, their categories, their column order and their highest
/// LIBSVM index. One that is already merged in is refused; see Lineage. Returns false if there may
/// be gaps that could not be refilled, and so keep the fill of their own shard.
/// `same_start` is that of OnlineRidge::merge().
bool merge(Model& model, const Model& other, bool same_start = false);

struct MergedModel {
  Model model;
  /// Empty unless gaps could not be refilled.
  std::string warning{};
};

/// Merges two model files or more, with one in memory at a time beside the result.
[[nodiscard]] MergedModel merge_files(std::span<const std::filesystem::path> paths,
                                      bool same_start = false);

struct SelectedModel {
  /// It takes the same files as the whole one, and needs only the columns that it uses.
  Model model;
  /// In the order picked.
  std::vector<std::string> selected;
};

/// See OnlineRidge::select.
[[nodiscard]] SelectedModel select(const Model& model, std::size_t count);

}  // namespace fitlet
