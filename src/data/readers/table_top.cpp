#include "data/readers/table_top.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <span>

#include "data/readers/table_pattern.hpp"

namespace fitlet::data {
namespace {

using Kind = SampleCell::Kind;
using Records = std::span<const SampleRecord>;

/// The numbers of a line, seen as the wavelengths, years or counts that may name columns.
struct Axis {
  explicit Axis(const SampleRecord& line) {
    for (const SampleCell& cell : line.cells) {
      if (cell.kind == Kind::number) numbers.push_back(cell.number);
    }
  }
  [[nodiscard]] bool every_step(const std::function<bool(double, double)>& test) const {
    return std::ranges::adjacent_find(numbers, std::not_fn(test)) == numbers.end();
  }
  [[nodiscard]] bool rises() const { return every_step(std::less()); }
  [[nodiscard]] bool is_sorted() const { return rises() || every_step(std::greater()); }
  [[nodiscard]] bool is_even() const {
    return every_step([&](double left, double right) {
      return std::fabs(right - left - (numbers[1] - numbers[0])) < 1e-6 * std::fabs(right - left);
    });
  }
  [[nodiscard]] bool has_only_years() const {
    return std::ranges::all_of(numbers, [](double number) {
      return number >= 1900 && number <= 2100 && number == std::floor(number);
    });
  }

  std::vector<double> numbers;
};

/// Walks up from the body: over the rows, and then over the lines that could be its names. A line
/// that may be a row stays one, so that a slip in it is reported.
class TopFinder {
 public:
  TopFinder(const TableSample& sample, const SourceRequest& request)
      : records_(sample.records),
        body_(sample.body),
        delimiter_(sample.syntax.delimiter),
        request_(request),
        known_(request),
        pattern_(sample, known_) {}

  [[nodiscard]] TableTop find() const {
    if (!pattern_.has_numbers() && pattern_.typed_columns() < 2) return without_pattern();
    const std::size_t plain = first_plain_row();
    std::size_t first = plain;
    while (first > 0 && may_be_row(records_[first - 1])) --first;

    TableTop top = names_above(first);
    // Names that are numbers pass for a row.
    const bool under_names = top.names && flaws_as_names(*top.names) <= clear_flaw;
    for (std::size_t index = first; index <= plain; ++index) {
      if (has_numbers_as_names(index, under_names)) top = {.names = index};
    }
    if (request_.options.header == true) top = {top.rival.value_or(top.names.value_or(first))};
    top.first_row = top.names ? *top.names + 1 : first;
    while (top.names && top.first_row < records_.size() &&
           (describes_columns(records_[top.first_row]) || is_long_axis(top.first_row))) {
      ++top.first_row;
    }
    // To a model, an odd label is just a new category.
    if (top.names || request_.schema != nullptr) return top;
    const SampleRecord& line = records_[first];
    top.may_be_settings = may_be_settings(records_.subspan(first));
    if (top.may_be_settings || rises_beside_odd_label(line, 2)) top.rival = first;
    return top;
  }

 private:
  /// What speaks against a line as the names. Names often have a slight flaw and seldom a clear
  /// one.
  static constexpr int slight_flaw = 1;
  static constexpr int clear_flaw = 2;
  /// Fewer numbers are often in order by chance; with more, the bands of a small sensor are a row.
  static constexpr std::size_t long_axis = 6;
  /// Nearer to the rows, a first line may be the largest of a sorted table. Further away, a sample
  /// rate above readings of about 1 would be learned.
  static constexpr double ranges_to_settings = 10;

  /// Rows may start from zeros, or fall so steeply that the second is far from the rest too.
  [[nodiscard]] static bool may_be_settings(Records rows) {
    const auto is_zero = [](const SampleCell& cell) { return cell.number == 0; };
    return rows[0].count(Kind::number) > 1 && !std::ranges::all_of(rows[0].cells, is_zero) &&
           is_far_from(rows[0], rows.subspan(1), ranges_to_settings) &&
           !is_far_from(rows[1], rows.subspan(2), 1);
  }

  /// A row with nothing doubtful in it, though its width may be wrong.
  [[nodiscard]] bool is_plain_row(const SampleRecord& line) const {
    const Likeness like = pattern_.compare(line);
    return !line.comment && !like.titled && like.clash + like.slips + like.novel == 0 &&
           2 * like.agree > (body_.takes(line) ? pattern_.typed_columns() : line.all_cells);
  }

  [[nodiscard]] bool may_be_row(const SampleRecord& line) const {
    if (line.comment || !body_.takes(line)) return is_plain_row(line);
    const Likeness like = pattern_.compare(line);
    if (like.titled || (is_setting(line) && like.novel > 0 && line.cells.size() < body_.width))
      return false;
    if (like.agree > 0)
      return like.agree > like.clash && (pattern_.has_numbers() || like.agree >= like.novel);
    // A title starts in the first cell, and has no marks of missing cells.
    return pattern_.has_numbers() && like.clash + like.slips == 0 &&
           (line.has_corner() || line.count(Kind::missing) > 0);
  }

  /// Whether a line under the names is evidently no row.
  [[nodiscard]] bool describes_columns(const SampleRecord& line) const {
    const Likeness like = pattern_.compare(line);
    if (like.titled) return true;
    if (like.agree > 0) return like.descriptions > 0 && like.clash > like.agree;
    const bool subtitle = !body_.takes(line) && line.count(Kind::text) == line.cells.size();
    return like.clash + like.descriptions > 0 || like.slips > 1 || line.comment || subtitle;
  }

  /// The body is only the longest run. Rows above a bad line belong to the table too, so that the
  /// line is reported and they do not vanish as a preamble. One line of numbers above the names is
  /// the preamble's.
  [[nodiscard]] std::size_t first_plain_row() const {
    std::size_t first = body_.first;
    while (first < body_.first + body_.size && !is_plain_row(records_[first])) ++first;
    if (first == body_.first + body_.size) first = body_.first;
    // So many lines of numbers of another width are a table of their own, as are two under a
    // comment. With fewer, settings that stand one to a line would be; with more, a small first
    // matrix would be skipped.
    constexpr std::size_t least_other_table = 5;
    std::size_t run = 0;
    bool names_between = false;
    for (std::size_t index = first; index-- > 0;) {
      const SampleRecord& line = records_[index];
      if (line.comment) continue;
      run = is_plain_row(line) ? run + 1 : 0;
      names_between = names_between || (line.filled() > 1 && !may_be_row(line));
      const bool under_comment = index > 0 && records_[index - 1].comment && run > 1;
      if (under_comment || run >= (!body_.takes(line) ? least_other_table
                                   : names_between    ? 2
                                                      : 1)) {
        first = index;
        names_between = false;
      }
    }
    return first;
  }

  [[nodiscard]] bool rises_beside_odd_label(const SampleRecord& line, std::size_t least) const {
    const Likeness like = pattern_.compare(line);
    const std::size_t numbers = line.count(Kind::number);
    return like.odd_labels > 0 && like.agree <= numbers && numbers >= least && Axis(line).rises();
  }

  /// With all three of the signs below, a line is no row even if it has gaps, as wavelengths do
  /// above the columns that are no part of the spectrum.
  [[nodiscard]] bool is_long_axis(std::size_t index) const {
    const SampleRecord& line = records_[index];
    const Axis axis(line);
    if (axis.numbers.size() < long_axis || !axis.is_sorted()) return false;
    const Likeness like = pattern_.compare(line);
    return ((line.has_corner() && pattern_.is_filled(0)) || like.clash + like.novel > 0) &&
           like.agree <= axis.numbers.size() && stands_apart(line, records_.subspan(index + 1));
  }

  /// There are three signs, any one of which may be chance: a cell that is unlike its column, the
  /// order of the numbers, and their standing apart from the rows. It takes two, and `under_names`
  /// all three.
  [[nodiscard]] bool has_numbers_as_names(std::size_t index, bool under_names = false) const {
    const SampleRecord& line = records_[index];
    const Records rows = records_.subspan(index + 1);
    const Likeness like = pattern_.compare(line);
    const Axis axis(line);
    const std::size_t count = axis.numbers.size();
    if (count == 0 || like.agree > count) return false;
    if (known_.count_names(line) > 0) return true;
    const bool corner =
        line.has_corner() || (like.odd_labels > 0 && line.cells.size() < body_.width);
    if (like.slips + line.count(Kind::missing) > 0 ||
        line.filled() + (corner ? 1 : 0) < body_.width) {
      return !under_names && is_long_axis(index);
    }

    // Pandas counts from 0. Of other numbers it takes many, or three in equal steps beside
    // something else, or two years above what are none.
    const bool years = count >= 2 && axis.has_only_years() && axis.is_sorted() && !rows.empty() &&
                       !Axis(rows[0]).has_only_years();
    const bool from_zero = axis.is_even() && line.cells[line.has_corner() ? 1 : 0].text == "0" &&
                           axis.numbers.back() == static_cast<double>(count - 1);
    const bool ordered = from_zero || years || (count >= long_axis && axis.is_sorted()) ||
                         (count >= 3 && line.cells.size() >= 4 && axis.is_even());
    const bool unlike = corner || like.clash + like.novel > 0;
    if (!unlike && !ordered) return false;
    if (like.odd_labels > 1 && axis.is_sorted()) return true;
    if (under_names) return unlike && count >= 3 && axis.is_sorted() && stands_apart(line, rows);
    if (std::set(axis.numbers.begin(), axis.numbers.end()).size() < count) return false;
    // No row stands above units, and no setting does.
    const bool above_units =
        !rows.empty() && describes_columns(rows[0]) && pattern_.compare(rows[0]).descriptions > 0;
    if ((unlike && ordered) || above_units) return true;
    if (is_key(line.cells[0].text)) return false;

    // Some cells are too unlike their columns for chance.
    const bool word_at_edge = like.clash > 0 && (line.cells[0].kind == Kind::text ||
                                                 line.cells.back().kind == Kind::text);
    return stands_apart(line, rows) ||
           (word_at_edge && (axis.is_sorted() || !line.has_fraction() || like.titled)) ||
           (line.has_corner() && starts_with_row_names(rows)) ||
           rises_beside_odd_label(line, line.has_corner() ? 2 : 4) ||
           (from_zero && count >= long_axis) || (years && count >= 3 && axis.is_even());
  }

  [[nodiscard]] int flaws_as_names(std::size_t index) const {
    const SampleRecord& line = records_[index];
    // A name that an option or the model gives outweighs everything else.
    if (const auto known = static_cast<int>(known_.count_names(line)))
      return -clear_flaw * (1 + known);
    const bool numbers_are_names = line.count(Kind::number) > 1 && has_numbers_as_names(index);
    int flaws =
        line.comment || numbers_are_names || line.cells.size() != body_.width ? slight_flaw : 0;
    std::set<std::string_view> seen;
    for (std::size_t column = 0; column < body_.width; ++column) {
      const std::string_view text = column < line.cells.size() ? line.cells[column].text : "";
      if (text.empty()) {
        flaws += !pattern_.is_filled(column) ? 0 : column == 0 ? slight_flaw : clear_flaw;
      } else if (!seen.insert(text).second || !(is_word(text) || numbers_are_names)) {
        flaws += clear_flaw;
      } else if (is_description(text)) {
        flaws += text.size() == 1 ? slight_flaw : clear_flaw;  // V and N name columns too.
      } else if (std::ranges::count(text, ' ') > 2 && is_letter(text.back())) {
        flaws += slight_flaw;  // A sentence explains a name.
      }
    }
    return is_target_name(line.cells.back().text) ? flaws - slight_flaw : flaws;
  }

  [[nodiscard]] bool may_be_names(std::size_t index) const {
    const SampleRecord& line = records_[index];
    const Likeness like = pattern_.compare(line);
    const bool lacks_row_names =
        line.all_cells + 1 == body_.width && starts_with_row_names(records_.subspan(index + 1));
    // Between spaces, a name of two words would shift the names after it.
    const bool too_wide = line.cells.size() > body_.width && (delimiter_ == ' ' || line.comment);
    if (too_wide || (line.all_cells < body_.width && !lacks_row_names)) return false;
    const bool fits = line.cells.size() >= body_.width && line.cells.size() <= body_.all_cells;
    const std::string_view start = line.cells[0].text;
    if (is_caption(start) && (!fits || start[0] == '#') && known_.count_names(line) == 0)
      return false;
    if (line.comment && flaws_as_names(index) > static_cast<int>(body_.width)) return false;
    const std::size_t texts = line.count(Kind::text) + (line.has_corner() ? 1 : 0);
    return has_numbers_as_names(index) ||
           (2 * texts > pattern_.filled_columns() &&
            like.clash + like.slips + (pattern_.has_numbers() ? 0 : like.novel) > 0);
  }

  /// Of the lines above `first`, the names have the fewest flaws, and of equals the lowest.
  [[nodiscard]] TableTop names_above(std::size_t first) const {
    TableTop top;
    int fewest = 0;
    for (std::size_t up = 1; up <= std::min(first, most_lines_from_names); ++up) {
      const std::size_t index = first - up;
      const SampleRecord& line = records_[index];
      if (ends_preamble(index, up, top.names.has_value())) break;
      // A blank line tends to end one too.
      if (line.end_line < records_[index + 1].first_line) fewest -= slight_flaw;
      if ((!line.comment || up == 1 || known_.count_names(line) > 1) && may_be_names(index)) {
        // A key may name a column, but it is no better than a name below it.
        const std::string_view start = line.cells[0].text;
        const int as_key = is_caption(start) ? clear_flaw : is_key(start) ? slight_flaw : 0;
        const int flaws = flaws_as_names(index);
        if (!top.names || flaws + as_key < fewest) {
          top = {.names = index};
          fewest = flaws;
        } else if (flaws + as_key == fewest && flaws >= 0 && up == 2 && full_above(index) == 0) {
          // Two lines of words are names above unknown units, or a preamble above names. Under more
          // of a preamble, the second is the likelier.
          top.rival = index;
        }
      }
      // Under names from further up, this line would be the first row. That is likely only if the
      // names so far are partly like a row, as "10:00,OVER,OVER" is.
      if (top.names && is_full(line) && !describes_columns(line) &&
          (pattern_.compare(records_[*top.names]).agree == 0 ||
           has_numbers_as_names(*top.names, true))) {
        break;
      }
    }
    if (!top.names && first > 0 && are_misfit_names(first - 1)) return {first - 1};
    if (top.names && first > 1 && is_caption_of_numbers(*top.names, first)) top.rival = top.names;
    return top;
  }

  [[nodiscard]] static bool is_full(const SampleRecord& line) {
    return !line.comment && line.filled() > 1;
  }
  [[nodiscard]] std::ptrdiff_t full_above(std::size_t index) const {
    return std::ranges::count_if(records_.first(index), is_full);
  }

  /// Whether the names cannot be this line, which is `up` lines above the rows, or any above it.
  [[nodiscard]] bool ends_preamble(std::size_t index, std::size_t up, bool above_candidate) const {
    const SampleRecord& line = records_[index];
    const std::string_view start = line.cells[0].text;
    // A title such as "[Data]" does so above a candidate, or under what may be keys and values.
    if (line.cells.size() == 1 && (start[0] == '[' || !is_description(start)))
      return above_candidate || (body_.width == 2 && full_above(index) > 1);
    // A setting does so, unless it may be the names, or a first row with a slip.
    const bool may_belong = body_.takes(line) && !is_key(start) && line.count(Kind::number) > 0 &&
                            (index == 0 ? up <= 2 : up == 1 && full_above(index) == 1);
    return is_setting(line) && !may_belong;
  }

  /// In a preamble above bare numbers, a line such as "Operator,Smith" may be the only one that
  /// fits.
  [[nodiscard]] bool is_caption_of_numbers(std::size_t index, std::size_t first_row) const {
    const SampleCell& below = records_[first_row].cells[0];
    return is_caption(records_[index].cells[0].text) && known_.count_names(records_[index]) == 0 &&
           (below.kind == Kind::number || is_period(below.text));
  }

  /// A key and its value, such as "Points,12", "Date,2024-01-05" or "Interval,10,s".
  [[nodiscard]] static bool is_setting(const SampleRecord& line) {
    const std::vector<SampleCell>& cells = line.cells;
    return !line.comment &&
           (cells.size() == 2 || (cells.size() == 3 && is_description(cells[2].text))) &&
           is_word(cells[0].text) && !is_description(cells[0].text) &&
           (cells[1].kind == Kind::number || is_date(cells[1].text));
  }

  /// Names that do not fit may mean that the rows are divided wrongly, as at decimal commas. They
  /// are taken, so that the first row is refused.
  [[nodiscard]] bool are_misfit_names(std::size_t index) const {
    const SampleRecord& line = records_[index];
    const SampleRecord& row = records_[index + 1];
    if (line.comment || line.count(Kind::text) < std::max<std::size_t>(2, line.all_cells) ||
        line.end_line < row.first_line || is_setting(line)) {
      return false;
    }
    const bool maybe_split = delimiter_ == ',' && row.source.find('.') == std::string_view::npos;
    return known_.count_names(line) > 0 ||
           (!is_key(line.cells[0].text) && (index == 0 || maybe_split));
  }

  /// Where too few texts recur to show a pattern, the first full line is names unless it recurs.
  [[nodiscard]] TableTop without_pattern() const {
    for (std::size_t index = 0; index <= body_.first; ++index) {
      if (!records_[index].comment && known_.count_names(records_[index]) > 0)
        return {index, index + 1};
    }
    std::size_t first = 0;
    while (first + 1 < records_.size() && pattern_.compare(records_[first]).agree == 0 &&
           (records_[first].comment || 2 * records_[first].filled() <= body_.width)) {
      ++first;
    }
    const SampleRecord& line = records_[first];
    const std::size_t agree = pattern_.compare(line).agree;
    // Among so few labels, the first may well be the only one of its class.
    constexpr std::size_t few_labels = 20;
    const bool names =
        request_.labels && records_.size() <= few_labels && line.filled() == 1
            ? agree == 0 && is_target_name(line.cells.back().text)
            : !known_.has_value(line) && 2 * (agree + line.count(Kind::missing)) < line.filled();
    return request_.options.header.value_or(names) ? TableTop{first, first + 1}
                                                   : TableTop{{}, first};
  }

  Records records_;
  Body body_;
  char delimiter_;
  const SourceRequest& request_;
  KnownTexts known_;
  TablePattern pattern_;
};

}  // namespace

TableTop find_table_top(const TableSample& sample, const SourceRequest& request) {
  if (sample.records.empty() || request.options.header == false) return {};
  return TopFinder(sample, request).find();
}

}  // namespace fitlet::data
