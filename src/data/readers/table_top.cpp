#include "data/readers/table_top.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <span>
#include <string>

#include "data/columns.hpp"

namespace fitlet::data {
namespace {

using Kind = SampleCell::Kind;

bool has_digit(std::string_view text) { return std::ranges::any_of(text, is_digit); }

/// Above numbers, a word is a name or a unit. Other texts, such as 1..5, $12 or ---, may be slips.
bool is_word(std::string_view text) {
  text = without_single_quotes(text);
  return !text.empty() && !is_one_of(text, {"inf", "infinity"}) &&
         (is_letter(text[0]) || (text[0] & 0x80) != 0 || (text[0] != '-' && !has_digit(text)));
}

/// A unit or a kind of column, as the lines under the names give them.
bool is_description(std::string_view text) {
  constexpr std::string_view symbols =
      " s ms us min h d Hz kHz rpm m mm cm um nm km g kg mg N kN Nm Pa hPa kPa MPa bar mbar psi V "
      "mV"
      " A mA W kW kWh J K dB ppm ml mL m/s km/h - % ";
  return text.starts_with('[') || text.starts_with('(') || text.starts_with("°") ||
         text.starts_with("µ") || symbols.find(' ' + std::string(text) + ' ') != symbols.npos ||
         is_one_of(text,
                   {"unit",    "units",       "ticker", "sec",  "second",  "seconds",    "volt",
                    "volts",   "deg",         "degc",   "degf", "int",     "integer",    "int64",
                    "float",   "float64",     "double", "real", "numeric", "continuous", "discrete",
                    "nominal", "categorical", "string", "str",  "bool",    "meta"});
}

/// The names and values that the options and the model lead one to expect.
class KnownWords {
 public:
  explicit KnownWords(const SourceRequest& request) : schema_(request.schema) {
    const DataOptions& options = request.options;
    for (const auto* list :
         {&options.target, &options.ignore, &options.categorical, &options.keep}) {
      for (const std::string& name : *list) names_.insert(name_key(name));
    }
    if (schema_ == nullptr) return;
    for (const Column& column : schema_->columns) {
      names_.insert(name_key(column.name));
      if (column.gives_features()) features_.push_back(name_key(column.name));
    }
  }

  /// A category or a class of the model.
  [[nodiscard]] bool is_value(const SampleCell& cell) const {
    const auto has = [&](const auto& values) { return std::ranges::count(values, cell.text) > 0; };
    return schema_ != nullptr && (has(schema_->labels) ||
                                  std::ranges::any_of(schema_->columns, has, &Column::categories));
  }

  /// How many of the record's cells are known names. Numbers count only if they name every feature
  /// of the model, and are not so few and small that a row could hold them by chance.
  [[nodiscard]] std::size_t count_names(const SampleRecord& record) const {
    if (names_.empty()) return 0;
    std::size_t texts = 0;
    std::vector<std::string> keys;
    for (const SampleCell& cell : record.cells) {
      keys.push_back(name_key(cell.text));
      if (cell.kind == Kind::text && names_.contains(keys.back()) && !is_value(cell)) ++texts;
    }
    const std::set<std::string_view> found(keys.begin(), keys.end());
    const auto is_found = [&](const std::string& name) {
      return !name.empty() && found.contains(name);
    };
    if (features_.empty() || !std::ranges::all_of(features_, is_found)) return texts;
    const bool by_chance = features_.size() <= 2 && features_[0].size() == 1 &&
                           (keys[0] != features_[0] || !names_.contains(keys.back()));
    const bool repeats = found.size() + record.count(Kind::empty) < keys.size();
    return by_chance || repeats ? texts : std::max(texts, features_.size());
  }

 private:
  const Schema* schema_;
  std::set<std::string> names_;
  std::vector<std::string> features_;
};

/// What the body holds in one column.
struct ColumnPattern {
  /// Its texts, sorted.
  std::vector<std::string_view> texts;
  bool filled = false;
  bool numbers = false;
  bool dates = false;
  /// Texts with digits in them, such as S17.
  bool codes = false;
  /// Texts of which most recur.
  bool labels = false;
};

/// The cells of a record, counted by how they compare with their columns.
struct Likeness {
  /// Numbers above numbers, dates above dates, and texts that recur.
  std::size_t agree = 0;
  /// Words above numbers or dates, and units.
  std::size_t clash = 0;
  std::size_t units = 0;
  /// Other texts above numbers.
  std::size_t slips = 0;
  /// Labels that never recur, and words above codes.
  std::size_t novel = 0;
};

class TopFinder {
 public:
  TopFinder(const TableSample& sample, const SourceRequest& request)
      : records_(sample.records),
        body_(sample.body),
        delimiter_(sample.syntax.delimiter),
        request_(request),
        known_(request),
        columns_(body_.width) {
    const std::span run = std::span(records_).subspan(body_.first, body_.size);
    has_numbers_ = std::ranges::any_of(
        run, [](const SampleRecord& record) { return record.count(Kind::number) > 0; });
    for (const SampleRecord& record : records_) {
      in_pattern_.push_back(!record.comment && has_body_width(record) &&
                            (!has_numbers_ || record.count(Kind::number) > 0));
    }
    for (std::size_t column = 0; column < body_.width; ++column) learn_pattern(column);
  }

  [[nodiscard]] TableTop find() const {
    if (!has_numbers_ && std::ranges::count(columns_, true, &ColumnPattern::labels) < 2) {
      return without_pattern();
    }
    const std::size_t plain = first_plain_row();
    std::size_t first = plain;
    while (first > 0 && may_be_row(first - 1)) --first;
    std::optional<std::size_t> names = best_names_above(first);
    // Names that are numbers pass for a row. Under a full line of names they need more evidence.
    const bool has_rival = names && cost_as_names(*names) < 1;
    for (std::size_t index = first; index <= plain; ++index) {
      if (signs_of_names(index, has_rival) >= (has_rival ? 3 : 2)) names = index;
    }
    if (!names && request_.options.header == true) names = first;
    if (!names) return {{}, first};
    for (first = *names + 1; first < records_.size() && describes_columns(first);) ++first;
    return {names, first};
  }

 private:
  void learn_pattern(std::size_t column) {
    ColumnPattern& pattern = columns_[column];
    std::size_t numbers = 0;
    std::size_t texts = 0;
    std::size_t codes = 0;
    std::string_view last_text;
    for (std::size_t index = 0; index < records_.size(); ++index) {
      const SampleRecord& record = records_[index];
      if (column >= record.cells.size() || !in_pattern_[index]) continue;
      const SampleCell& cell = record.cells[column];
      if (cell.kind == Kind::text) pattern.texts.push_back(last_text = cell.text);
      if (index < body_.first) continue;
      pattern.filled = pattern.filled || cell.kind != Kind::empty;
      numbers += cell.kind == Kind::number ? 1 : 0;
      texts += cell.kind == Kind::text ? 1 : 0;
      codes += cell.kind == Kind::text && has_digit(cell.text) ? 1 : 0;
    }
    std::ranges::sort(pattern.texts);
    const auto lone =
        static_cast<std::size_t>(std::ranges::count_if(pattern.texts, [&](std::string_view text) {
          return std::ranges::equal_range(pattern.texts, text).size() == 1;
        }));
    pattern.numbers = 3 * numbers > 2 * texts;
    pattern.codes = !pattern.numbers && codes > 1 && codes + 1 >= texts;
    pattern.dates = pattern.codes && is_date(last_text);
    // If more than a third may be lone, a rare label in the first row passes for a name; if fewer,
    // the names of a table of a few rows pass for a row.
    pattern.labels = !pattern.numbers && texts > 0 && 3 * lone <= pattern.texts.size();
  }

  [[nodiscard]] Likeness compare(std::size_t index) const {
    const SampleRecord& record = records_[index];
    Likeness found;
    for (std::size_t column = 0; column < std::min(body_.width, record.cells.size()); ++column) {
      const SampleCell& cell = record.cells[column];
      const ColumnPattern& pattern = columns_[column];
      if (cell.kind == Kind::number && pattern.numbers) ++found.agree;
      if (cell.kind != Kind::text) continue;
      const std::size_t others =
          std::ranges::equal_range(pattern.texts, cell.text).size() - (in_pattern_[index] ? 1 : 0);
      if (others > 0 || (pattern.dates && is_date(cell.text)) ||
          (!pattern.numbers && known_.is_value(cell))) {
        ++found.agree;
      } else if ((pattern.numbers || pattern.labels) &&
                 (is_description(cell.text) || cell.text == "class")) {
        ++found.units;
        ++found.clash;
      } else if (pattern.numbers || pattern.dates) {
        ++(is_word(cell.text) ? found.clash : found.slips);
      } else if (pattern.labels || (pattern.codes && !has_digit(cell.text))) {
        ++found.novel;
      }
    }
    return found;
  }

  /// A row with nothing doubtful in it, though its width may be wrong.
  [[nodiscard]] bool is_plain_row(std::size_t index) const {
    const SampleRecord& record = records_[index];
    const auto [agree, clash, units, slips, novel] = compare(index);
    const auto typed = static_cast<std::size_t>(std::ranges::count_if(
        columns_, [](const ColumnPattern& pattern) { return pattern.numbers || pattern.labels; }));
    return !record.comment && clash + slips + novel == 0 &&
           2 * agree > (record.fits(body_.width) ? typed : record.all_cells);
  }

  [[nodiscard]] bool may_be_row(std::size_t index) const {
    const SampleRecord& record = records_[index];
    if (record.comment || !has_body_width(record)) return is_plain_row(index);
    const auto [agree, clash, units, slips, novel] = compare(index);
    if (agree > 0) return agree > clash && (has_numbers_ || agree >= novel);
    // A title starts in the first cell, and has no marks of missing cells.
    return has_numbers_ && clash + slips == 0 &&
           (record.cells[0].kind == Kind::empty || record.count(Kind::missing) > 0);
  }

  [[nodiscard]] bool describes_columns(std::size_t index) const {
    const SampleRecord& record = records_[index];
    const auto [agree, clash, units, slips, novel] = compare(index);
    if (record.comment) return !record.fits(body_.width) || agree == 0;
    if (agree > 0) return units > 0 && clash > agree;
    return clash > 0 || slips > 1 ||
           (record.all_cells < body_.width && record.filled() == 1 &&
            record.count(Kind::text) == 1);
  }

  /// The body is only the longest run. Rows above a bad line belong to the table too, so that the
  /// line is reported and they do not vanish as a preamble. A few lines of numbers above the names
  /// are the preamble's.
  [[nodiscard]] std::size_t first_plain_row() const {
    std::size_t first = body_.first;
    while (first < body_.first + body_.size && !is_plain_row(first)) ++first;
    if (first == body_.first + body_.size) first = body_.first;
    // So many lines of numbers of another width are a table of their own. With fewer, settings that
    // stand one to a line would be; with more, a small first matrix would be skipped.
    constexpr std::size_t least_other_table = 5;
    std::size_t run = 0;
    std::size_t widest_between = 0;
    for (std::size_t index = first; index-- > 0;) {
      const SampleRecord& record = records_[index];
      if (record.comment) continue;
      if (!is_plain_row(index)) {
        run = 0;
        if (!may_be_row(index)) widest_between = std::max(widest_between, record.filled());
      } else if (++run >= least_other_table ||
                 (has_body_width(record) && (run > 1 || widest_between < 2))) {
        first = index;
        widest_between = 0;
      }
    }
    return first;
  }

  /// Counts the signs that a line of numbers is names. Any one may be chance.
  [[nodiscard]] int signs_of_names(std::size_t index, bool strict = false) const {
    const SampleRecord& record = records_[index];
    const Likeness like = compare(index);
    std::vector<double> numbers;
    for (const SampleCell& cell : record.cells) {
      if (cell.kind == Kind::number) numbers.push_back(cell.number);
    }
    if (numbers.empty() || like.agree > numbers.size() || record.count(Kind::missing) > 0) return 0;
    if (known_.count_names(record) > 0) return 3;
    const bool corner = record.cells[0].kind == Kind::empty;
    if (std::set(numbers.begin(), numbers.end()).size() < numbers.size() || like.slips > 0 ||
        record.filled() + (corner ? 1 : 0) < body_.width) {
      return 0;
    }

    const auto rows = std::span(records_).subspan(index + 1);
    std::size_t far = 0;
    std::size_t fractions = 0;
    std::size_t cells = 0;
    for (std::size_t column = 0; column < record.cells.size(); ++column) {
      double least = HUGE_VAL;
      double most = -HUGE_VAL;
      for (const SampleRecord& row : rows) {
        if (column >= row.cells.size() || row.cells[column].kind != Kind::number) continue;
        least = std::min(least, row.cells[column].number);
        most = std::max(most, row.cells[column].number);
        fractions += row.cells[column].text.find_first_of(".,") != std::string::npos ? 1 : 0;
        ++cells;
      }
      const double value = record.cells[column].number;
      far += least < most && (value > 2 * most - least || value < 2 * least - most) ? 1 : 0;
    }
    const bool whole = std::ranges::none_of(record.cells, [](const SampleCell& cell) {
      return cell.kind == Kind::number && cell.text.find_first_of(".,") != std::string::npos;
    });
    // The range of fewer than five rows says little of the next.
    const bool unlike = (whole && 2 * fractions > cells && numbers.size() > 1) ||
                        (rows.size() >= 5 && 2 * far > numbers.size());

    // Wavelengths and years come in order, mostly in equal steps, and pandas counts from 0. The
    // fewer the numbers, the likelier a row is to be in order by chance.
    const bool titled = numbers.size() < record.cells.size();
    const bool in_order =
        std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater());
    const double step = numbers.size() > 1 ? numbers[1] - numbers[0] : 1;
    const bool even = std::ranges::adjacent_find(numbers, [&](double left, double right) {
                        return std::fabs(right - left - step) > 1e-6 * std::fabs(step);
                      }) == numbers.end();
    const bool from_zero = even && whole && numbers[0] == 0 && step == 1 && numbers.size() > 1;
    const bool ordered = from_zero || (even && numbers.size() >= (titled ? 3 : 4)) ||
                         (in_order && numbers.size() >= 6);

    const bool word_at_edge =
        like.clash > 0 && in_order &&
        (record.cells[0].kind == Kind::text || record.cells.back().kind == Kind::text);
    const bool target_name = std::ranges::any_of(record.cells, [](const SampleCell& cell) {
      return cell.text.size() > 1 && is_target_name(cell.text);
    });
    const bool decisive = target_name || (from_zero && numbers.size() >= 6) ||
                          (corner && starts_with_row_names(rows)) || word_at_edge;
    const int shown = decisive && !strict                                 ? 2
                      : decisive || corner || like.clash + like.novel > 0 ? 1
                                                                          : 0;
    return shown + (unlike ? 1 : 0) + (ordered ? 1 : 0);
  }

  /// About how many cells of a line are unlike names; lower if the model or an option knows them.
  [[nodiscard]] double cost_as_names(std::size_t index) const {
    const SampleRecord& record = records_[index];
    const bool numeric_names = signs_of_names(index) >= 2;
    // Each of the small costs only breaks a tie: it is less than one cell that is no name.
    double cost = (record.comment ? 0.5 : 0.0) + (record.cells.size() != body_.width ? 0.3 : 0.0);
    std::set<std::string_view> seen;
    for (std::size_t column = 0; column < body_.width; ++column) {
      const std::string_view text =
          column < record.cells.size() ? record.cells[column].text : std::string_view();
      if (text.empty()) {
        cost += column > 0 && columns_[column].filled ? 1 : 0;
      } else if (!seen.insert(text).second || is_description(text) || text.ends_with(':') ||
                 !(is_word(text) || numeric_names)) {
        cost += 1;
      } else if (is_target_name(text)) {
        cost -= 0.3;
      } else if (text.find(' ') != text.npos && !text.ends_with(')') && !text.ends_with(']')) {
        cost += 0.2;
      }
    }
    return cost - static_cast<double>(body_.width * known_.count_names(record));
  }

  [[nodiscard]] bool may_be_names(std::size_t index) const {
    const SampleRecord& record = records_[index];
    const auto [agree, clash, units, slips, novel] = compare(index);
    const auto filled =
        static_cast<std::size_t>(std::ranges::count(columns_, true, &ColumnPattern::filled));
    const std::size_t texts =
        record.count(Kind::text) + (record.cells[0].kind == Kind::empty ? 1 : 0);
    const bool lacks_row_names = record.all_cells + 1 == body_.width &&
                                 starts_with_row_names(std::span(records_).subspan(index + 1));
    // Between spaces, a name of two words would shift the names after it.
    const bool too_wide =
        record.cells.size() > body_.width && (delimiter_ == ' ' || record.comment);
    if (too_wide || (record.all_cells < body_.width && !lacks_row_names)) return false;
    if (record.comment && cost_as_names(index) > 0.5 + 0.5 * static_cast<double>(filled) - 0.1)
      return false;
    return signs_of_names(index) >= 2 ||
           (2 * texts > filled && clash + slips + (has_numbers_ ? 0 : novel) > 0);
  }

  [[nodiscard]] std::optional<std::size_t> best_names_above(std::size_t first) const {
    // Instruments write up to about five lines under their names. Looking further would take a line
    // of the preamble for the names of a table that has none.
    constexpr std::size_t most_lines = 8;
    std::optional<std::size_t> best;
    double best_cost = HUGE_VAL;
    double distance = 0;
    for (std::size_t index = first; index-- > 0 && first - index <= most_lines;) {
      const SampleRecord& record = records_[index];
      const bool under_lone_line =
          std::ranges::count_if(std::span(records_).first(index), [](const SampleRecord& above) {
            return !above.comment && above.filled() > 1;
          }) == 1;
      // A setting, such as "Points,12", ends the search, unless it may be a first row with a slip.
      const Likeness like = compare(index);
      const bool setting = !record.comment && like.agree > 0 && like.clash > 0 &&
                           !describes_columns(index) &&
                           (record.filled() == 2 || !has_body_width(record));
      if (setting && index > 0 && !(under_lone_line && index + 1 == first)) break;
      if (best && !touches_next(index)) distance += 0.3;
      if (may_be_names(index) &&
          (!record.comment || index + 1 == first || known_.count_names(record) > 1) &&
          cost_as_names(index) + distance < best_cost) {
        best = index;
        best_cost = cost_as_names(index) + distance;
      }
      // Of equal lines the lowest wins. Above two columns, pairs of a key and a value are common.
      distance += record.comment ? 0.0 : body_.width == 2 ? 0.5 : 0.1;
    }
    if (best || first == 0) return best;

    // Names that do not fit may mean that the rows are divided wrongly, as at decimal commas. They
    // are taken, so that the first row is refused.
    const SampleRecord& above = records_[first - 1];
    const bool maybe_split =
        delimiter_ == ',' && records_[first].source.find('.') == std::string_view::npos;
    const bool like_names = !above.comment && above.filled() > 1 &&
                            above.filled() == above.all_cells &&
                            above.count(Kind::text) == above.filled() && touches_next(first - 1);
    if (like_names && (first == 1 || maybe_split || known_.count_names(above) > 0))
      return first - 1;
    return {};
  }

  /// Where too few texts recur to show a pattern, the first full line is names unless it recurs.
  [[nodiscard]] TableTop without_pattern() const {
    for (std::size_t index = 0; index <= body_.first; ++index) {
      if (known_.count_names(records_[index]) > 0 && !records_[index].comment)
        return {index, index + 1};
    }
    std::size_t first = 0;
    while (first + 1 < records_.size() && compare(first).agree == 0 &&
           (records_[first].comment || 2 * records_[first].filled() <= body_.width)) {
      ++first;
    }
    const SampleRecord& record = records_[first];
    const bool known = std::ranges::any_of(
        record.cells, [&](const SampleCell& cell) { return known_.is_value(cell); });
    bool names =
        !known && 2 * (compare(first).agree + record.count(Kind::missing)) < record.filled();
    // Among few labels, the first may well be the only one of its class.
    constexpr std::size_t few_labels = 20;
    if (request_.labels && record.filled() == 1 && records_.size() <= few_labels) {
      names = names && is_target_name(record.cells.back().text);
    }
    return request_.options.header.value_or(names) ? TableTop{first, first + 1}
                                                   : TableTop{{}, first};
  }

  [[nodiscard]] bool has_body_width(const SampleRecord& record) const {
    return record.cells.size() <= body_.all_cells && record.all_cells >= body_.width;
  }
  [[nodiscard]] bool touches_next(std::size_t index) const {
    return records_[index].end_line == records_[index + 1].first_line;
  }

  const std::vector<SampleRecord>& records_;
  Body body_;
  char delimiter_;
  const SourceRequest& request_;
  KnownWords known_;
  bool has_numbers_ = false;
  std::vector<ColumnPattern> columns_;
  /// For each record: whether it is enough like a row to add to the columns' patterns.
  std::vector<bool> in_pattern_;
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
  return TopFinder(sample, request).find();
}

TableTop find_live_top(const TableSample& sample, const SourceRequest& request) {
  if (sample.records.empty()) return {};
  const KnownWords known(request);
  const SampleRecord& first = sample.records.front();
  const Schema& schema = *request.schema;
  // A header may lack names that the model needs. A comment in words may hold one by chance.
  const std::size_t names = known.count_names(first);
  const auto features =
      static_cast<std::size_t>(std::ranges::count_if(schema.columns, &Column::gives_features));
  const bool prose = first.comment && sample.syntax.delimiter == ' ';
  const bool like_row =
      first.count(Kind::number) >= std::max<std::size_t>(1, number_columns(schema));
  const bool header = names > (prose ? 1 : 0) && (names >= std::max<std::size_t>(1, features) ||
                                                  (names > 1 && 2 * names >= features) ||
                                                  (!like_row && has_model_width(first, request)));
  if (!request.options.header.value_or(header)) return {};

  const std::vector<std::size_t> places = places_by_name(schema, names_in(first));
  const auto describes_columns = [&](const SampleRecord& record) {
    bool has_word = false;
    for (std::size_t index = 0; index < places.size(); ++index) {
      if (places[index] >= record.cells.size()) continue;
      const SampleCell& cell = record.cells[places[index]];
      if (cell.kind == Kind::number || known.is_value(cell) || is_date(cell.text)) return false;
      const bool numeric = schema.columns[index].role == ColumnRole::number;
      has_word = has_word || (numeric && cell.kind == Kind::text && is_word(cell.text));
    }
    return has_word;
  };
  std::size_t row = 1;
  while (row < sample.records.size() && !sample.records[row].comment &&
         describes_columns(sample.records[row])) {
    ++row;
  }
  return {0, row};
}

bool is_banner(std::string_view line, const SourceRequest& request) {
  const TableSample sample = divide_sample(line, request.options, false);
  if (sample.records.empty()) return !line.empty();
  if (find_live_top(sample, request).names) return false;
  const SampleRecord& record = sample.records.front();
  if (record.comment || !has_model_width(record, request)) return true;
  if (record.count(Kind::text) == 0) return false;
  const Schema& schema = *request.schema;
  const bool only_numbers = schema.task == Task::regress && request.options.ignore.empty() &&
                            number_columns(schema) + schema.targets.size() >= schema.columns.size();
  const KnownWords known(request);
  return only_numbers || (2 * record.count(Kind::number) < number_columns(schema) &&
                          std::ranges::none_of(record.cells, [&](const SampleCell& cell) {
                            return known.is_value(cell);
                          }));
}

}  // namespace fitlet::data
