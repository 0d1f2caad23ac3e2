#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "command.hpp"
#include "fitlet/data.hpp"

namespace fitlet::cli {

/// --weight. The column is read like a feature, and taken out before the learner sees the rows.
class RowWeights {
 public:
  Option declare(Command& command);

  /// From the schema that was found in a training file, returns the model's.
  [[nodiscard]] Schema for_model(const Schema& found);
  /// From a model's schema, returns the one to read with. A missing weight is then an error.
  [[nodiscard]] Schema for_reading(Schema schema);

  /// Removes the weights from rows that were read so, and returns them; none without --weight.
  [[nodiscard]] std::vector<double> take(Rows& rows) const;

 private:
  [[nodiscard]] Column& find(Schema& schema) const;

  std::string column_;
  std::size_t feature_ = 0;
  /// The other features.
  std::vector<std::size_t> kept_;
};

}  // namespace fitlet::cli
