#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "data/cells.hpp"
#include "data/vocabulary.hpp"
#include "fitlet/schema.hpp"

namespace fitlet::data {

/// The distinct values of a column, up to a limit, and how often each occurs.
struct ValueCounts {
  /// One more than this is kept, to show that there are too many.
  std::size_t limit = 0;
  Vocabulary values;
  std::vector<std::uint64_t> counts{};
  std::vector<std::uint64_t> first_lines{};

  void add(std::string_view text, double number, std::uint64_t line, std::uint64_t count) {
    if (overflowed()) return;
    if (const std::size_t place = values.find(text, number); place != Vocabulary::absent) {
      counts[place] += count;
      return;
    }
    values.add(text, number);
    counts.push_back(count);
    first_lines.push_back(line);
  }
  [[nodiscard]] bool overflowed() const { return values.size() > limit; }
};

/// What has been seen of a column, beside its sum.
struct ColumnProfile {
  /// Cells that are neither numbers nor missing, nor quoted marks of missing cells.
  std::uint64_t texts = 0;
  std::string first_text;
  std::uint64_t first_text_line = 0;
  /// The spellings of the texts, and of the numbers too if `listed`.
  ValueCounts distinct;
  bool listed = false;
  bool has_fraction = false;
  /// Its first value, if each row has held one more than the row before.
  std::optional<double> counts_from;
  /// What the user has said of it.
  bool categorical = false;
  bool ignored = false;
  bool kept = false;
  bool chosen = false;
  bool weight = false;
  bool group = false;
  /// It is left out unasked, but its first values are listed in case they are falling dates.
  bool may_show_order = false;
};

/// What the user has said and a Survey has seen of a training source.
struct Findings {
  Heading heading;
  std::optional<Task> task;
  LetterCase letter_case;
  std::vector<std::string> missing;
  std::vector<std::size_t> targets{};
  std::vector<std::size_t> keys{};
  bool target_guessed = false;
  std::set<std::string> numeric_names{};
  /// The rows are the first of a stream, whose others cannot change the schema.
  bool only_top = false;
  /// As DataOptions::grow and DataOptions::in_order; the latter only if no column gives the times.
  bool more_to_come = false;
  bool in_order = false;

  std::uint64_t rows_seen = 0;
  /// Those that have a target and some weight. The others count for nothing below.
  std::uint64_t rows = 0;
  std::uint64_t first_line = 0;
  /// By column: the sum and the count of its numbers, and the rest.
  std::vector<double> sums{};
  std::vector<double> numbers{};
  /// If rows have weights: the weighted sum and the weight of its numbers.
  std::vector<double> weighted_sums{};
  std::vector<double> weights{};
  std::vector<ColumnProfile> profiles{};

  // Only for LIBSVM.
  int first_index = 1;
  std::int64_t last_index = -1;
  bool has_label_lists = false;
  /// Labels are listed in rising order, so a list such as 12,5 may have a decimal comma, unless
  /// another is no number or a value has a decimal point.
  std::string falling_list{};
  bool lists_may_be_numbers = true;

  /// How an option picks a column, for a hint: by its number, marked as one if a name is the same.
  [[nodiscard]] std::string selector(std::size_t column) const {
    const std::string number = std::to_string(column + 1);
    return numeric_names.contains(number) ? "number:" + number : number;
  }
};

}  // namespace fitlet::data
