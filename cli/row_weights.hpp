#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "command.hpp"
#include "fitlet/data.hpp"
#include "fitlet/model.hpp"

namespace fitlet::cli {

/// --weight. The column is read like a feature, and taken out before the learner sees the rows.
class RowWeights {
 public:
  Option declare(Command& command);
  /// For DataOptions::weight.
  [[nodiscard]] const std::string& column() const { return column_; }

  /// From the schema that was found in a training file, returns the model's.
  [[nodiscard]] Schema for_model(const Schema& found);
  /// Makes later runs on this model use the same column.
  void remember_in(Model& model) const;

  /// A reader of further rows for `model`.
  [[nodiscard]] DataReader open(const Model& model, const std::filesystem::path& path,
                                Reading reading, DataOptions options);
  /// A reader of rows that `model` will learn, which may bring it new features.
  [[nodiscard]] DataReader open_for_learning(const Model& model, const std::filesystem::path& path,
                                             Reading reading, DataOptions options);
  /// Gives the model the classes and features that the latest block of that reader has.
  void follow(const DataReader& reader, Model& model);

  /// Removes the weights from rows that were read so, and returns them; none without --weight.
  [[nodiscard]] std::vector<double> take(Rows& rows) const;

 private:
  [[nodiscard]] Schema for_reading(const Model& model);
  [[nodiscard]] Column& find(Schema& schema) const;

  std::string column_;
  bool unweighted_ = false;
  std::size_t feature_ = 0;
  /// The other features.
  std::vector<std::size_t> kept_;
};

}  // namespace fitlet::cli
