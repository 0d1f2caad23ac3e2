#include "data/readers/table_sample.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "data/limits.hpp"
#include "data/text.hpp"

namespace fitlet::data {
namespace {

using Kind = SampleCell::Kind;

Kind kind_of(std::string_view text) {
  if (text.empty()) return Kind::empty;
  if (!std::isnan(to_number(text))) return Kind::number;
  if (!text.starts_with(',') && !text.ends_with(',') && !std::isnan(to_number(text, ','))) {
    return Kind::number;
  }
  return is_missing(text) ? Kind::missing : Kind::text;
}

std::vector<SampleRecord> divide(std::string_view text, TableSyntax syntax) {
  std::vector<SampleRecord> records;
  std::uint64_t lines = 0;
  for (std::size_t byte = 0; byte < text.size();) {
    SampleRecord record{.cells = {}, .first_byte = byte, .first_line = lines};
    record.comment = text.substr(byte).starts_with("# ");
    CellCursor cursor(text.substr(byte + (record.comment ? 2 : 0)), syntax);
    do {
      const std::string_view cell = cursor.take_cell();
      record.broken = record.broken || cursor.was_broken();
      // One past the limit is enough to refuse the table.
      if (++record.all_cells > max_columns + 1 || cell.empty()) continue;
      record.cells.resize(record.all_cells - 1);
      record.cells.push_back({std::string(cell), kind_of(cell), cursor.was_quoted()});
    } while (cursor.next_cell());
    record.end_byte = byte = static_cast<std::size_t>(cursor.position() - text.data());
    record.end_line = lines += cursor.lines();
    if (!record.cells.empty()) records.push_back(std::move(record));
  }
  return records;
}

std::size_t count_fitting(const std::vector<SampleRecord>& records, std::size_t width) {
  return static_cast<std::size_t>(std::ranges::count_if(
      records, [&](const SampleRecord& record) { return !record.comment && record.fits(width); }));
}

/// On a tie, titles must lose to rows, and empty columns at the end do not count.
std::size_t usual_width(const std::vector<SampleRecord>& records) {
  const auto rank = [&](const SampleRecord& record) {
    const std::size_t width = record.cells.size();
    return std::tuple(count_fitting(records, width), records.back().fits(width), ~width);
  };
  const SampleRecord* best = nullptr;
  for (const SampleRecord& record : records) {
    if (best != nullptr && best->cells.size() == record.cells.size()) continue;
    if (best == nullptr || rank(record) > rank(*best)) best = &record;
  }
  return best == nullptr ? 1 : best->cells.size();
}

/// High if the records have the same number of cells and the cells are numbers.
double regularity(const TableSample& sample) {
  if (sample.width == 1 && (sample.records.empty() || sample.records.back().all_cells == 1))
    return 0.0;
  double score = 0.0;
  for (const SampleRecord& record : sample.records) {
    if (record.comment || !record.fits(sample.width)) continue;
    const auto texts = std::ranges::count(record.cells, Kind::text, &SampleCell::kind);
    score += 1.5 - static_cast<double>(texts) / static_cast<double>(sample.width);
  }
  // Spaces also occur in text and as padding, so they need a clear lead.
  const bool all_numbers =
      std::ranges::count(sample.records.back().cells, Kind::text, &SampleCell::kind) == 0;
  const double trust = sample.syntax.delimiter != ' ' ? 1.0 : all_numbers ? 0.95 : 0.7;
  return trust * score / static_cast<double>(sample.records.size());
}

}  // namespace

std::size_t SampleRecord::filled() const {
  return cells.size() -
         static_cast<std::size_t>(std::ranges::count(cells, Kind::empty, &SampleCell::kind));
}

TableSample divide_sample(std::string_view text, std::optional<char> delimiter, bool multiline) {
  const auto divide_at = [&](char at) {
    TableSample sample{.syntax = {at, multiline}, .records = divide(text, {at, multiline})};
    sample.width = usual_width(sample.records);
    return sample;
  };
  if (delimiter) return divide_at(*delimiter);

  TableSample best;
  double best_score = 0.0;
  for (const char candidate : {'\t', ';', '|', ',', ' '}) {
    if (text.find(candidate == ' ' && text.find(' ') == std::string_view::npos
                      ? '\t'
                      : candidate) == std::string_view::npos) {
      continue;
    }
    TableSample sample = divide_at(candidate);
    if (const double score = regularity(sample); score > best_score) {
      best = std::move(sample);
      best_score = score;
    }
  }
  return best_score > 0.0 ? best : divide_at(',');
}

}  // namespace fitlet::data
