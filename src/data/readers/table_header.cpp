#include "data/readers/table_header.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include "data/columns.hpp"
#include "data/text.hpp"

namespace fitlet::data {
namespace {

using Kind = SampleCell::Kind;
using data::lowered;

std::size_t count_of(Kind kind, const SampleRecord& record) {
  return static_cast<std::size_t>(std::ranges::count(record.cells, kind, &SampleCell::kind));
}

std::size_t number_columns(const Schema& schema) {
  if (schema.columns.empty()) return schema.features;
  return static_cast<std::size_t>(
      std::ranges::count(schema.columns, ColumnRole::number, &Column::role));
}

bool is_category(const SampleCell& cell, const Schema& schema) {
  return std::ranges::any_of(schema.columns, [&](const Column& column) {
    return std::ranges::count(column.categories, cell.text) > 0;
  });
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

/// Whether a lone record is a header, though it may lack names that the model needs.
bool is_like_model_header(const TableSample& sample, const SourceRequest& request) {
  const SampleRecord& record = sample.records.front();
  const Schema& schema = *request.schema;
  const std::vector<std::string> names = heading_of(schema).names;
  if (std::ranges::equal(record.cells, names, {}, &SampleCell::text)) return true;
  const bool like_row =
      count_of(Kind::number, record) >= std::max<std::size_t>(1, number_columns(schema));
  if (like_row || !has_model_width(record, request)) return false;
  std::set<std::string> known;
  for (const std::string& name : names) known.insert(lowered(name));
  for (const std::string& label : schema.labels) known.erase(lowered(label));
  const auto is_name = [&](const SampleCell& cell) {
    return cell.kind == Kind::text && known.contains(lowered(cell.text)) &&
           !is_category(cell, schema);
  };
  // A comment in words may hold one by chance.
  const bool prose = record.comment && sample.syntax.delimiter == ' ';
  return std::ranges::count_if(record.cells, is_name) > (prose ? 1 : 0);
}

class TopFinder {
 public:
  TopFinder(const TableSample& sample, const SourceRequest& request)
      : records_(sample.records), width_(sample.width), request_(request), numeric_(width_) {
    // The lower half is clear of titles.
    std::vector<int> lead(width_);
    for (const SampleRecord& record : std::span(records_).subspan(records_.size() / 2)) {
      for (std::size_t column = 0; column < record.cells.size() && record.fits(width_); ++column) {
        const Kind kind = record.cells[column].kind;
        lead[column] += kind == Kind::number ? 3 : kind == Kind::text ? -2 : 0;
      }
    }
    for (std::size_t column = 0; column < width_; ++column) numeric_[column] = lead[column] > 0;
  }

  [[nodiscard]] TableTop find() const {
    const std::optional<bool> header = request_.options.header;
    if (header == false) return {};
    if (const auto named = find_model_names()) return {*named, true};
    if (request_.live) return {0, header.value_or(false)};
    TableTop top = std::ranges::count(numeric_, true) > 0 ? above_numbers() : above_texts();
    top.header = top.header || header.value_or(false);
    return top;
  }

 private:
  /// The first record that has at least half of the names of the model's features.
  [[nodiscard]] std::optional<std::size_t> find_model_names() const {
    if (request_.schema == nullptr || !request_.schema->has_names()) return {};
    std::set<std::string> names;
    for (const Column& column : request_.schema->columns) {
      if (column.gives_features()) names.insert(lowered(column.name));
    }
    for (std::size_t index = 0; index < records_.size(); ++index) {
      std::set<std::string> found;
      bool has_text = false;
      for (const SampleCell& cell : records_[index].cells) {
        if (!names.contains(lowered(cell.text))) continue;
        found.insert(lowered(cell.text));
        has_text = has_text || cell.kind == Kind::text;
      }
      if (found.size() == names.size() ||
          (has_text && 2 * found.size() >= names.size() && found.size() > 1)) {
        if (has_text || names.size() > 2) return index;
      }
      if (is_row(index)) break;
    }
    return {};
  }

  /// Whether a record has numbers where the table does.
  [[nodiscard]] bool is_row(std::size_t index) const {
    const SampleRecord& record = records_[index];
    if (record.comment) return false;
    std::size_t values = 0;
    std::size_t texts = 0;
    bool typos = true;
    for (std::size_t column = 0; column < std::min(width_, record.cells.size()); ++column) {
      const SampleCell& cell = record.cells[column];
      if (!numeric_[column] || cell.kind == Kind::empty) continue;
      ++(cell.kind == Kind::text ? texts : values);
      typos = typos && std::ranges::any_of(cell.text, is_digit);
    }
    if (values > texts) return true;
    return record.filled() == width_ && (values == texts || (typos && recurring_texts(index) > 0));
  }

  [[nodiscard]] bool recurs(std::size_t index, std::size_t column) const {
    return std::ranges::any_of(
        std::span(records_).subspan(index + 1), [&](const SampleRecord& other) {
          return column < other.cells.size() &&
                 other.cells[column].text == records_[index].cells[column].text;
        });
  }

  [[nodiscard]] std::size_t recurring_texts(std::size_t index) const {
    std::size_t count = 0;
    for (std::size_t column = 0; column < records_[index].cells.size(); ++column) {
      if (records_[index].cells[column].kind == Kind::text && recurs(index, column)) ++count;
    }
    return count;
  }

  /// Whether a record that could be a row is a header whose names are numbers.
  [[nodiscard]] bool has_numeric_names(std::size_t index) const {
    const std::vector<SampleCell>& cells = records_[index].cells;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (cells[column].kind != Kind::text || recurs(index, column)) continue;
      const std::string name = lowered(cells[column].text);
      const auto is_asked = [&](const std::string& target) { return lowered(target) == name; };
      if (name.size() > 1 && is_target_name(name)) return true;
      if (std::ranges::any_of(request_.options.target, is_asked)) return true;
    }
    // pandas numbers the columns that have no names.
    const std::size_t first = cells.front().kind == Kind::empty ? 1 : 0;
    std::size_t end = first;
    while (end < cells.size() && cells[end].text == std::to_string(end - first)) ++end;
    const bool numbered =
        end == cells.size() ||
        (end + 1 == cells.size() && cells[end].kind == Kind::text && !recurs(index, end));
    const auto has_fraction = [](const SampleCell& cell) {
      return cell.kind == Kind::number && cell.text.find_first_of(".,") != std::string::npos;
    };
    const bool unlike_rows =
        index + 1 < records_.size() && 2 * static_cast<std::size_t>(std::ranges::count_if(
                                               records_[index + 1].cells, has_fraction)) >=
                                           end - first;
    return numbered && end - first >= (unlike_rows ? 2 : 6);
  }

  [[nodiscard]] bool is_complete(std::size_t index) const {
    const SampleRecord& record = records_[index];
    const bool unnamed_first = record.cells.front().kind == Kind::empty;
    return record.cells.size() == width_ && record.filled() + (unnamed_first ? 1 : 0) == width_;
  }

  [[nodiscard]] bool touches_next(std::size_t index) const {
    return index + 1 == records_.size() ||
           records_[index].end_line == records_[index + 1].first_line;
  }

  [[nodiscard]] TableTop above_numbers() const {
    std::size_t first_row = 0;
    while (first_row < records_.size() && !is_row(first_row)) ++first_row;

    // Of several complete records the first is the header, so that a row with slips in it, or a row
    // of units, is reported and not passed over. A comment is the header only if nothing else is.
    std::optional<std::size_t> header;
    for (std::size_t index = first_row; index-- > 0;) {
      if (header && !touches_next(index)) break;
      if (is_complete(index) && (!records_[index].comment || index + 1 == first_row))
        header = index;
    }
    if (header) return {*header, true};
    if (first_row < records_.size() && has_numeric_names(first_row)) return {first_row, true};
    if (first_row > 0) {
      const SampleRecord& above = records_[first_row - 1];
      const bool like_names = touches_next(first_row - 1) || 2 * above.filled() > width_;
      // A stream may be joined in the middle of a row.
      const bool part_of_row =
          request_.first_lines > 0 && std::ranges::any_of(above.cells, [](const SampleCell& cell) {
            return cell.kind == Kind::number && !cell.quoted;
          });
      if (!above.comment && above.filled() > 1 && like_names && !part_of_row)
        return {first_row - 1, true};
    }
    return {first_row, false};
  }

  /// Without numbers to go by, names are the texts that do not come again in their columns.
  [[nodiscard]] TableTop above_texts() const {
    std::size_t first = 0;
    while (first + 1 < records_.size() &&
           (records_[first].comment || 2 * records_[first].filled() <= width_) &&
           recurring_texts(first) == 0) {
      ++first;
    }
    if (first >= records_.size()) return {};
    const SampleRecord& record = records_[first];
    if (request_.labels && record.filled() == 1 && recurring_texts(first) == 0) {
      return {first, is_target_name(record.cells.back().text) || records_.size() > 20};
    }
    if (request_.schema != nullptr) {
      for (const SampleCell& cell : record.cells) {
        if (is_category(cell, *request_.schema)) return {first, false};
      }
    }
    return {first, 2 * recurring_texts(first) < record.filled()};
  }

  const std::vector<SampleRecord>& records_;
  std::size_t width_;
  const SourceRequest& request_;
  std::vector<bool> numeric_;
};

}  // namespace

bool is_banner(std::string_view line, const SourceRequest& request) {
  const TableSample sample = divide_sample(line, request.options.delimiter, false);
  if (sample.records.empty()) return !line.empty();
  if (find_table_top(sample, request).header) return false;
  const SampleRecord& record = sample.records.front();
  if (record.comment || !has_model_width(record, request)) return true;
  const Schema& schema = *request.schema;
  const std::size_t texts = count_of(Kind::text, record);
  const auto text_columns = static_cast<std::size_t>(std::ranges::count_if(
      schema.columns, [](const Column& column) { return column.role != ColumnRole::number; }));
  const bool only_numbers = schema.task == Task::regress && text_columns == schema.targets.size() &&
                            request.options.ignore.empty();
  if (texts > 0 && only_numbers) return true;
  return texts > 0 && 2 * count_of(Kind::number, record) < number_columns(schema) &&
         std::ranges::none_of(
             record.cells, [&](const SampleCell& cell) { return is_category(cell, schema); });
}

TableTop find_table_top(const TableSample& sample, const SourceRequest& request) {
  if (sample.records.empty()) return {};
  if (request.live && !request.options.header && is_like_model_header(sample, request))
    return {0, true};
  return TopFinder(sample, request).find();
}

}  // namespace fitlet::data
