#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "features/cells.hpp"
#include "features/columns.hpp"
#include "features/vocabulary.hpp"
#include "fitlet/data.hpp"
#include "fitlet/schema.hpp"

namespace fitlet::features {

/// Turns the cells of one source into features and targets, by a schema.
class Encoder {
 public:
  Encoder(Schema schema, Heading heading, ColumnMatch match, Reading reading);

  /// What the source has to keep of each column.
  [[nodiscard]] std::vector<CellUse> uses() const;

  /// Makes `rows` an empty block of the right kind and width, keeping its memory if it is one.
  void clear(Rows& rows);

  /// Appends rows of `cells`, from `first` on, until `rows` has `most`. Returns the first that is
  /// left. A bad row throws InvalidInput, or for Reading::live is listed in `rows`.
  std::size_t encode(const Cells& cells, std::size_t first, std::size_t most, Rows& rows);

  /// The counts of what has been encoded.
  [[nodiscard]] const DataSummary& tally() const { return tally_; }
  /// Whether any value so far lay outside the schema: a category, a class or an index.
  [[nodiscard]] bool met_unseen() const;
  /// The places, row-major, of the numbers that have been filled in since clear().
  [[nodiscard]] const std::vector<std::size_t>& filled() const { return filled_; }
  [[nodiscard]] const std::vector<std::string>& labels() const { return labels_.spellings(); }

 private:
  /// Number columns that are neighbours both in the source and as features.
  struct NumberRun {
    std::size_t column;
    std::size_t feature;
    std::size_t count;
  };
  struct CategoryColumn {
    std::size_t column;
    std::size_t feature;
    Vocabulary categories;
  };

  void add_number(std::size_t column, double fill);
  [[nodiscard]] bool has_target(const Cells& cells, const double* values) const;
  void encode_row(const Cells& cells, std::size_t row, Rows& rows, std::size_t at);
  void encode_features(const Cells& cells, const double* values, Matrix& x, std::size_t at);
  void encode_entries(const SparseMatrix& entries, std::size_t row, SparseMatrix& x);
  void encode_targets(const Cells& cells, const double* values, std::span<double> y);
  void encode_label_list(Cell list, std::span<double> y);
  [[nodiscard]] std::size_t place_of(const Vocabulary& vocabulary, const Cells& cells,
                                     double value);
  [[nodiscard]] double fill_for(Cell cell, std::size_t column, std::size_t feature) const;
  [[nodiscard]] std::size_t add_class(Cell cell, std::size_t column);
  [[nodiscard]] double number_in(Cell cell, std::size_t column) const;
  [[nodiscard]] std::string title(std::size_t column) const;
  void reject(std::uint64_t line, std::string_view message, Rows& rows, std::size_t at) const;

  Schema schema_;
  Heading heading_;
  std::vector<std::size_t> targets_;
  Reading reading_;
  std::vector<NumberRun> runs_;
  std::vector<CategoryColumn> category_columns_;
  /// By feature.
  std::vector<double> fills_;
  /// For sparse rows of which only some indices were selected: each one's feature, or -1.
  std::vector<std::int32_t> feature_at_;
  Vocabulary labels_;
  /// Where each word of the present cells has been found in its vocabulary.
  std::vector<std::size_t> word_places_;
  std::vector<std::size_t> filled_;
  DataSummary tally_;
};

}  // namespace fitlet::features
