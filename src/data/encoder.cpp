#include "data/encoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "data/limits.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

/// Sparse rows are not made ahead, so they can only be dropped.
void resize(Rows& rows, std::size_t count) {
  rows.y.resize_rows(count);
  const std::size_t values = count * Samples(rows.x).columns();
  while (!rows.gaps.empty() && rows.gaps.back() >= values) rows.gaps.pop_back();
  if (rows.weights.size() > count) rows.weights.resize(count);
  if (rows.groups.size() > count) rows.groups.resize(count);
  if (rows.times.size() > count) rows.times.resize(count);
  if (auto* const dense = std::get_if<Matrix>(&rows.x)) return dense->resize_rows(count);
  auto& sparse = std::get<SparseMatrix>(rows.x);
  sparse.row_starts.resize(std::min(sparse.row_starts.size(), count + 1));
  sparse.indices.resize(static_cast<std::size_t>(sparse.row_starts.back()));
  sparse.values.resize(sparse.indices.size());
}

/// Returns whether all are finite, in a form that the compiler can vectorise: adding 1 to a
/// double's exponent carries into the sign bit only if the exponent is all ones, as in a NaN.
bool copy_numbers(const double* __restrict values, std::size_t count, double* __restrict features) {
  constexpr std::uint64_t unit = std::uint64_t{1} << 52;
  std::uint64_t carries = 0;
  for (std::size_t i = 0; i < count; ++i) {
    features[i] = values[i];
    carries |= (std::bit_cast<std::uint64_t>(values[i]) & 0x7ff * unit) + unit;
  }
  return carries >> 63 == 0;
}

void add_key_part(Cell cell, std::string& key) {
  const auto start = static_cast<std::ptrdiff_t>(key.size());
  if (!cell.text.empty()) {
    key += cell.text;
    if (!std::isnan(cell.number)) std::replace(key.begin() + start, key.end(), ',', '.');
    return;
  }
  // A number without a text comes from a frame or an array, and is a value to GroupKey.
  const bool whole = cell.number == std::floor(cell.number) && std::fabs(cell.number) < 0x1p63;
  key += whole ? fmt::format("{}{}", static_cast<std::int64_t>(cell.number), value_mark)
               : fmt::format("{:.16e}", cell.number);
}

}  // namespace

/// One call of encode().
class Encoder::Pass {
 public:
  Pass(const Encoder& encoder, const Cells& cells, Encoded& result)
      : encoder_(encoder),
        schema_(encoder.schema_),
        heading_(encoder.heading_),
        targets_(encoder.match_.targets),
        weight_(encoder.match_.weight),
        cells_(cells),
        result_(result),
        tally_(result.tally),
        word_places_(cells.words.size(), Vocabulary::absent) {}

  void run(std::size_t first, std::size_t most) {
    Rows& rows = result_.rows;
    const Reading reading = encoder_.reading_;
    const std::size_t capacity = std::min(most, cells_.rows() - first);
    resize(rows, capacity);
    auto fault = std::ranges::lower_bound(cells_.faults, first, {}, &Cells::Fault::position);
    const auto going = [&] { return reading == Reading::live || rows.bad_rows.empty(); };
    const auto reject_faults = [&] {
      for (; fault != cells_.faults.end() && fault->position == row_; ++fault) {
        reject(fault->line, fault->message);
      }
    };
    for (row_ = first; row_ < cells_.rows() && at_ < capacity && going(); ++row_) {
      reject_faults();
      labelled_ = has_target();
      if (!labelled_ && reading != Reading::features) ++tally_.rows_without_target;
      if (!labelled_ && reading == Reading::labelled) continue;
      try {
        encode_row();
        if (result_.novelty) return;
        ++at_;
      } catch (const InvalidInput& error) {
        result_.novelty.reset();
        resize(rows, at_);
        reject(cells_.lines[row_], error.what());
        resize(rows, capacity);
      }
    }
    resize(rows, at_);
    if (row_ == cells_.rows()) reject_faults();
    tally_.rows = at_;
    tally_.cut_off = cells_.cut_off && row_ == cells_.rows();
    result_.end = row_;
  }

  [[nodiscard]] std::size_t rows_done() const { return at_; }

 private:
  void reject(std::uint64_t line, std::string_view message) {
    result_.rows.bad_rows.push_back({at_, fmt::format("{}: {}", heading_.place(line), message)});
  }

  bool has_target() {
    if (targets_.empty() || (cells_.cut_off && row_ + 1 == cells_.rows())) return false;
    // In a list of labels, nothing is the empty list.
    if (heading_.sparse && schema_.task == Task::multilabel) return true;
    for (const std::size_t column : targets_) {
      const Cell cell = cells_.cell(cells_.values_of(row_)[column]);
      if (cell.missing() || (encoder_.labels_.all_numbers() && cell.is_quoted_mark())) return false;
    }
    // A row that counts for nothing brings no new class.
    if (!is_weightless() || schema_.task != Task::classify || schema_.labels.empty()) return true;
    return place_of_class(cells_.values_of(row_)[targets_[0]]) != Vocabulary::absent;
  }

  [[nodiscard]] bool is_weightless() const {
    return weight_ != nowhere && cells_.cell(cells_.values_of(row_)[weight_]).number == 0;
  }

  void encode_row() {
    const double* const values = cells_.values_of(row_);
    if (auto* const dense = std::get_if<Matrix>(&result_.rows.x)) {
      if (weight_ != nowhere) {
        // Outliers are learned from rows without targets.
        const bool counts = labelled_ || schema_.task == Task::outliers;
        result_.rows.weights.push_back(counts ? weight_in(cells_.cell(values[weight_])) : 0.0);
      }
      if (!encoder_.match_.keys.empty()) encode_key(values);
      if (encoder_.match_.time.column != nowhere) encode_time(values);
      encode_numbers(values, dense->row(at_).data());
      encode_categories(values, dense->row(at_).data());
      for (const std::size_t place : encoder_.awaited_) look_for_first_value(values, place);
    } else {
      encode_entries(std::get<SparseMatrix>(result_.rows.x));
    }
    const std::span<double> y = result_.rows.y.row(at_);
    labelled_ ? encode_targets(values, y) : void(std::ranges::fill(y, no_number));
  }

  [[gnu::noinline]] void encode_key(const double* values) {
    std::string& key = result_.rows.groups.emplace_back();
    for (const std::size_t column : encoder_.match_.keys) {
      const Cell cell = cells_.cell(values[column]);
      if (cell.missing() || cell.text.find(between_key_parts) != std::string_view::npos) {
        throw InvalidInput(fmt::format(
            "{} {}, expected the key of a group\n"
            "  hint: give every row a key, and put one such as \"NA\" in quotes",
            heading_.title(column), cell.missing() ? "is missing" : "has a control character"));
      }
      if (!key.empty()) key += between_key_parts;
      const bool single = std::ranges::binary_search(heading_.float32_columns, column);
      add_key_part(single ? Cell{{}, as_written(static_cast<float>(cell.number))} : cell, key);
    }
  }

  [[gnu::noinline]] void encode_time(const double* values) {
    const TimeColumn& time = encoder_.match_.time;
    const bool needed = labelled_ && encoder_.reading_ != Reading::every_row;
    try {
      result_.rows.times.push_back(time.read(cells_.cell(values[time.column]), needed));
    } catch (const InvalidInput& error) {
      throw InvalidInput(
          fmt::format("the time, {}, {}", heading_.title(time.column), error.what()));
    }
    result_.rows.times.back().line = cells_.lines[row_];
  }

  std::size_t place_of(const Vocabulary& vocabulary, double value) {
    const std::uint64_t word = Cells::word_of(value);
    if (word >= word_places_.size()) {
      return std::isnan(value) ? Vocabulary::absent : vocabulary.find({}, value);
    }
    if (word_places_[word] == Vocabulary::absent) [[unlikely]] {
      const Cell cell = cells_.cell(value);
      word_places_[word] = vocabulary.find(cell.text, cell.number);
    }
    return word_places_[word];
  }

  std::size_t place_of_class(double value) {
    const std::size_t place = place_of(encoder_.labels_, value);
    if (place != Vocabulary::absent) [[likely]]
      return place;
    const std::string_view truth = truth_for(cells_.cell(value).number, schema_.labels);
    if (truth.empty()) return Vocabulary::absent;
    const std::size_t known = place_of_label(truth, schema_.labels);
    return known < schema_.labels.size() ? known : Vocabulary::absent;
  }

  void encode_numbers(const double* values, double* features) {
    for (const auto [column, feature, count] : encoder_.runs_) {
      // Shorter runs are quicker one value at a time, and longer ones by vectors.
      constexpr std::size_t long_run = 8;
      if (count >= long_run && copy_numbers(values + column, count, features + feature)) continue;
      for (std::size_t i = 0; i < count; ++i) {
        const double value = values[column + i];
        features[feature + i] =
            std::isnan(value) ? stand_in(cells_.cell(value), column + i, feature + i) : value;
      }
    }
  }

  [[gnu::noinline]] double stand_in(Cell cell, std::size_t column, std::size_t feature) {
    if (!cell.missing() && !cell.is_quoted_mark()) return number_in(cell, column);
    if (std::isnan(encoder_.fills_[feature]) && encoder_.reading_ != Reading::every_row) {
      throw InvalidInput(heading_.title(column) +
                         " is missing, and the model has no value to fill it with");
    }
    ++(encoder_.match_.keys.empty() ? tally_.missing_cells : tally_.gaps_in_groups);
    result_.rows.gaps.push_back(at_ * schema_.features + feature);
    return encoder_.fills_[feature];
  }

  void encode_categories(const double* values, double* features) {
    for (const CategoryColumn& column : encoder_.category_columns_) {
      const std::size_t place = place_of(column.categories, values[column.column]);
      if (place != Vocabulary::absent) {
        features[column.feature + place] = 1.0;
      } else {
        pass_over(cells_.cell(values[column.column]), column);
      }
    }
  }

  [[gnu::noinline]] void pass_over(Cell cell, const CategoryColumn& column) {
    const Vocabulary& known = column.categories;
    if (cell.missing() || (known.all_numbers() && cell.is_quoted_mark())) {
      ++tally_.missing_cells;
    } else if (known.size() < max_categories && may_grow_to(schema_.features + 1)) {
      require_new_category(cell, known, schema_, heading_.title(column.column),
                           heading_.type(column.column) == ColumnType::category);
      result_.novelty = {Novelty::Kind::value, column.place, std::string(cell.text), cell.number};
    } else if (!is_weightless() && tally_.unseen_categories++ == 0) {
      const std::string title = heading_.title(column.column);
      note_dropped(title + " is " + quote(spelling_of(cell.text, cell.number)));
      warn_of_lookalike(title, cell.text, known.spellings(), tally_.warnings);
    }
  }

  void look_for_first_value(const double* values, std::size_t place) {
    const std::size_t column = encoder_.match_.places[place];
    const Cell cell = cells_.cell(values[column]);
    if (cell.missing() || cell.is_quoted_mark() || is_date(cell.text) ||
        !may_grow_to(schema_.features + 1))
      return;
    const bool amount = !std::isnan(cell.number) && heading_.type(column) != ColumnType::category;
    result_.novelty = {Novelty::Kind::value, place, std::string(cell.text), cell.number, amount};
  }

  [[gnu::noinline]] void note_dropped(const std::string& what) {
    if (!tally_.first_dropped.empty()) return;
    tally_.first_dropped = fmt::format("{}: {}, which the model does not know",
                                       heading_.place(cells_.lines[row_]), what);
  }

  [[nodiscard]] bool may_grow_to(std::size_t features) const {
    return labelled_ && !is_weightless() && !schema_.narrowed &&
           features <= encoder_.most_features_;
  }

  void encode_entries(SparseMatrix& x) {
    const SparseMatrix& entries = cells_.entries;
    const std::int32_t first_index = schema_.first_index.value_or(1);
    const std::int32_t* const indices = entries.indices.data();
    std::int64_t first = entries.row_starts[row_];
    std::int64_t last = entries.row_starts[row_ + 1];
    const std::int64_t stored = last - first;
    if (first < last && indices[first] < first_index) {
      if (!schema_.first_index) {
        throw InvalidInput(
            "found index 0, but indices start at 1\n  hint: if they start at 0, use " +
            spelled("zero_based", "true"));
      }
      ++first;
    }
    if (const auto& feature_at = encoder_.feature_at_; !feature_at.empty()) {
      for (; first < last && indices[first] - first_index < std::ssize(feature_at); ++first) {
        const std::int32_t feature = feature_at[indices[first] - first_index];
        if (feature < 0) continue;
        x.indices.push_back(feature);
        x.values.push_back(entries.values[first]);
      }
      return x.row_starts.push_back(std::ssize(x.indices));
    }
    for (; first < last; --last) {
      const auto feature = static_cast<std::size_t>(indices[last - 1] - first_index);
      if (schema_.open_width) x.column_count = std::max(x.column_count, feature + 1);
      if (feature < x.columns()) break;
      if (schema_.columns.empty() && schema_.first_index && !result_.novelty &&
          may_grow_to(feature + 1)) {
        result_.novelty = {Novelty::Kind::index, feature, {}, no_number};
      }
    }
    if (last - first < stored) drop_entries(stored - (last - first), last);

    const std::size_t start = x.indices.size();
    x.indices.insert(x.indices.end(), indices + first, indices + last);
    for (std::int32_t& index : std::span(x.indices).subspan(start)) index -= first_index;
    x.values.insert(x.values.end(), entries.values.begin() + first, entries.values.begin() + last);
    x.row_starts.push_back(std::ssize(x.indices));
  }

  /// The entries that are kept end at `last`; only index 0 can come before them.
  [[gnu::noinline]] void drop_entries(std::int64_t count, std::int64_t last) {
    if (tally_.unseen_entries == 0) {
      const bool at_end = last < cells_.entries.row_starts[row_ + 1];
      note_dropped(fmt::format("found index {}", at_end ? cells_.entries.indices[last] : 0));
    }
    tally_.unseen_entries += static_cast<std::uint64_t>(count);
  }

  void encode_targets(const double* values, std::span<double> y) {
    if (!schema_.labels.empty()) {
      const double value = values[targets_[0]];
      if (schema_.task == Task::classify) {
        const std::size_t place = place_of_class(value);
        y[0] = static_cast<double>(static_cast<std::int64_t>(place));
        return place == Vocabulary::absent ? meet_class(cells_.cell(value)) : void();
      }
      if (heading_.sparse) return encode_label_list(cells_.cell(value), y);
    }
    for (std::size_t output = 0; output < y.size(); ++output) {
      const std::size_t column = targets_[output];
      const double value = values[column];
      y[output] = std::isnan(value) ? number_in(cells_.cell(value), column) : value;
      if (schema_.task == Task::multilabel && y[output] != 0.0 && y[output] != 1.0) {
        throw InvalidInput(
            fmt::format("{} is {}, expected 0 or 1 in each of several targets\n"
                        "  hint: to predict them as numbers, use {}",
                        heading_.title(column), y[output], spelled("task", "regress")));
      }
    }
  }

  void encode_label_list(Cell list, std::span<double> y) {
    for_each_label(list.text, list.number, [&](std::string_view text, double number) {
      const std::size_t place = encoder_.labels_.find(text, number);
      if (place != Vocabulary::absent) {
        y[place] = 1.0;
      } else if (tally_.unseen_categories++ == 0) {
        note_dropped("found the label " + quote(spelling_of(text, number)));
      }
    });
  }

  [[gnu::noinline]] void meet_class(Cell cell) {
    if (const std::string_view truth = truth_for(cell.number, schema_.labels); !truth.empty())
      cell = {truth, no_number};
    require_new_class(cell, encoder_.labels_, schema_, heading_.title(targets_[0]));
    result_.novelty = {Novelty::Kind::label, 0, std::string(cell.text), cell.number};
  }

  [[gnu::noinline]] double weight_in(Cell cell) const {
    if (cell.number >= 0) return cell.number;
    throw InvalidInput(
        fmt::format("the weight, {}, is {}, expected 0 or more\n  hint: give each row that has a "
                    "target a weight",
                    heading_.title(weight_),
                    cell.missing() ? "missing" : quote(spelling_of(cell.text, cell.number))));
  }

  [[nodiscard]] double number_in(Cell cell, std::size_t column) const {
    if (!std::isnan(cell.number)) return cell.number;
    throw InvalidInput(fmt::format("{} {}", heading_.title(column), not_a_number(cell.text)));
  }

  const Encoder& encoder_;
  const Schema& schema_;
  const Heading& heading_;
  const std::span<const std::size_t> targets_;
  const std::size_t weight_;
  const Cells& cells_;
  Encoded& result_;
  DataSummary& tally_;
  /// Where each word has been found in its vocabulary.
  std::vector<std::size_t> word_places_;
  /// The present row, in the cells and in the result.
  std::size_t row_ = 0;
  std::size_t at_ = 0;
  bool labelled_ = false;
};

Encoder::Encoder(Schema schema, Heading heading, ColumnMatch match, Reading reading,
                 std::size_t most_features)
    : schema_(std::move(schema)),
      heading_(std::move(heading)),
      match_(std::move(match)),
      reading_(reading),
      most_features_(most_features),
      labels_(schema_.labels, schema_.letter_case) {
  if (reading == Reading::features) match_.targets.clear();
  if (!heading_.sparse) {
    lay_out_features();
    return;
  }
  if (schema_.targets.empty() && schema_.columns.size() > schema_.features) {
    std::int32_t feature = 0;
    for (const Column& column : schema_.columns) {
      feature_at_.push_back(column.gives_features() ? feature++ : -1);
    }
  }
  if (match_.targets.empty() || schema_.outputs == 1 || !schema_.labels.empty()) return;
  throw InvalidInput(
      fmt::format("{}: the model's {} targets are columns of a table, and this is a LIBSVM file",
                  heading_.source, schema_.outputs));
}

void Encoder::lay_out_features() {
  runs_.clear();
  category_columns_.clear();
  awaited_.clear();
  fills_.clear();
  if (schema_.columns.empty()) {
    for (const std::size_t column : match_.features) add_number(column, no_number);
  }
  for (std::size_t place = 0; place < schema_.columns.size(); ++place) {
    const Column& column = schema_.columns[place];
    const std::size_t source = match_.places[place];
    if (column.role == ColumnRole::number) add_number(source, column.fill);
    if (column.awaited && most_features_ > 0 && source != nowhere) awaited_.push_back(place);
    if (column.role != ColumnRole::category) continue;
    category_columns_.push_back(
        {source, fills_.size(), place, Vocabulary(column.categories, schema_.letter_case)});
    fills_.resize(fills_.size() + column.width());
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
  for (const std::size_t place : awaited_) uses[match_.places[place]] = CellUse::text;
  if (match_.weight != nowhere) uses[match_.weight] = CellUse::number;
  for (const std::size_t column : match_.keys) uses[column] = CellUse::text;
  if (match_.time.column != nowhere) uses[match_.time.column] = CellUse::text;
  for (const std::size_t column : match_.targets) {
    uses[column] = schema_.task == Task::classify ? CellUse::text : CellUse::number;
  }
  return uses;
}

std::vector<NumberColumn> Encoder::number_columns() const {
  std::vector<NumberColumn> columns;
  if (heading_.sparse) return columns;
  columns.reserve(fills_.size() + match_.targets.size());
  for (const auto [column, feature, count] : runs_) {
    for (std::size_t i = 0; i < count; ++i) columns.push_back({column + i, fills_[feature + i]});
  }
  for (const std::size_t column : match_.targets) columns.push_back({column, no_number});
  return columns;
}

void Encoder::clear(Rows& rows) const {
  // The caller may have moved the rows out.
  if (auto* const sparse = std::get_if<SparseMatrix>(&rows.x)) sparse->row_starts.assign(1, 0);
  const Samples x(rows.x);
  if (x.columns() != schema_.features || (x.sparse() != nullptr) != heading_.sparse) {
    rows.x = Matrix(0, schema_.features);
    if (heading_.sparse) rows.x.emplace<SparseMatrix>().column_count = schema_.features;
  }
  if (rows.y.columns() != schema_.outputs) rows.y = Matrix(0, schema_.outputs);
  resize(rows, 0);
  rows.bad_rows.clear();
}

void Encoder::encode(const Cells& cells, std::size_t first, std::size_t most,
                     Encoded& result) const {
  clear(result.rows);
  result.novelty.reset();
  result.tally = {};
  Pass pass(*this, cells, result);
  pass.run(first, most);
  if (!result.novelty) return;
  // Going over the rows before it again leaves no trace of the row that has it.
  Novelty novelty = std::move(*result.novelty);
  encode(cells, first, pass.rows_done(), result);
  result.novelty = std::move(novelty);
}

void Encoder::admit(const Novelty& novelty) {
  if (novelty.kind == Novelty::Kind::index) return take_in(novelty, schema_);
  const bool label = novelty.kind == Novelty::Kind::label;
  warn_of_lookalike(heading_.title(label ? match_.targets[0] : match_.places[novelty.place]),
                    novelty.text,
                    label ? schema_.labels : schema_.columns[novelty.place].categories, warnings_);
  take_in(novelty, schema_);
  if (!label) return lay_out_features();
  labels_.add(novelty.text, novelty.number);
  // The first word among codes changes how all are compared, as it would after a restart.
  if (labels_.ignores_case() != ignores_case(schema_.labels, schema_.letter_case)) {
    labels_ = Vocabulary(schema_.labels, schema_.letter_case);
  }
}

}  // namespace fitlet::data
