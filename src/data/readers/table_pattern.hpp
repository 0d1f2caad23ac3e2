#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "data/readers/table_sample.hpp"

namespace fitlet::data {

/// Above numbers, a word is a name or a unit. Other texts, such as 1..5, $12 or ---, may be slips.
[[nodiscard]] bool is_word(std::string_view text);
/// A unit or a kind of column, as the lines under the names give them.
[[nodiscard]] bool is_description(std::string_view text);

/// The cells of a record, counted by how they compare with their columns.
struct Likeness {
  /// Numbers among numbers, dates among dates, and texts that recur or that the model knows.
  std::size_t agree = 0;
  /// Words above numbers or dates, and descriptions.
  std::size_t clash = 0;
  std::size_t descriptions = 0;
  /// Other texts above numbers.
  std::size_t slips = 0;
  /// Labels that never recur, and words above codes such as S17.
  std::size_t novel = 0;
  /// It has the only label of its column that never recurs, or a first or last cell that is empty
  /// above labels.
  bool odd_label = false;
  /// Its first cell is a word where the rows have their dates.
  bool word_for_date = false;
};

/// What a table's body holds in each column, and what the options and the model lead one to expect.
class TablePattern {
 public:
  TablePattern(const TableSample& sample, const SourceRequest& request);

  [[nodiscard]] Likeness compare(std::size_t record) const;
  /// How many of the record's cells are names that an option or the model gives.
  [[nodiscard]] std::size_t count_known_names(const SampleRecord& record) const;
  /// Whether a cell of the record is a category or a class of the model.
  [[nodiscard]] bool has_known_value(const SampleRecord& record) const;

  [[nodiscard]] bool has_numbers() const { return has_numbers_; }
  [[nodiscard]] bool is_filled(std::size_t column) const { return columns_[column].filled; }
  /// The number of columns that hold anything, and of those that hold numbers or labels.
  [[nodiscard]] std::size_t filled_columns() const { return filled_columns_; }
  [[nodiscard]] std::size_t typed_columns() const { return typed_columns_; }

 private:
  enum class Holds : std::uint8_t { numbers, dates, labels, codes, free_text };
  struct ColumnPattern {
    Holds holds = Holds::free_text;
    bool filled = false;
    /// The number of texts that occur once.
    std::size_t lone = 0;
    /// Sorted.
    std::vector<std::string_view> texts;
  };

  [[nodiscard]] bool is_like_body(const SampleRecord& record) const;
  [[nodiscard]] bool is_known_value(const SampleCell& cell) const;
  [[nodiscard]] ColumnPattern learn(std::size_t column) const;

  const TableSample& sample_;
  const Schema* schema_;
  bool has_numbers_ = false;
  std::vector<ColumnPattern> columns_;
  std::size_t filled_columns_ = 0;
  std::size_t typed_columns_ = 0;
  /// As name_key() gives them: all known names, and those of the model's features.
  std::set<std::string> names_;
  std::vector<std::string> features_;
};

}  // namespace fitlet::data
