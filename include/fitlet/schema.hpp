#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fitlet {

enum class Task : std::uint8_t {
  regress,     ///< One or more numbers a row.
  classify,    ///< One class a row.
  multilabel,  ///< 0 or 1 for each of several labels.
  outliers,    ///< +1 for an inlier and -1 for an outlier; training needs no target.
};

enum class ColumnRole : std::uint8_t {
  number,    ///< One feature.
  category,  ///< One 0/1 feature a category. All are 0 for a missing or unseen value.
  target,
  unused,
  group,  ///< The key, or a part of it, that says which model of a GroupedRidge a row is for.
};

/// What to make of categories or classes that differ only in letter case, or as 250.1 and 250.10
/// do.
enum class LetterCase : std::uint8_t {
  by_column,  ///< Words are one value. Codes of one or two characters, such as a and A, are not.
  keep,
  ignore,
};

/// Indexed by the enumerators' values.
inline constexpr std::array<std::string_view, 4> task_names = {"regress", "classify", "multilabel",
                                                               "outliers"};
inline constexpr std::array<std::string_view, 5> role_names = {"number", "category", "target",
                                                               "unused", "group"};
inline constexpr std::array<std::string_view, 3> letter_case_names = {"auto", "keep", "ignore"};

struct Column {
  /// Empty if the table had no header.
  std::string name{};
  ColumnRole role = ColumnRole::number;
  /// What a missing number is read as. NaN makes a missing number an error.
  double fill = 0.0;
  std::vector<std::string> categories{};
  /// It is unused only because it has been empty. A model that goes on learning takes it in at its
  /// first value.
  bool awaited = false;

  [[nodiscard]] bool gives_features() const {
    return role == ColumnRole::number || role == ColumnRole::category;
  }
  /// Whether a prediction needs it.
  [[nodiscard]] bool is_input() const { return gives_features() || role == ColumnRole::group; }
  /// The number of its features.
  [[nodiscard]] std::size_t width() const {
    return role == ColumnRole::number ? 1 : categories.size();
  }
};

/// Those of a text table.
struct Separators {
  char delimiter = ',';
  char thousands = ',';
};

/// How the rows of a data file become a learner's features and targets.
struct Schema {
  Task task = Task::regress;
  /// After encoding.
  std::size_t features = 0;
  /// The values predicted for a row: 1 for a class.
  std::size_t outputs = 1;

  /// Every column of the training table, in its order, which is also the features' order. Empty if
  /// the features are just numbered, as in a LIBSVM file or an array, unless some were selected.
  std::vector<Column> columns{};
  /// The place in `columns` of each output.
  std::vector<std::size_t> targets{};
  /// The place in `columns` of each part of a group's key.
  std::vector<std::size_t> keys{};

  /// Class k, or output k of a multi-label LIBSVM file, as the user wrote it. If there are none, a
  /// learner's classes are the labels themselves.
  std::vector<std::string> labels{};
  LetterCase letter_case = LetterCase::by_column;
  /// Marks of a missing cell beside the usual ones, as in DataOptions.
  std::vector<std::string> missing{};
  /// Categories were selected, so one that is not listed may yet have been in the rows learned.
  bool narrowed = false;
  /// Its only input had decimal commas, so a line such as 1,5 is one number.
  bool lone_decimal_commas = false;
  /// If the training table had a thousands separator, so has a later one with the same delimiter,
  /// or with one column.
  std::optional<Separators> separators{};

  /// The LIBSVM index of the first feature, if the training file had indices.
  std::optional<int> first_index{};
  /// LIBSVM entries past `features` are kept and widen the rows. Model sets it from its learner.
  bool open_width = false;

  [[nodiscard]] bool has_names() const;
  /// The place in `columns` of the first that has this role.
  [[nodiscard]] std::optional<std::size_t> column_with(ColumnRole role) const;
  /// Such as "age" and "city=Oslo"; columns and indices without a name go by their number.
  [[nodiscard]] std::vector<std::string> feature_names() const;
  /// For a message, such as `column 4 ("age")`.
  [[nodiscard]] std::string describe_targets() const;
  [[nodiscard]] std::string describe_keys() const;
  /// A predicted class, as the user wrote it. Empty if the learner has no class yet.
  [[nodiscard]] std::string label_of(double predicted) const;
};

/// Throws InvalidInput if the parts of `schema` do not fit together.
void validate(const Schema& schema);

}  // namespace fitlet
