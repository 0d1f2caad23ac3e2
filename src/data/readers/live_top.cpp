#include "data/readers/live_top.hpp"

#include <algorithm>
#include <iterator>
#include <string>

#include "data/columns.hpp"
#include "data/readers/table_pattern.hpp"
#include "data/readers/table_top.hpp"

namespace fitlet::data {
namespace {

using Kind = SampleCell::Kind;

/// What a line is to a model.
class LineJudge {
 public:
  explicit LineJudge(const SourceRequest& request)
      : schema_(*request.schema),
        options_(request.options),
        known_(request),
        widths_(positional_widths(schema_)),
        numbers_(schema_.columns.empty()
                     ? schema_.features
                     : static_cast<std::size_t>(std::ranges::count(
                           schema_.columns, ColumnRole::number, &Column::role))) {}

  [[nodiscard]] std::size_t count_names(const TableSample& line) const {
    return line.records.empty() ? 0 : known_.count_names(line.records[0]);
  }

  /// One line says little of its delimiter, unless that parts it into the model's names.
  [[nodiscard]] TableSample divide(std::string_view line, DataOptions options) const {
    TableSample best = divide_sample(line, options, false);
    for (const char delimiter : std::string_view(options.delimiter ? "" : "\t;|,")) {
      options.delimiter = delimiter;
      TableSample other = divide_sample(line, options, false);
      if (count_names(other) > count_names(best)) best = std::move(other);
    }
    return best;
  }

  /// A header may lack names that the model needs. A comment in words may hold one by chance.
  [[nodiscard]] bool is_header(const SampleRecord& line, char delimiter) const {
    if (options_.header) return *options_.header && line.all_cells >= widths_.back();
    const std::size_t names = known_.count_names(line);
    const bool like_row = line.count(Kind::number) >= std::max<std::size_t>(1, numbers_);
    return names > (line.comment && delimiter == ' ' ? 1 : 0) &&
           (names >= widths_.back() || (!like_row && (names > 1 || has_width(line))));
  }

  /// Without a header, a row has the model's width and half its numbers, or one of its values.
  [[nodiscard]] bool is_row(const SampleRecord& line) const {
    if (line.comment || !has_width(line)) return false;
    if (line.count(Kind::text) == 0 || known_.has_value(line)) return true;
    const bool only_numbers = schema_.task == Task::regress && options_.ignore.empty() &&
                              numbers_ + schema_.targets.size() >= schema_.columns.size();
    return !only_numbers && line.count(Kind::text) + numbers_ <= line.all_cells &&
           2 * line.count(Kind::number) >= numbers_ && !is_key(line.cells[0].text);
  }

  /// Under a header, which has the model's columns at `places`, a line is a row unless it starts
  /// with a key, or has a word for a column that is no category, and no value for any.
  [[nodiscard]] bool is_row(const SampleRecord& line, std::span<const std::size_t> places) const {
    if (known_.has_value(line)) return true;
    if (is_key(line.cells[0].text)) return false;
    bool has_word = false;
    for (std::size_t column = 0; column < places.size(); ++column) {
      if (places[column] >= line.cells.size()) continue;
      const SampleCell& cell = line.cells[places[column]];
      if (cell.kind == Kind::number || is_date(cell.text)) return true;
      has_word = has_word ||
                 (cell.kind == Kind::text && (is_word(cell.text) || is_description(cell.text)) &&
                  schema_.columns[column].role != ColumnRole::category);
    }
    return !has_word || numbers_ == 0;
  }

  /// Rows under names that are not the model's may be a small table in the preamble.
  [[nodiscard]] bool has_foreign_names(const SampleRecord& line) const {
    return schema_.has_names() && !line.comment && line.count(Kind::text) == schema_.columns.size();
  }

  /// Whether a row could as well be a setting, such as "Zero,0.5,0.5", and a later line can tell.
  /// A user who says what the first line is leaves no doubt, and gets each answer at once.
  [[nodiscard]] bool may_be_setting(const SampleRecord& row, bool under_names) const {
    if (options_.header || schema_.columns.empty() || known_.has_value(row)) return false;
    const ColumnRole role = schema_.columns[0].role;
    const std::string_view key = row.cells[0].text;
    return row.cells[0].kind == Kind::text && is_word(key) && std::ranges::none_of(key, is_digit) &&
           (role == ColumnRole::unused ||
            (role != ColumnRole::number && !under_names && schema_.has_names()));
  }

  /// Whether a row starts with a date, a count or the gap that the model passes over. A line that
  /// has a word there is then no row.
  [[nodiscard]] bool starts_like_row(const SampleRecord& row) const {
    const SampleCell& cell = row.cells[0];
    return !schema_.columns.empty() && schema_.columns[0].role == ColumnRole::unused &&
           (schema_.columns[0].awaited ? row.has_corner()
                                       : cell.kind == Kind::number || is_date(cell.text));
  }

 private:
  /// Whether the model could take the line by position, beside the columns that options name.
  [[nodiscard]] bool has_width(const SampleRecord& line) const {
    const std::size_t ignored = options_.ignore.size();
    const std::size_t targets = options_.target.size();
    return std::ranges::any_of(widths_, [&](std::size_t width) {
      return line.fits(width) || line.fits(width + ignored) || line.fits(width + targets) ||
             line.fits(width + ignored + targets);
    });
  }

  const Schema& schema_;
  const DataOptions& options_;
  KnownTexts known_;
  std::vector<std::size_t> widths_;
  /// The model's columns of numbers.
  std::size_t numbers_;
};

}  // namespace

LiveTop judge_live_top(std::string_view text, const SourceRequest& request) {
  const LineJudge judge(request);
  DataOptions options = request.dividing_options();
  LiveTop top;
  std::vector<std::size_t> places;
  std::size_t names = 0;
  bool foreign_names = false;
  // The latest lines of bare delimiters. A few at the top are rows, if a row like them follows.
  std::string gaps;
  for (std::uint64_t number = 0; !text.empty() && !top.settled; ++number) {
    const auto start = text.begin();
    const std::string_view source = take_line(text);
    const TableSample sample = judge.divide({start, text.begin()}, options);
    const char delimiter = sample.syntax.delimiter;
    if (sample.records.empty()) {
      std::ranges::copy_if(source, std::back_inserter(gaps), [](char c) { return c != ' '; });
      if (!top.names && top.doubts == 0 && (gaps.empty() || number >= most_lines_from_names))
        top.first_row = number + 1;
      continue;
    }
    if (!top.names && top.doubts == 0 && gaps.find(delimiter) == gaps.npos) top.first_row = number;
    gaps.clear();
    const SampleRecord& line = sample.records[0];
    const bool row = top.names ? judge.is_row(line, places) : judge.is_row(line);
    // Of a header of two lines, the names are the one that has more of them.
    if ((!top.names || judge.count_names(sample) > names) && judge.is_header(line, delimiter)) {
      names = judge.count_names(sample);
      top = {number, number + 1, options.delimiter = delimiter};
      places = places_by_name(*request.schema, names_in(line));
      foreign_names = false;
    } else if (!row && top.doubts == 0) {
      top.first_row = number + 1;
      foreign_names = !top.names && judge.has_foreign_names(line);
      top.doubts = foreign_names ? 1 : 0;
    } else {
      const bool sure =
          row && (foreign_names ? is_date(line.cells[0].text) : judge.starts_like_row(line));
      if (sure && top.doubts > 0 && !foreign_names) top.first_row = number;
      if (top.doubts == 0 || top.first_row == number) top.delimiter = delimiter;
      const bool in_doubt = foreign_names || judge.may_be_setting(line, top.names.has_value());
      if (row) top.settled = sure || !in_doubt || ++top.doubts == most_lines_from_names;
    }
  }
  return top;
}

LiveTop await_live_top(TextInput& text, const SourceRequest& request, std::string_view& lines) {
  // Lines that are no rows may stand among those in doubt.
  for (std::size_t count = 1;; ++count) {
    const LiveTop top = judge_live_top(lines = text.sample(count), request);
    if (top.settled || (top.banners() > 0 && top.doubts == 0) || count > 4 * most_lines_from_names)
      return top;
  }
}

}  // namespace fitlet::data
