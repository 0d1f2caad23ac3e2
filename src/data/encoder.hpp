#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/cells.hpp"
#include "data/columns.hpp"
#include "data/marks.hpp"
#include "data/novelty.hpp"
#include "data/vocabulary.hpp"
#include "fitlet/rows.hpp"
#include "fitlet/schema.hpp"

namespace fitlet::data {

/// Some rows of a run of cells.
struct Encoded {
  /// Unless the reading is live, they end at the first bad row.
  Rows rows;
  /// The first row of the cells that is left.
  std::size_t end = 0;
  /// What stopped the encoding, if that was not the number of rows.
  std::optional<Novelty> novelty;
  DataSummary tally;
};

/// Turns the cells of one source into features and targets, by a schema.
class Encoder {
 public:
  /// A new class is a Novelty. So is a new category, a new index or the first value of an awaited
  /// column, in a row with a target, while that leaves at most `most_features`.
  Encoder(Schema schema, Heading heading, ColumnMatch match, Reading reading,
          std::size_t most_features = 0);

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] Reading reading() const { return reading_; }
  /// What the source has to keep of each column.
  [[nodiscard]] std::vector<CellUse> uses() const;
  /// The features that are numbers, and the targets.
  [[nodiscard]] std::vector<NumberColumn> number_columns() const;

  /// Makes `rows` an empty block of the right kind and width, keeping its memory if it is one.
  void clear(Rows& rows) const;

  /// Replaces `result` with up to `most` rows of `cells`, from `first` on. Several threads may call
  /// it at once.
  void encode(const Cells& cells, std::size_t first, std::size_t most, Encoded& result) const;

  void admit(const Novelty& novelty);
  /// Of the admitted values that look like known ones.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  class Pass;

  /// Number columns that are neighbours both in the source and as features.
  struct NumberRun {
    std::size_t column;
    std::size_t feature;
    std::size_t count;
  };
  struct CategoryColumn {
    std::size_t column;
    std::size_t feature;
    /// In Schema::columns.
    std::size_t place;
    Vocabulary categories;
  };

  void lay_out_features();
  void add_number(std::size_t column, double fill);

  Schema schema_;
  Heading heading_;
  ColumnMatch match_;
  Reading reading_;
  std::size_t most_features_;
  std::vector<NumberRun> runs_;
  std::vector<CategoryColumn> category_columns_;
  /// The places in Schema::columns of the awaited columns that may join.
  std::vector<std::size_t> awaited_;
  /// By feature.
  std::vector<double> fills_;
  /// For sparse rows of which only some indices were selected: each one's feature, or -1.
  std::vector<std::int32_t> feature_at_;
  Vocabulary labels_;
  std::vector<std::string> warnings_;
};

}  // namespace fitlet::data
