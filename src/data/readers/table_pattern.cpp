#include "data/readers/table_pattern.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace fitlet::data {
namespace {

using Kind = SampleCell::Kind;

/// `list` has a space on each side of each word, in lower case.
bool is_listed(std::string_view text, std::string_view list) {
  return text.find(' ') == text.npos && list.find(' ' + lowered(text) + ' ') != list.npos;
}

/// Symbols of up to three letters joined by / or ^, as in t/ha and W/m^2.
bool is_compound_unit(std::string_view text) {
  std::size_t letters = 0;
  std::size_t longest = 0;
  for (const char c : text) longest = std::max(longest, letters = is_letter(c) ? letters + 1 : 0);
  return longest > 0 && longest <= 3 && text.find_first_of("/^") != text.npos &&
         text.find(' ') == text.npos && !is_date(text);
}

std::string without_digits(std::string_view text) {
  std::string rest(text);
  std::erase_if(rest, is_digit);
  return rest;
}

}  // namespace

bool is_word(std::string_view text) {
  text = without_single_quotes(text);
  if (text.empty() || is_one_of(text, {"inf", "infinity"})) return false;
  const bool starts_with_letter = is_letter(text[0]) || (text[0] & 0x80) != 0;
  return starts_with_letter || (text[0] != '-' && std::ranges::none_of(text, is_digit));
}

bool is_description(std::string_view text) {
  constexpr std::string_view words =
      " ms us ns min sec second seconds hz khz mhz rpm mm cm um nm km in inch ft metre meter meters"
      " kg mg lb lbf kn newton pa hpa kpa mpa bar mbar psi mv volt volts ma ohm kw kwh db dbm ppm"
      " ppb ml ntu lux celsius percent a.u. au usd eur utc smp avg unit units ticker symbol symbols"
      " int integer int64 float float64 double real numeric continuous discrete nominal categorical"
      " string str bool meta ";
  if (text.size() == 1) return std::string_view("smhdgNVAWJKC%-").find(text[0]) != text.npos;
  const auto starts = [&](const char* start) { return text.starts_with(start); };
  const auto has = [&](const char* part) { return lowered(text).find(part) != std::string::npos; };
  return starts("[") || starts("(") || starts("°") || starts("µ") || starts("deg") || has("yyyy") ||
         has("hh:mm") || is_compound_unit(text) || is_listed(text, words);
}

bool is_caption(std::string_view text) {
  return text.ends_with(':') || text.ends_with('=') ||
         is_listed(text, " comment device instrument model operator title ");
}

bool is_key(std::string_view text) {
  return is_caption(text) ||
         is_listed(text, " channel gain interval offset range scale serial ticker unit units ");
}

bool is_far_from(const SampleRecord& line, std::span<const SampleRecord> rows, double ranges) {
  std::size_t far = 0;
  for (std::size_t column = 0; column < line.cells.size(); ++column) {
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    for (const SampleRecord& row : rows) {
      if (column >= row.cells.size() || row.cells[column].kind != Kind::number) continue;
      least = std::min(least, row.cells[column].number);
      most = std::max(most, row.cells[column].number);
    }
    const double value = line.cells[column].number;
    const double reach = ranges * (most - least);
    far += least < most && (value > most + reach || value < least - reach) ? 1 : 0;
  }
  // The range of fewer than five rows says little of the next.
  return rows.size() >= 5 && 2 * far > line.count(Kind::number);
}

bool stands_apart(const SampleRecord& line, std::span<const SampleRecord> rows) {
  std::size_t fractions = 0;
  std::size_t numbers = 0;
  for (const SampleRecord& row : rows) {
    for (const SampleCell& cell :
         std::span(row.cells).first(std::min(row.cells.size(), line.cells.size()))) {
      fractions += cell.has_mark() ? 1 : 0;
      numbers += cell.kind == Kind::number ? 1 : 0;
    }
  }
  return (line.count(Kind::number) > 1 && !line.has_fraction() && 2 * fractions > numbers) ||
         is_far_from(line, rows, 1);
}

KnownTexts::KnownTexts(const SourceRequest& request) : schema_(request.schema) {
  const DataOptions& options = request.options;
  for (const auto* list : {&options.target, &options.features, &options.ignore,
                           &options.categorical, &options.keep, &options.group}) {
    for (const std::string& name : *list) names_.insert(name_key(name));
  }
  if (!options.time.empty()) names_.insert(name_key(options.time));
  if (schema_ == nullptr || !schema_->has_names()) return;
  for (const Column& column : schema_->columns) {
    names_.insert(name_key(column.name));
    if (column.gives_features()) features_.push_back(name_key(column.name));
  }
}

std::size_t KnownTexts::count_names(const SampleRecord& record) const {
  if (names_.empty()) return 0;
  std::size_t texts = 0;
  std::set<std::string> keys;
  for (const SampleCell& cell : record.cells) {
    const std::string& key = *keys.insert(name_key(cell.text)).first;
    if (cell.kind == Kind::text && names_.contains(key) && !is_value(cell)) ++texts;
  }
  // Numbers count only if they name every feature once. A row may hold one or two digits by chance,
  // so those must also come first and be followed by no other number.
  const auto is_found = [&](const std::string& name) { return keys.contains(name); };
  if (features_.empty() || keys.size() < record.filled() ||
      !std::ranges::all_of(features_, is_found))
    return texts;
  const bool by_chance = features_.size() <= 2 && features_[0].size() <= 1 &&
                         (record.cells[record.has_corner() ? 1 : 0].text != features_[0] ||
                          !names_.contains(name_key(record.cells.back().text)));
  return by_chance ? texts : std::max(texts, features_.size());
}

bool KnownTexts::is_value(const SampleCell& cell) const {
  const auto has = [&](const auto& values) { return std::ranges::count(values, cell.text) > 0; };
  return schema_ != nullptr && cell.kind == Kind::text &&
         (has(schema_->labels) || std::ranges::any_of(schema_->columns, has, &Column::categories));
}

bool KnownTexts::has_value(const SampleRecord& record) const {
  return std::ranges::any_of(record.cells, [&](const SampleCell& cell) { return is_value(cell); });
}

TablePattern::TablePattern(const TableSample& sample, const KnownTexts& known)
    : sample_(sample), known_(known) {
  const Body& body = sample.body;
  for (const SampleRecord& record : std::span(sample.records).subspan(body.first, body.size)) {
    has_numbers_ = has_numbers_ || (!record.comment && record.count(Kind::number) > 0);
  }
  for (std::size_t column = 0; column < body.width; ++column) {
    const Holds holds = columns_.emplace_back(learn(column)).holds;
    filled_columns_ += holds != Holds::nothing ? 1 : 0;
    typed_columns_ += holds == Holds::numbers || holds == Holds::labels ? 1 : 0;
  }
}

bool TablePattern::is_like_body(const SampleRecord& record) const {
  return !record.comment && sample_.body.takes(record) &&
         (!has_numbers_ || record.count(Kind::number) > 0);
}

TablePattern::ColumnPattern TablePattern::learn(std::size_t column) const {
  ColumnPattern pattern;
  auto& [holds, counts, lone, last] = pattern;
  std::size_t numbers = 0;
  std::size_t texts = 0;
  for (std::size_t index = 0; index < sample_.records.size(); ++index) {
    const SampleRecord& record = sample_.records[index];
    if (column >= record.cells.size() || !is_like_body(record)) continue;
    const SampleCell& cell = record.cells[column];
    // A column that mixes numbers and codes cuts the body short, so texts count above it too.
    if (cell.kind == Kind::text) ++counts[last = cell.text];
    if (index < sample_.body.first) continue;
    numbers += cell.kind == Kind::number ? 1 : 0;
    texts += cell.kind == Kind::text ? 1 : 0;
  }
  std::size_t all_texts = 0;
  for (const auto& [text, count] : counts) {
    all_texts += count;
    lone += count == 1 ? 1 : 0;
  }
  // Up to a third of the labels may be lone. With more, a rare label in the first row passes for a
  // name; with fewer, the names of a table of a few rows pass for a row.
  holds = numbers + texts == 0                  ? Holds::nothing
          : 3 * numbers > 2 * texts             ? Holds::numbers
          : is_period(last)                     ? Holds::dates
          : 3 * lone <= all_texts               ? Holds::labels
          : std::ranges::any_of(last, is_digit) ? Holds::codes
                                                : Holds::free_text;
  return pattern;
}

/// Names come again where files were joined, so a line's copies do not make its texts recur. If
/// more than a fifth of the lines are copies, they are the rows of a table with few combinations.
bool TablePattern::has_rare_copies(const SampleRecord& record, std::size_t copies) const {
  const std::vector<SampleRecord>& records = sample_.records;
  return is_like_body(record) && 5 * copies <= records.size() &&
         std::cmp_equal(std::ranges::count(records, record.source, &SampleRecord::source), copies);
}

Likeness TablePattern::compare(const SampleRecord& record) const {
  const std::size_t itself = is_like_body(record) ? 1 : 0;
  const std::size_t size = record.cells.size();
  Likeness like;
  if (record.has_corner() && columns_[0].holds == Holds::labels) ++like.odd_labels;
  if (size + 1 == columns_.size() && record.fits(size + 1) && columns_[size].holds == Holds::labels)
    ++like.odd_labels;
  for (std::size_t column = 0; column < std::min(columns_.size(), size); ++column) {
    const SampleCell& cell = record.cells[column];
    const auto& [holds, counts, lone, last] = columns_[column];
    if (cell.kind == Kind::number && holds == Holds::numbers) ++like.agree;
    if (cell.kind != Kind::text) continue;
    const std::size_t count = counts.contains(cell.text) ? counts.at(cell.text) : 0;
    if ((count > itself && !has_rare_copies(record, count)) ||
        (holds == Holds::codes && std::ranges::any_of(cell.text, is_digit) &&
         without_digits(cell.text) == without_digits(last)) ||
        (holds == Holds::dates ? is_period(cell.text)
                               : holds != Holds::numbers && known_.is_value(cell))) {
      ++like.agree;
      continue;
    }
    const bool plain_word = is_word(cell.text) && std::ranges::none_of(cell.text, is_digit);
    const bool description = is_description(cell.text);
    const bool misplaced = plain_word && (holds == Holds::dates || holds == Holds::nothing);
    if (column == 0) like.titled = misplaced || is_key(cell.text);
    // A word such as "class" is a name above whatever it stands.
    if (holds == Holds::numbers || holds == Holds::dates ||
        (cell.text.size() > 1 && is_target_name(cell.text))) {
      ++(description || is_word(cell.text) ? like.clash : like.slips);
    } else if (holds == Holds::labels || (holds == Holds::codes && plain_word)) {
      ++like.novel;
      if (holds == Holds::labels && lone <= (count == 1 ? 1U : 0U)) ++like.odd_labels;
    } else {
      continue;
    }
    like.descriptions += description ? 1 : 0;
  }
  return like;
}

}  // namespace fitlet::data
