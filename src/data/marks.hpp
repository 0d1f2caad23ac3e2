#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "data/cells.hpp"

namespace fitlet::data {

/// The user's own marks of a missing cell. A text matches in any letter case, and a number however
/// it is spelled, also as a float32.
class MissingMarks {
 public:
  explicit MissingMarks(std::span<const std::string> marks);

  [[nodiscard]] bool match(Cell cell) const;
  [[nodiscard]] const std::vector<double>& numbers() const { return numbers_; }
  [[nodiscard]] const std::vector<double>& rounded_counts() const { return rounded_counts_; }
  /// Makes the cells that match missing.
  void apply(Cells& cells, const Heading& heading) const;

 private:
  std::vector<std::string> texts_;
  std::vector<double> numbers_;
  /// These are marks only in a column of float32.
  std::vector<double> rounded_counts_;
};

/// A column of a source that is read as numbers, with its training mean or else NaN.
struct NumberColumn {
  std::size_t column;
  double mean;
};

/// Looks for a number such as -999 or 9999 that seems to mark missing cells, but is read as a
/// value.
class MarkWatch {
 public:
  /// Takes the first rows, those that come a few at a time, and a sample of the others.
  void observe(const Cells& cells);
  /// About the first of these columns that has one; empty if none does.
  [[nodiscard]] std::string warning(const Heading& heading,
                                    std::span<const NumberColumn> columns) const;

 private:
  /// The two lowest of some numbers.
  struct End {
    double least = HUGE_VAL;
    double next = HUGE_VAL;
    std::uint64_t copies = 0;

    void add(double number);
  };

  [[nodiscard]] bool is_mark(const End& end, const End& opposite, bool low, double mean) const;

  std::uint64_t rows_ = 0;
  std::uint64_t next_row_ = 0;
  /// By column. The high end is the low one of the negated numbers.
  std::vector<End> low_;
  std::vector<End> high_;
};

/// Adds to `marks` those of `more` that it lacks.
void add_marks(std::vector<std::string>& marks, std::span<const std::string> more);

/// The option that makes `text` a mark, for a hint.
[[nodiscard]] std::string missing_option(const std::string& text);

}  // namespace fitlet::data
