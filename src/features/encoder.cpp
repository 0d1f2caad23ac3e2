#include "features/encoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "features/limits.hpp"
#include "features/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::features {
namespace {

void keep_rows(Rows& rows, std::size_t count) {
  rows.y.resize_rows(count);
  if (auto* const dense = std::get_if<Matrix>(&rows.x)) return dense->resize_rows(count);
  auto& sparse = std::get<SparseMatrix>(rows.x);
  sparse.row_starts.resize(count + 1);
  sparse.indices.resize(static_cast<std::size_t>(sparse.row_starts.back()));
  sparse.values.resize(sparse.indices.size());
}

}  // namespace

Encoder::Encoder(Schema schema, Heading heading, ColumnMatch match, Reading reading)
    : schema_(std::move(schema)),
      heading_(std::move(heading)),
      targets_(std::move(match.targets)),
      reading_(reading),
      labels_(schema_.labels),
      row_(heading_.columns()) {
  if (reading == Reading::features) targets_.clear();
  if (heading_.sparse) {
    if (schema_.targets.empty() && schema_.columns.size() > schema_.features) {
      std::int32_t feature = 0;
      for (const Column& column : schema_.columns)
        feature_at_.push_back(column.gives_features() ? feature++ : -1);
    }
    if (targets_.empty() || schema_.outputs == 1 || !schema_.labels.empty()) return;
    throw InvalidInput(
        fmt::format("{}: the model's {} targets are columns of a table, and this is "
                    "a LIBSVM file",
                    heading_.source, schema_.outputs));
  }
  if (schema_.columns.empty()) {
    for (const std::size_t column : match.features) add_number(column, no_number);
  }
  auto place = match.features.begin();
  for (const Column& column : schema_.columns) {
    if (column.role == ColumnRole::number) add_number(*place++, column.fill);
    if (column.role != ColumnRole::category) continue;
    category_columns_.push_back({*place++, fills_.size(), Vocabulary(column.categories)});
    fills_.resize(fills_.size() + column.categories.size());
  }
}

void Encoder::add_number(std::size_t column, double fill) {
  if (runs_.empty() || runs_.back().column + runs_.back().count != column ||
      runs_.back().feature + runs_.back().count != fills_.size()) {
    runs_.push_back({column, fills_.size(), 0});
  }
  ++runs_.back().count;
  fills_.push_back(fill);
}

std::vector<CellUse> Encoder::uses() const {
  std::vector<CellUse> uses(heading_.columns(), CellUse::skip);
  for (const NumberRun& run : runs_) std::fill_n(&uses[run.column], run.count, CellUse::number);
  for (const CategoryColumn& column : category_columns_) uses[column.column] = CellUse::text;
  for (const std::size_t column : targets_) uses[column] = CellUse::text;
  return uses;
}

void Encoder::clear(Rows& rows) const {
  const Samples x(rows.x);
  if (x.columns() != schema_.features || (x.sparse() != nullptr) != heading_.sparse) {
    rows.x = Matrix(0, schema_.features);
    if (heading_.sparse) rows.x.emplace<SparseMatrix>().column_count = schema_.features;
  }
  if (rows.y.columns() != schema_.outputs) rows.y = Matrix(0, schema_.outputs);
  keep_rows(rows, 0);
  rows.bad_rows.clear();
}

std::size_t Encoder::encode(const Cells& cells, std::size_t first, std::size_t most, Rows& rows) {
  auto fault = std::ranges::lower_bound(cells.faults, first, {}, &Cells::Fault::position);
  std::size_t row = first;
  for (; row < cells.rows.size() && rows.size() < most; ++row) {
    for (; fault != cells.faults.end() && fault->position == row; ++fault) {
      reject(fault->line, fault->message, rows);
    }
    const std::size_t before = rows.size();
    try {
      encode_row(cells, row, rows);
    } catch (const InvalidInput& error) {
      keep_rows(rows, before);
      reject(cells.rows[row].line, error.what(), rows);
    }
  }
  for (; row == cells.rows.size() && fault != cells.faults.end(); ++fault) {
    reject(fault->line, fault->message, rows);
  }
  return row;
}

void Encoder::reject(std::uint64_t line, std::string_view message, Rows& rows) const {
  std::string placed = fmt::format("{}: {}", heading_.place(line), message);
  if (reading_ != Reading::live) throw InvalidInput(placed);
  rows.bad_rows.push_back({rows.size(), std::move(placed)});
}

bool Encoder::has_target() const {
  // In a list of labels, nothing is the empty list.
  if (heading_.sparse && schema_.task == Task::multilabel) return !targets_.empty();
  return !targets_.empty() &&
         std::ranges::none_of(targets_, [&](std::size_t column) { return row_.missing(column); });
}

void Encoder::encode_row(const Cells& cells, std::size_t row, Rows& rows) {
  row_.move_to(cells, row);
  const bool labelled = has_target();
  if (!labelled && reading_ == Reading::labelled) {
    ++tally_.rows_without_target;
    return;
  }
  const std::size_t at = rows.size();
  if (auto* const dense = std::get_if<Matrix>(&rows.x)) {
    dense->resize_rows(at + 1);
    encode_features(dense->row(at).data());
  } else {
    encode_entries(cells.entries, row, std::get<SparseMatrix>(rows.x));
  }
  rows.y.resize_rows(at + 1);
  if (labelled) {
    encode_targets(rows.y.row(at));
  } else {
    std::ranges::fill(rows.y.row(at), no_number);
    if (reading_ == Reading::live) ++tally_.rows_without_target;
  }
  ++tally_.rows;
}

void Encoder::encode_features(double* features) {
  for (const NumberRun& run : runs_) {
    const double* const numbers = row_.numbers() + run.column;
    double* const out = features + run.feature;
    double sum = 0.0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < run.count; ++i) {
      out[i] = numbers[i];
      sum += numbers[i];
    }
    if (!std::isnan(sum)) continue;
    for (std::size_t i = 0; i < run.count; ++i) {
      if (!std::isnan(numbers[i])) continue;
      out[i] = row_.missing(run.column + i) ? fills_[run.feature + i] : number_in(run.column + i);
      if (std::isnan(out[i])) {
        throw InvalidInput(title(run.column + i) +
                           " is missing, and the model has no value to fill it with");
      }
      ++tally_.missing_cells;
    }
  }
  for (const auto& [column, feature, categories] : category_columns_) {
    const std::size_t place = categories.find(row_.text(column), row_.number(column));
    if (place != Vocabulary::absent) {
      features[feature + place] = 1.0;
    } else {
      ++(row_.missing(column) ? tally_.missing_cells : tally_.unseen_categories);
    }
  }
}

void Encoder::encode_entries(const SparseMatrix& entries, std::size_t row, SparseMatrix& x) {
  const std::int32_t first_index = schema_.first_index.value_or(1);
  const std::int32_t* const indices = entries.indices.data();
  std::int64_t first = entries.row_starts[row];
  std::int64_t last = entries.row_starts[row + 1];
  const std::int64_t stored = last - first;
  if (first < last && indices[first] < first_index) {
    if (!schema_.first_index) {
      throw InvalidInput(
          "found index 0, but indices start at 1\n  hint: if they start at 0, use --zero-based");
    }
    ++first;
  }
  if (!feature_at_.empty()) {
    for (; first < last && indices[first] - first_index < std::ssize(feature_at_); ++first) {
      const std::int32_t feature = feature_at_[indices[first] - first_index];
      if (feature < 0) continue;
      x.indices.push_back(feature);
      x.values.push_back(entries.values[first]);
    }
    return x.row_starts.push_back(std::ssize(x.indices));
  }
  if (schema_.open_width && first < last) {
    x.column_count = std::max<std::size_t>(x.column_count, indices[last - 1] - first_index + 1);
  }
  while (first < last && std::cmp_greater_equal(indices[last - 1] - first_index, x.columns()))
    --last;
  tally_.unseen_entries += static_cast<std::uint64_t>(stored - (last - first));

  const std::size_t start = x.indices.size();
  x.indices.insert(x.indices.end(), indices + first, indices + last);
  for (std::int32_t& index : std::span(x.indices).subspan(start)) index -= first_index;
  x.values.insert(x.values.end(), entries.values.begin() + first, entries.values.begin() + last);
  x.row_starts.push_back(static_cast<std::int64_t>(x.indices.size()));
}

void Encoder::encode_targets(std::span<double> y) {
  if (heading_.sparse && schema_.task == Task::multilabel) {
    return for_each_label(row_.text(0), row_.number(0), [&](std::string_view text, double number) {
      const std::size_t place = labels_.find(text, number);
      if (place != Vocabulary::absent) {
        y[place] = 1.0;
      } else {
        ++tally_.unseen_categories;
      }
    });
  }
  for (std::size_t output = 0; output < y.size(); ++output) {
    const std::size_t column = targets_[output];
    y[output] = schema_.task == Task::classify ? class_of(column) : number_in(column);
    if (schema_.task == Task::multilabel && y[output] != 0.0 && y[output] != 1.0) {
      throw InvalidInput(
          fmt::format("{} is {}, expected 0 or 1 in each of several targets\n"
                      "  hint: to predict them as numbers, use --task regress",
                      title(column), y[output]));
    }
  }
}

double Encoder::class_of(std::size_t column) {
  if (schema_.labels.empty()) return number_in(column);
  std::size_t place = labels_.find(row_.text(column), row_.number(column));
  if (place == Vocabulary::absent) {
    if (labels_.size() >= max_classes) {
      throw InvalidInput(fmt::format("{} has more than {} classes", title(column), max_classes));
    }
    const auto is_text = [](double number) { return std::isnan(number); };
    // Among labels that are all numbers, a text is a slip and no new class.
    const bool numbered = std::ranges::none_of(labels_.numbers(), is_text);
    place = labels_.add(row_.text(column), numbered ? number_in(column) : row_.number(column));
  }
  return static_cast<double>(place);
}

double Encoder::number_in(std::size_t column) const {
  if (!std::isnan(row_.number(column))) return row_.number(column);
  throw InvalidInput(fmt::format("{} {}", title(column), not_a_number(row_.text(column))));
}

std::string Encoder::title(std::size_t column) const {
  return heading_.sparse ? "the label" : column_title(column, heading_.names[column]);
}

}  // namespace fitlet::features
