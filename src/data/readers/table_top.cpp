#include "data/readers/table_top.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <span>
#include <utility>

#include "data/columns.hpp"
#include "data/readers/table_pattern.hpp"

namespace fitlet::data {
namespace {

using Kind = SampleCell::Kind;

/// Whether a line's numbers are unlike those under it: whole above fractions, or mostly further
/// from their columns' ranges than those are wide.
bool stands_apart(const SampleRecord& line, std::span<const SampleRecord> rows) {
  std::size_t far = 0;
  std::size_t fractions = 0;
  std::size_t numbers = 0;
  for (std::size_t column = 0; column < line.cells.size(); ++column) {
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    for (const SampleRecord& row : rows) {
      if (column >= row.cells.size() || row.cells[column].kind != Kind::number) continue;
      least = std::min(least, row.cells[column].number);
      most = std::max(most, row.cells[column].number);
      fractions += row.cells[column].has_mark() ? 1 : 0;
      ++numbers;
    }
    const double value = line.cells[column].number;
    far += least < most && (value > 2 * most - least || value < 2 * least - most) ? 1 : 0;
  }
  const bool whole =
      line.count(Kind::number) > 1 && std::ranges::none_of(line.cells, &SampleCell::has_mark);
  // The range of fewer than five rows says little of the next.
  return (whole && 2 * fractions > numbers) ||
         (rows.size() >= 5 && 2 * far > line.count(Kind::number));
}

/// Walks up from the body: over the rows, and then over the lines that could be its names.
class TopFinder {
 public:
  TopFinder(const TableSample& sample, const SourceRequest& request)
      : records_(sample.records),
        body_(sample.body),
        delimiter_(sample.syntax.delimiter),
        request_(request),
        pattern_(sample, request) {}

  [[nodiscard]] TableTop find() const {
    if (!pattern_.has_numbers() && pattern_.typed_columns() < 2) return without_pattern();
    const std::size_t plain = first_plain_row();
    std::size_t first = plain;
    while (first > 0 && may_be_row(first - 1)) --first;
    std::optional<std::size_t> names = best_names_above(first);
    // Names that are numbers pass for a row. Under a full line of names they need every sign.
    const bool has_rival = names && cost_as_names(*names) < 1;
    for (std::size_t index = first; index <= plain; ++index) {
      if (has_numbers_as_names(index, has_rival)) names = index;
    }
    if (!names && request_.options.header == true) names = first;
    // A setting that is padded to the table's width passes for a row without a target.
    while (!names && first < plain && records_[first].cells.size() < body_.width &&
           is_setting(first) && pattern_.compare(first).novel > 0)
      ++first;
    if (!names) return {{}, first, rises_beside_odd_label(first)};
    for (first = *names + 1; first < records_.size() && describes_columns(first);) ++first;
    return {names, first};
  }

 private:
  /// A row with nothing doubtful in it, though its width may be wrong.
  [[nodiscard]] bool is_plain_row(std::size_t index) const {
    const SampleRecord& record = records_[index];
    const Likeness like = pattern_.compare(index);
    return !record.comment && like.clash + like.slips + like.novel == 0 &&
           2 * like.agree > (body_.takes(record) ? pattern_.typed_columns() : record.all_cells);
  }

  [[nodiscard]] bool may_be_row(std::size_t index) const {
    const SampleRecord& record = records_[index];
    if (record.comment || !body_.takes(record)) return is_plain_row(index);
    const Likeness like = pattern_.compare(index);
    if (like.word_for_date) return false;
    if (like.agree > 0)
      return like.agree > like.clash && (pattern_.has_numbers() || like.agree >= like.novel);
    // A title starts in the first cell, and has no marks of missing cells.
    return pattern_.has_numbers() && like.clash + like.slips == 0 &&
           (record.cells[0].kind == Kind::empty || record.count(Kind::missing) > 0);
  }

  [[nodiscard]] bool describes_columns(std::size_t index) const {
    const SampleRecord& record = records_[index];
    const Likeness like = pattern_.compare(index);
    if (like.word_for_date) return true;
    if (like.agree > 0) return like.descriptions > 0 && like.clash > like.agree;
    const bool subtitle = !body_.takes(record) && record.count(Kind::text) == record.cells.size();
    return like.clash > 0 || like.slips > 1 || record.comment || subtitle;
  }

  /// A key and its value, such as "Points,12", "Date,2024-01-05" or "Interval,10,s".
  [[nodiscard]] bool is_setting(std::size_t index) const {
    const SampleRecord& record = records_[index];
    const std::vector<SampleCell>& cells = record.cells;
    if (record.comment || record.filled() < 2) return false;
    const Likeness like = pattern_.compare(index);
    if (like.agree > 0 && like.clash > 0 && !describes_columns(index) &&
        (record.filled() == 2 || !body_.takes(record)))
      return true;
    const bool has_key = is_word(cells[0].text) && !is_description(cells[0].text);
    const bool has_value = cells[1].kind == Kind::number || is_date(cells[1].text);
    return has_key && has_value &&
           (cells.size() == 2 || (cells.size() == 3 && is_description(cells[2].text)));
  }

  /// The body is only the longest run. Rows above a bad line belong to the table too, so that the
  /// line is reported and they do not vanish as a preamble. One line of numbers above the names is
  /// the preamble's.
  [[nodiscard]] std::size_t first_plain_row() const {
    std::size_t first = body_.first;
    while (first < body_.first + body_.size && !is_plain_row(first)) ++first;
    if (first == body_.first + body_.size) first = body_.first;
    // So many lines of numbers of another width are a table of their own, as are two under a
    // comment. With fewer, settings that stand one to a line would be; with more, a small first
    // matrix would be skipped.
    constexpr std::size_t least_other_table = 5;
    std::size_t run = 0;
    bool names_between = false;
    for (std::size_t index = first; index-- > 0;) {
      if (records_[index].comment) continue;
      run = is_plain_row(index) ? run + 1 : 0;
      names_between = names_between || (records_[index].filled() > 1 && !may_be_row(index));
      const bool under_comment = index > 0 && records_[index - 1].comment && run > 1;
      if (under_comment || run >= (!body_.takes(records_[index]) ? least_other_table
                                   : names_between               ? 2
                                                                 : 1)) {
        first = index;
        names_between = false;
      }
    }
    return first;
  }

  /// To a model, an odd label is just a new category.
  [[nodiscard]] bool rises_beside_odd_label(std::size_t index) const {
    double last = -HUGE_VAL;
    for (const SampleCell& cell : records_[index].cells) {
      if (cell.kind == Kind::number && !(std::exchange(last, cell.number) < cell.number))
        return false;
    }
    const Likeness like = pattern_.compare(index);
    const std::size_t numbers = records_[index].count(Kind::number);
    return like.odd_label && like.agree <= numbers && numbers > 1 && request_.schema == nullptr;
  }

  /// There are three signs, any one of which may be chance: a cell that is unlike its column, the
  /// order of the numbers, and their standing apart from the rows. Two will do unless `strict`.
  [[nodiscard]] bool has_numbers_as_names(std::size_t index, bool strict = false) const {
    const SampleRecord& record = records_[index];
    const Likeness like = pattern_.compare(index);
    std::vector<double> numbers;
    for (const SampleCell& cell : record.cells) {
      if (cell.kind == Kind::number) numbers.push_back(cell.number);
    }
    if (numbers.empty() || like.agree > numbers.size()) return false;
    if (pattern_.count_known_names(record) > 0) return true;
    const bool corner = record.cells[0].kind == Kind::empty;
    const bool any_corner = corner || (like.odd_label && record.cells.size() < body_.width);
    if (like.slips + record.count(Kind::missing) > 0 ||
        record.filled() + (any_corner ? 1 : 0) < body_.width)
      return false;

    // Wavelengths and years come in order, mostly in equal steps, and pandas counts from 0. The
    // fewer the numbers, the likelier a row is to be in order by chance.
    const auto holds = [&](auto test) {
      return std::ranges::adjacent_find(numbers, std::not_fn(test)) == numbers.end();
    };
    const double step = numbers.size() > 1 ? numbers[1] - numbers[0] : 0;
    const bool in_order = holds(std::less()) || holds(std::greater());
    const bool even =
        in_order && holds([&](double a, double b) { return std::fabs((b - a) / step - 1) < 1e-6; });
    const bool from_zero = even && record.cells[corner ? 1 : 0].text == "0" && step == 1;
    const bool ordered = from_zero || (in_order && numbers.size() >= 6) ||
                         (even && numbers.size() >= 3 && record.cells.size() >= 4);
    const bool shown = any_corner || like.clash + like.novel > 0;
    if (!shown && !ordered) return false;

    // Some cells need little more: the corner above row names, a word above dates, and a word or an
    // odd label beside numbers that are in order or could be codes. No row stands above units.
    const auto rows = std::span(records_).subspan(index + 1);
    const bool word_at_edge =
        record.cells[0].kind == Kind::text || record.cells.back().kind == Kind::text;
    const bool rising_beside_label =
        (corner || numbers.size() >= 4) && rises_beside_odd_label(index);
    const bool codes = std::ranges::none_of(record.cells, &SampleCell::has_mark) &&
                       (like.descriptions == 0 || is_target_name(record.cells.back().text));
    const bool above_units = !rows.empty() && describes_columns(index + 1) &&
                             pattern_.compare(index + 1).descriptions > 0;
    const bool decisive = rising_beside_label || (corner && starts_with_row_names(rows)) ||
                          like.word_for_date || above_units ||
                          (like.clash > 0 && word_at_edge && (in_order || codes)) ||
                          (from_zero && numbers.size() >= 6);
    if (strict) return shown && ordered && stands_apart(record, rows);
    std::ranges::sort(numbers);
    return holds(std::less()) && (decisive || (shown && ordered) || stands_apart(record, rows));
  }

  /// About how many cells of a line are unlike names. The fractions only break ties: in favour of a
  /// line that fits, of words over numbers and phrases, and of a usual name for the target.
  [[nodiscard]] double cost_as_names(std::size_t index) const {
    const SampleRecord& record = records_[index];
    const bool numbers_are_names = has_numbers_as_names(index);
    double cost = (record.comment ? 0.5 : 0.0) + (record.cells.size() != body_.width ? 0.3 : 0.0);
    std::set<std::string_view> seen;
    std::size_t phrases = 0;
    for (std::size_t column = 0; column < body_.width; ++column) {
      const std::string_view text = column < record.cells.size() ? record.cells[column].text : "";
      if (text.empty()) {
        cost += !pattern_.is_filled(column) ? 0.0 : column == 0 ? 0.7 : 1.0;
      } else if (!seen.insert(text).second || is_description(text) || text.ends_with(':') ||
                 !(is_word(text) || numbers_are_names)) {
        cost += 1;
      } else if (text.find(' ') != text.npos && !text.ends_with(')') && !text.ends_with(']')) {
        ++phrases;
      } else if (is_target_name(text)) {
        cost -= 0.3;
      }
    }
    if (numbers_are_names) cost += 0.2;
    // Names such as "Wind speed" are common, but a line of little else explains the names above it.
    if (3 * phrases > 2 * body_.width) cost += 0.2 * static_cast<double>(phrases);
    return cost - static_cast<double>(body_.width * pattern_.count_known_names(record));
  }

  [[nodiscard]] bool may_be_names(std::size_t index) const {
    const SampleRecord& record = records_[index];
    const Likeness like = pattern_.compare(index);
    const bool lacks_row_names = record.all_cells + 1 == body_.width &&
                                 starts_with_row_names(std::span(records_).subspan(index + 1));
    // Between spaces, a name of two words would shift the names after it.
    const bool too_wide =
        record.cells.size() > body_.width && (delimiter_ == ' ' || record.comment);
    if (too_wide || (record.all_cells < body_.width && !lacks_row_names)) return false;
    if (record.comment && 2 * cost_as_names(index) > static_cast<double>(body_.width)) return false;
    const std::size_t texts =
        record.count(Kind::text) + (record.cells[0].kind == Kind::empty ? 1 : 0);
    return has_numbers_as_names(index) ||
           (2 * texts > pattern_.filled_columns() &&
            like.clash + like.slips + (pattern_.has_numbers() ? 0 : like.novel) > 0);
  }

  [[nodiscard]] std::optional<std::size_t> best_names_above(std::size_t first) const {
    const auto touches_next = [&](std::size_t index) {
      return records_[index].end_line == records_[index + 1].first_line;
    };
    const auto is_full = [](const SampleRecord& record) {
      return !record.comment && record.filled() > 1;
    };
    const auto full_lines = std::ranges::count_if(std::span(records_).first(first), is_full);
    std::optional<std::size_t> best;
    double best_cost = HUGE_VAL;
    for (std::size_t up = 1; up <= std::min(first, most_lines_from_names); ++up) {
      const std::size_t index = first - up;
      const SampleRecord& record = records_[index];
      // A setting ends the search. Under just one line it may be a first row with a slip.
      if (is_setting(index) && index > 0 && !(full_lines == 2 && index + 1 == first)) break;
      // Of equal lines the lowest wins, more surely across a blank line, and above two columns,
      // where a line is often a key and its value. Just two lines of three or four words are names
      // above units; more units than that would repeat, or include a known one.
      const bool names_and_units =
          full_lines == 2 && body_.width <= 4 && is_full(records_[first - 1]);
      const double lead_of_lower = body_.width == 2 ? 0.5 : names_and_units ? -0.05 : 0.1;
      if (!record.comment) best_cost -= lead_of_lower + (touches_next(index) ? 0.0 : 0.3);
      if ((!record.comment || index + 1 == first || pattern_.count_known_names(record) > 1) &&
          may_be_names(index) && cost_as_names(index) < best_cost) {
        best = index;
        best_cost = cost_as_names(index);
      }
      // Under names from further up, this line would be the first row, and the best so far a bad
      // one.
      if (best && is_full(record) && !describes_columns(index)) break;
    }
    if (best || first == 0) return best;

    // Names that do not fit may mean that the rows are divided wrongly, as at decimal commas. They
    // are taken, so that the first row is refused.
    const SampleRecord& above = records_[first - 1];
    const bool maybe_split =
        delimiter_ == ',' && records_[first].source.find('.') == std::string_view::npos;
    const bool like_names = !is_setting(first - 1) && !above.cells[0].text.ends_with(':') &&
                            is_full(above) && above.count(Kind::text) == above.all_cells &&
                            touches_next(first - 1);
    if (like_names && (first == 1 || maybe_split || pattern_.count_known_names(above) > 0))
      return first - 1;
    return {};
  }

  /// Where too few texts recur to show a pattern, the first full line is names unless it recurs.
  [[nodiscard]] TableTop without_pattern() const {
    for (std::size_t index = 0; index <= body_.first; ++index) {
      if (!records_[index].comment && pattern_.count_known_names(records_[index]) > 0)
        return {index, index + 1};
    }
    std::size_t first = 0;
    while (first + 1 < records_.size() && pattern_.compare(first).agree == 0 &&
           (records_[first].comment || 2 * records_[first].filled() <= body_.width)) {
      ++first;
    }
    const SampleRecord& record = records_[first];
    const Likeness like = pattern_.compare(first);
    // Among so few labels, the first may well be the only one of its class.
    constexpr std::size_t few_labels = 20;
    const bool names = request_.labels && records_.size() <= few_labels && record.filled() == 1
                           ? like.agree == 0 && is_target_name(record.cells.back().text)
                           : !pattern_.has_known_value(record) &&
                                 2 * (like.agree + record.count(Kind::missing)) < record.filled();
    return request_.options.header.value_or(names) ? TableTop{first, first + 1}
                                                   : TableTop{{}, first};
  }

  const std::vector<SampleRecord>& records_;
  Body body_;
  char delimiter_;
  const SourceRequest& request_;
  TablePattern pattern_;
};

std::size_t number_columns(const Schema& schema) {
  if (schema.columns.empty()) return schema.features;
  return static_cast<std::size_t>(
      std::ranges::count(schema.columns, ColumnRole::number, &Column::role));
}

/// Whether the model could take the record by position, beside the columns that options name.
bool has_model_width(const SampleRecord& record, const SourceRequest& request) {
  const std::size_t ignored = request.options.ignore.size();
  const std::size_t targets = request.options.target.size();
  return std::ranges::any_of(positional_widths(*request.schema), [&](std::size_t width) {
    return record.fits(width) || record.fits(width + ignored) || record.fits(width + targets) ||
           record.fits(width + ignored + targets);
  });
}

}  // namespace

TableTop find_table_top(const TableSample& sample, const SourceRequest& request) {
  if (sample.records.empty() || request.options.header == false) return {};
  if (!request.live) return TopFinder(sample, request).find();

  // A header may lack names that the model needs. A comment in words may hold one by chance.
  const TablePattern pattern(sample, request);
  const SampleRecord& first = sample.records.front();
  const std::size_t names = pattern.count_known_names(first);
  const std::size_t numbers = number_columns(*request.schema);
  const bool like_row = first.count(Kind::number) >= std::max<std::size_t>(1, numbers);
  const bool header = names > (first.comment && sample.syntax.delimiter == ' ' ? 1 : 0) &&
                      (names >= positional_widths(*request.schema).back() ||
                       (!like_row && (names > 1 || has_model_width(first, request))));
  if (!request.options.header.value_or(header)) return {};
  // Under it, a line describes the columns if it has a word for one that holds numbers, and no
  // value.
  const std::vector<std::size_t> places = places_by_name(*request.schema, names_in(first));
  // So do lines that start with a word above a row that starts with a date.
  std::size_t row = 1;
  while (row < sample.records.size() && may_be_setting(sample.records[row], sample, request)) ++row;
  if (row < sample.records.size() && is_date(sample.records[row].cells[0].text)) return {0, row};
  row = 1;
  for (; row < sample.records.size() && !pattern.has_known_value(sample.records[row]); ++row) {
    const std::vector<SampleCell>& cells = sample.records[row].cells;
    bool has_word = false;
    for (std::size_t column = 0; column < places.size(); ++column) {
      if (places[column] >= cells.size()) continue;
      const SampleCell& cell = cells[places[column]];
      if (cell.kind == Kind::number || is_date(cell.text)) return {0, row};
      has_word = has_word ||
                 (cell.kind == Kind::text && (is_word(cell.text) || is_description(cell.text)) &&
                  request.schema->columns[column].role != ColumnRole::category);
    }
    if (!has_word || numbers == 0) break;
  }
  return {0, row};
}

bool may_be_setting(const SampleRecord& record, const TableSample& sample,
                    const SourceRequest& request) {
  const std::string_view key = record.cells[0].text;
  // A user who says what the first line is leaves no doubt, and gets each answer at once.
  return !request.options.header.has_value() && !request.schema->columns.empty() &&
         request.schema->columns[0].role != ColumnRole::number &&
         record.cells[0].kind == Kind::text && is_word(key) &&
         std::ranges::none_of(key, is_digit) &&
         (key.ends_with(':') || std::ranges::none_of(record.cells, &SampleCell::has_mark)) &&
         !TablePattern(sample, request).has_known_value(record);
}

bool is_banner(std::string_view line, const SourceRequest& request) {
  const TableSample sample = divide_sample(line, request.options, false);
  if (sample.records.empty()) return !line.empty();
  if (request.live && find_table_top(sample, request).names) return false;
  const SampleRecord& record = sample.records.front();
  if (record.comment || !has_model_width(record, request)) return true;
  if (record.count(Kind::text) == 0) return false;
  const Schema& schema = *request.schema;
  const bool only_numbers = schema.task == Task::regress && request.options.ignore.empty() &&
                            number_columns(schema) + schema.targets.size() >= schema.columns.size();
  return only_numbers || (2 * record.count(Kind::number) < number_columns(schema) &&
                          !TablePattern(sample, request).has_known_value(record));
}

}  // namespace fitlet::data
