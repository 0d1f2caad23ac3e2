#include "data/readers/table_pattern.hpp"

#include <algorithm>
#include <span>

namespace fitlet::data {

using Kind = SampleCell::Kind;

bool is_word(std::string_view text) {
  text = without_single_quotes(text);
  if (text.empty() || is_one_of(text, {"inf", "infinity"})) return false;
  const bool starts_with_letter = is_letter(text[0]) || (text[0] & 0x80) != 0;
  return starts_with_letter || (text[0] != '-' && std::ranges::none_of(text, is_digit));
}

namespace {

/// Symbols of up to three letters joined by / or ^, as in t/ha and W/m^2, or the form of a date.
/// Among labels, such a text is as likely to be one of them, as A/B is.
bool is_built_of_symbols(std::string_view text) {
  std::size_t letters = 0;
  std::size_t longest = 0;
  for (const char c : text) longest = std::max(longest, letters = is_letter(c) ? letters + 1 : 0);
  const bool unit = longest > 0 && longest <= 3 && text.find_first_of("/^") != text.npos &&
                    text.find(' ') == text.npos && !is_date(text);
  const auto has = [&](const char* part) { return lowered(text).find(part) != std::string::npos; };
  return unit || has("yyyy") || has("hh:mm");
}

}  // namespace

bool is_description(std::string_view text) {
  constexpr std::string_view symbols =
      " s ms us min h d Hz kHz rpm m mm cm um nm km g kg mg N kN Nm Pa hPa kPa MPa bar mbar psi"
      " V mV A mA W kW kWh J K dB ppm ml mL m/s km/h - % ";
  constexpr std::string_view words =
      " unit units ticker utc smp sec second seconds volt volts deg degc degf int integer int64 "
      "float"
      " float64 double real numeric continuous discrete nominal categorical string str bool meta ";
  const std::string padded = ' ' + std::string(text) + ' ';
  return text.starts_with('[') || text.starts_with('(') || text.starts_with("°") ||
         text.starts_with("µ") || is_built_of_symbols(text) ||
         (text.find(' ') == text.npos &&
          (symbols.find(padded) != text.npos || words.find(lowered(padded)) != text.npos));
}

TablePattern::TablePattern(const TableSample& sample, const SourceRequest& request)
    : sample_(sample), schema_(request.schema) {
  const Body& body = sample.body;
  for (const SampleRecord& record : std::span(sample.records).subspan(body.first, body.size)) {
    has_numbers_ = has_numbers_ || (!record.comment && record.count(Kind::number) > 0);
  }
  columns_.reserve(body.width);
  for (std::size_t column = 0; column < body.width; ++column) {
    const ColumnPattern& pattern = columns_.emplace_back(learn(column));
    filled_columns_ += pattern.filled ? 1 : 0;
    typed_columns_ += pattern.holds == Holds::numbers || pattern.holds == Holds::labels ? 1 : 0;
  }
  const DataOptions& options = request.options;
  for (const auto* list : {&options.target, &options.ignore, &options.categorical, &options.keep}) {
    for (const std::string& name : *list) names_.insert(name_key(name));
  }
  if (schema_ == nullptr || !schema_->has_names()) return;
  for (const Column& column : schema_->columns) {
    names_.insert(name_key(column.name));
    if (column.gives_features()) features_.push_back(name_key(column.name));
  }
}

bool TablePattern::is_like_body(const SampleRecord& record) const {
  return !record.comment && sample_.body.takes(record) &&
         (!has_numbers_ || record.count(Kind::number) > 0);
}

TablePattern::ColumnPattern TablePattern::learn(std::size_t column) const {
  ColumnPattern pattern;
  std::size_t numbers = 0;
  std::size_t texts = 0;
  for (std::size_t index = 0; index < sample_.records.size(); ++index) {
    const SampleRecord& record = sample_.records[index];
    if (column >= record.cells.size() || !is_like_body(record)) continue;
    const SampleCell& cell = record.cells[column];
    if (cell.kind == Kind::text) pattern.texts.push_back(cell.text);
    if (index < sample_.body.first) continue;
    pattern.filled = pattern.filled || cell.kind != Kind::empty;
    numbers += cell.kind == Kind::number ? 1 : 0;
    texts += cell.kind == Kind::text ? 1 : 0;
  }
  const std::string_view last = texts > 0 ? pattern.texts.back() : "";
  std::vector<std::string_view>& all = pattern.texts;
  std::ranges::sort(all);
  std::size_t& lone = pattern.lone;
  for (std::size_t at = 0; at < all.size(); ++at) {
    lone += (at == 0 || all[at - 1] != all[at]) && (at + 1 == all.size() || all[at + 1] != all[at])
                ? 1
                : 0;
  }
  // Up to a third of the labels may be lone. With more, a rare label in the first row passes for a
  // name; with fewer, the names of a table of a few rows pass for a row.
  pattern.holds = 3 * numbers > 2 * texts               ? Holds::numbers
                  : is_date(last)                       ? Holds::dates
                  : texts > 0 && 3 * lone <= all.size() ? Holds::labels
                  : std::ranges::any_of(last, is_digit) ? Holds::codes
                                                        : Holds::free_text;
  return pattern;
}

Likeness TablePattern::compare(std::size_t record) const {
  const std::vector<SampleCell>& cells = sample_.records[record].cells;
  const std::size_t itself = is_like_body(sample_.records[record]) ? 1 : 0;
  Likeness found{.odd_label =
                     (cells[0].kind == Kind::empty && columns_[0].holds == Holds::labels) ||
                     (cells.size() + 1 == columns_.size() &&
                      sample_.records[record].fits(columns_.size()) &&
                      columns_.back().holds == Holds::labels)};
  for (std::size_t column = 0; column < std::min(columns_.size(), cells.size()); ++column) {
    const SampleCell& cell = cells[column];
    const auto& [holds, filled, lone, texts] = columns_[column];
    if (cell.kind == Kind::number && holds == Holds::numbers) ++found.agree;
    if (cell.kind != Kind::text) continue;
    if (std::ranges::equal_range(texts, cell.text).size() > itself ||
        (holds == Holds::dates ? is_date(cell.text)
                               : holds != Holds::numbers && is_known_value(cell))) {
      ++found.agree;
    } else if ((holds <= Holds::labels && is_description(cell.text) &&
                !(holds == Holds::labels && is_built_of_symbols(cell.text))) ||
               (cell.text.size() > 1 && is_target_name(cell.text))) {
      ++found.descriptions;
      ++found.clash;
    } else if (holds == Holds::numbers || holds == Holds::dates) {
      ++(is_word(cell.text) ? found.clash : found.slips);
    } else if (holds == Holds::labels ||
               (holds == Holds::codes && std::ranges::none_of(cell.text, is_digit))) {
      ++found.novel;
      found.odd_label = found.odd_label || (holds == Holds::labels && lone <= itself);
    }
    if (column == 0 && holds == Holds::dates && found.clash > 0)
      found.word_for_date = std::ranges::none_of(cell.text, is_digit);
  }
  return found;
}

bool TablePattern::is_known_value(const SampleCell& cell) const {
  const auto has = [&](const auto& values) { return std::ranges::count(values, cell.text) > 0; };
  return schema_ != nullptr &&
         (has(schema_->labels) || std::ranges::any_of(schema_->columns, has, &Column::categories));
}

bool TablePattern::has_known_value(const SampleRecord& record) const {
  return std::ranges::any_of(record.cells,
                             [&](const SampleCell& cell) { return is_known_value(cell); });
}

std::size_t TablePattern::count_known_names(const SampleRecord& record) const {
  if (names_.empty()) return 0;
  std::size_t texts = 0;
  std::set<std::string> keys;
  for (const SampleCell& cell : record.cells) {
    const std::string& key = *keys.insert(name_key(cell.text)).first;
    if (cell.kind == Kind::text && names_.contains(key) && !is_known_value(cell)) ++texts;
  }
  // Numbers count only if they name every feature once. A row may hold one or two digits by chance,
  // so those must also come first and be followed by no other number.
  const auto is_found = [&](const std::string& name) { return keys.contains(name); };
  if (features_.empty() || keys.size() < record.filled() ||
      !std::ranges::all_of(features_, is_found))
    return texts;
  const bool by_chance = features_.size() <= 2 && features_[0].size() <= 1 &&
                         (record.cells[record.cells[0].text.empty() ? 1 : 0].text != features_[0] ||
                          !names_.contains(name_key(record.cells.back().text)));
  return by_chance ? texts : std::max(texts, features_.size());
}

}  // namespace fitlet::data
