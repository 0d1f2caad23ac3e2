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

/// Sparse rows are not made ahead, so they can only be dropped.
void resize(Rows& rows, std::size_t count) {
  rows.y.resize_rows(count);
  if (auto* const dense = std::get_if<Matrix>(&rows.x)) return dense->resize_rows(count);
  auto& sparse = std::get<SparseMatrix>(rows.x);
  sparse.row_starts.resize(std::min(sparse.row_starts.size(), count + 1));
  sparse.indices.resize(static_cast<std::size_t>(sparse.row_starts.back()));
  sparse.values.resize(sparse.indices.size());
}

}  // namespace

Encoder::Encoder(Schema schema, Heading heading, ColumnMatch match, Reading reading)
    : schema_(std::move(schema)),
      heading_(std::move(heading)),
      targets_(std::move(match.targets)),
      reading_(reading),
      labels_(schema_.labels) {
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
  for (const std::size_t column : targets_) {
    uses[column] = schema_.task == Task::classify ? CellUse::text : CellUse::number;
  }
  return uses;
}

void Encoder::clear(Rows& rows) {
  // The caller may have moved the rows out.
  if (auto* const sparse = std::get_if<SparseMatrix>(&rows.x)) sparse->row_starts.assign(1, 0);
  const Samples x(rows.x);
  if (x.columns() != schema_.features || (x.sparse() != nullptr) != heading_.sparse) {
    rows.x = Matrix(0, schema_.features);
    if (heading_.sparse) rows.x.emplace<SparseMatrix>().column_count = schema_.features;
  }
  if (rows.y.columns() != schema_.outputs) rows.y = Matrix(0, schema_.outputs);
  resize(rows, 0);
  filled_.clear();
  rows.bad_rows.clear();
}

bool Encoder::met_unseen() const {
  return tally_.unseen_categories + tally_.unseen_entries > 0 ||
         labels_.size() > schema_.labels.size();
}

std::size_t Encoder::encode(const Cells& cells, std::size_t first, std::size_t most, Rows& rows) {
  word_places_.assign(cells.words.size(), Vocabulary::absent);
  std::size_t at = rows.size();
  const std::size_t room = std::min(most, at + cells.rows() - first);
  resize(rows, room);
  auto fault = std::ranges::lower_bound(cells.faults, first, {}, &Cells::Fault::position);
  std::size_t row = first;
  for (; row < cells.rows() && at < room; ++row) {
    for (; fault != cells.faults.end() && fault->position == row; ++fault) {
      reject(fault->line, fault->message, rows, at);
    }
    if (reading_ == Reading::labelled && !has_target(cells, cells.values_of(row))) {
      ++tally_.rows_without_target;
      continue;
    }
    try {
      encode_row(cells, row, rows, at);
      ++at;
      ++tally_.rows;
    } catch (const InvalidInput& error) {
      resize(rows, at);
      reject(cells.lines[row], error.what(), rows, at);
      resize(rows, room);
    }
  }
  resize(rows, at);
  for (; row == cells.rows() && fault != cells.faults.end(); ++fault) {
    reject(fault->line, fault->message, rows, at);
  }
  return row;
}

void Encoder::reject(std::uint64_t line, std::string_view message, Rows& rows,
                     std::size_t at) const {
  std::string placed = fmt::format("{}: {}", heading_.place(line), message);
  if (reading_ != Reading::live) throw InvalidInput(placed);
  rows.bad_rows.push_back({at, std::move(placed)});
}

inline bool Encoder::has_target(const Cells& cells, const double* values) const {
  // In a list of labels, nothing is the empty list.
  if (heading_.sparse && schema_.task == Task::multilabel) return !targets_.empty();
  for (const std::size_t column : targets_) {
    if (cells.is_missing(values[column])) return false;
  }
  return !targets_.empty();
}

inline void Encoder::encode_row(const Cells& cells, std::size_t row, Rows& rows, std::size_t at) {
  const double* const values = cells.values_of(row);
  if (auto* const dense = std::get_if<Matrix>(&rows.x)) {
    encode_features(cells, values, *dense, at);
  } else {
    encode_entries(cells.entries, row, std::get<SparseMatrix>(rows.x));
  }
  if (reading_ == Reading::labelled || has_target(cells, values))
    return encode_targets(cells, values, rows.y.row(at));
  std::ranges::fill(rows.y.row(at), no_number);
  if (reading_ == Reading::live) ++tally_.rows_without_target;
}

inline std::size_t Encoder::place_of(const Vocabulary& vocabulary, const Cells& cells,
                                     double value) {
  const std::uint64_t word = Cells::word_of(value);
  if (word >= word_places_.size())
    return std::isnan(value) ? Vocabulary::absent : vocabulary.find({}, value);
  if (word_places_[word] == Vocabulary::absent) {
    const Cell cell = cells.cell(value);
    word_places_[word] = vocabulary.find(cell.text, cell.number);
  }
  return word_places_[word];
}

inline void Encoder::encode_features(const Cells& cells, const double* values, Matrix& x,
                                     std::size_t at) {
  double* const features = x.row(at).data();
  for (const auto [column, feature, count] : runs_) {
    for (std::size_t i = 0; i < count; ++i) {
      features[feature + i] = values[column + i];
      if (!std::isnan(values[column + i])) [[likely]]
        continue;
      const Cell cell = cells.cell(values[column + i]);
      features[feature + i] = fill_for(cell, column + i, feature + i);
      if (!cell.missing()) continue;
      ++tally_.missing_cells;
      filled_.push_back(at * x.columns() + feature + i);
    }
  }
  for (const auto& [column, feature, categories] : category_columns_) {
    const std::size_t place = place_of(categories, cells, values[column]);
    if (place != Vocabulary::absent) {
      features[feature + place] = 1.0;
    } else {
      ++(cells.is_missing(values[column]) ? tally_.missing_cells : tally_.unseen_categories);
    }
  }
}

double Encoder::fill_for(Cell cell, std::size_t column, std::size_t feature) const {
  if (!cell.missing()) return number_in(cell, column);
  if (!std::isnan(fills_[feature])) return fills_[feature];
  throw InvalidInput(title(column) + " is missing, and the model has no value to fill it with");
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

inline void Encoder::encode_targets(const Cells& cells, const double* values, std::span<double> y) {
  if (!schema_.labels.empty()) {
    const double value = values[targets_[0]];
    if (schema_.task == Task::classify) {
      const std::size_t place = place_of(labels_, cells, value);
      y[0] = static_cast<double>(
          place != Vocabulary::absent ? place : add_class(cells.cell(value), targets_[0]));
      return;
    }
    if (heading_.sparse) return encode_label_list(cells.cell(value), y);
  }
  for (std::size_t output = 0; output < y.size(); ++output) {
    const std::size_t column = targets_[output];
    y[output] =
        std::isnan(values[column]) ? number_in(cells.cell(values[column]), column) : values[column];
    if (schema_.task == Task::multilabel && y[output] != 0.0 && y[output] != 1.0) {
      throw InvalidInput(
          fmt::format("{} is {}, expected 0 or 1 in each of several targets\n"
                      "  hint: to predict them as numbers, use --task regress",
                      title(column), y[output]));
    }
  }
}

void Encoder::encode_label_list(Cell list, std::span<double> y) {
  for_each_label(list.text, list.number, [&](std::string_view text, double number) {
    const std::size_t place = labels_.find(text, number);
    if (place != Vocabulary::absent) {
      y[place] = 1.0;
    } else {
      ++tally_.unseen_categories;
    }
  });
}

std::size_t Encoder::add_class(Cell cell, std::size_t column) {
  if (labels_.size() >= max_classes) {
    throw InvalidInput(fmt::format("{} has more than {} classes", title(column), max_classes));
  }
  const auto is_text = [](double number) { return std::isnan(number); };
  // Among labels that are all numbers, a text is a slip and no new class.
  const bool numbered = std::ranges::none_of(labels_.numbers(), is_text);
  return labels_.add(cell.text, numbered ? number_in(cell, column) : cell.number);
}

double Encoder::number_in(Cell cell, std::size_t column) const {
  if (!std::isnan(cell.number)) return cell.number;
  throw InvalidInput(fmt::format("{} {}", title(column), not_a_number(cell.text)));
}

std::string Encoder::title(std::size_t column) const {
  return heading_.sparse ? "the label" : column_title(column, heading_.names[column]);
}

}  // namespace fitlet::features
