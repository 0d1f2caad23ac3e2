#include "data/frames/frame_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/columns.hpp"
#include "data/frames/arrow_stream.hpp"
#include "data/frames/column_cells.hpp"
#include "data/limits.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

/// The rows that show which columns hold text: as many as show a text table's layout.
constexpr std::size_t top_rows = 200;

/// Cells in a piece. With more, they leave the L2 cache between one column and the next; with
/// fewer, each piece's words are looked up more often than they are used.
constexpr std::size_t piece_cells = std::size_t{1} << 14;
/// Rows in a piece of a wide table. With fewer, starting on a column costs more than its cells.
constexpr std::size_t least_piece_rows = 32;

std::size_t piece_rows(const Heading& heading) {
  return std::max(least_piece_rows, piece_cells / heading.columns());
}

/// Whether one of the values is a text that usually marks a gap, such as "NA".
bool has_mark(std::span<const std::string> values) {
  return std::ranges::any_of(values, [](const std::string& text) { return is_missing(text); });
}

/// Makes a column's values read as the model's classes or categories are spelled.
void adopt_spellings(std::span<const std::string> known, ColumnReading& reading) {
  reading.quoted = reading.quoted || has_mark(known);
  for (const std::string& text : known) {
    if (is_one_of(text, {"false"})) reading.truths[0] = text;
    if (is_one_of(text, {"true"})) reading.truths[1] = text;
    const double number = to_number(text);
    if (number == 0 || number == 1) reading.numeric_truths = true;
  }
}

class FrameSource final : public CellSource {
 public:
  FrameSource(const Frame& frame, const SourceRequest& request, CellSpool* spool)
      : stream_(frame.stream.get()), spool_(spool) {
    if (stream_ != nullptr) {
      stream_->claim();
      streamed_ = stream_->columns();
    }
    list_columns(frame);
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      if (columns_[index]->type.storage == Storage::float32)
        heading_.float32_columns.push_back(index);
    }
    const std::size_t top = rows_at_hand(top_rows);
    if (request.schema != nullptr) {
      follow_schema(*request.schema, request.options);
    } else {
      look_at_top(top, request.options);
    }
  }

  void select(std::vector<CellUse> uses, const std::vector<std::size_t>& /*optional*/) override {
    for (std::size_t index = 0; index < uses.size(); ++index) {
      readings_[index].use = uses[index];
      const ValueType& type = columns_[index]->type;
      if (type.storage != Storage::unreadable || uses[index] == CellUse::skip) continue;
      throw InvalidInput(
          fmt::format("{}: {} holds {}, which fitlet does not read\n"
                      "  hint: turn it into numbers or text, or leave it out with {}",
                      heading_.source, heading_.title(index), type.description, spelled("ignore")));
    }
  }

  void cut(Piece& piece) override {
    for (FrameColumn& column : streamed_) {
      // The last chunk stays, since it says where the next begins.
      const std::uint64_t taken = std::min(next_row_, column.rows() - 1);
      std::erase_if(column.chunks, [&](const Chunk& chunk) { return chunk.end_row() <= taken; });
    }
    const std::size_t wanted = piece_rows(heading_);
    const std::size_t at_hand = rows_at_hand(wanted + 1);
    piece.first_row = next_row_;
    piece.lines = std::min(wanted, at_hand);
    piece.last = at_hand <= wanted;
    next_row_ += piece.lines;
  }

  void parse(Piece& piece) const override {
    ColumnWriter writer(piece.cells, piece.first_row, piece.lines);
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      writer.write(*columns_[index], index, readings_[index]);
    }
  }

  void place(Piece& piece) override {
    if (spool_ != nullptr) spool_->write(piece.cells);
  }

  [[nodiscard]] double share_read() const override {
    return heading_.rows > 0U ? static_cast<double>(next_row_) / static_cast<double>(*heading_.rows)
                              : no_number;
  }

 private:
  void list_columns(const Frame& frame) {
    heading_.source = frame.name;
    for (const FrameColumn& column : streamed_) columns_.push_back(&column);
    for (const FrameColumn& column : frame.columns) columns_.push_back(&column);
    if (columns_.empty() || columns_.size() > max_columns) {
      throw InvalidInput(fmt::format("{}: there are {} columns, expected 1 to {}", frame.name,
                                     columns_.size(), max_columns));
    }
    for (const FrameColumn* const column : columns_) {
      heading_.names.emplace_back(trimmed(column->name));
    }
    const bool named = std::ranges::count(heading_.names, "") < std::ssize(heading_.names);
    heading_.row_names = marks_row_names(heading_.names);

    const auto add_beside = [&](const FrameColumn& column) {
      columns_.push_back(&column);
      heading_.names.emplace_back(named ? trimmed(column.name) : "");
    };
    std::ranges::for_each(frame.targets, add_beside);
    if (frame.weights) add_beside(*frame.weights);
    heading_.label_columns = frame.targets.size();
    heading_.weighted = frame.weights.has_value();

    readings_.resize(columns_.size());
    // Classes that come apart from the rows have gaps of their own, so "NA" is one of them.
    if (frame.targets.size() == 1) readings_[heading_.own_columns()].quoted = true;
    heading_.description = stream_ != nullptr ? "Arrow stream" : "table in memory";
    if (stream_ == nullptr) heading_.rows = columns_.front()->rows();
  }

  /// How many of the next `most` rows there are. A stream is read as far as that takes.
  std::size_t rows_at_hand(std::size_t most) {
    const FrameColumn& first = *columns_.front();
    while (stream_ != nullptr && first.rows() < next_row_ + most) {
      if (!stream_->read_into(streamed_)) stream_ = nullptr;
    }
    const bool ended = stream_ == nullptr;
    // The lengths of all columns are compared at the end, and as a stream outgrows the others.
    if (!lengths_agree_) {
      for (std::size_t index = streamed_.size(); index < columns_.size(); ++index) {
        const std::uint64_t rows = columns_[index]->rows();
        if (ended ? rows != first.rows() : rows < first.rows()) refuse_length(index);
      }
      lengths_agree_ = ended;
    }
    return std::min<std::uint64_t>(most, first.rows() - next_row_);
  }

  [[noreturn]] void refuse_length(std::size_t index) const {
    const bool is_weight = heading_.weighted && index + 1 == columns_.size();
    throw InvalidInput(fmt::format("{} has {}{}, but there are {} {}", heading_.source,
                                   stream_ == nullptr ? "" : "at least ",
                                   counted(columns_.front()->rows(), "row"),
                                   columns_[index]->rows(), is_weight ? "weights" : "targets"));
  }

  void follow_schema(const Schema& schema, const DataOptions& options) {
    const auto is_truth = [](const FrameColumn* column) { return column->type.is_truth(); };
    const auto has_marks = [](const Column& column) { return has_mark(column.categories); };
    if (std::ranges::none_of(columns_, is_truth) && !has_mark(schema.labels) &&
        std::ranges::none_of(schema.columns, has_marks) && schema.keys.empty()) {
      return;
    }
    const ColumnMatch match = match_columns(schema, heading_, options);
    for (const std::size_t index : match.keys) readings_[index].keys = true;
    for (std::size_t place = 0; place < match.places.size(); ++place) {
      const std::size_t index = match.places[place];
      if (index != nowhere) adopt_spellings(schema.columns[place].categories, readings_[index]);
    }
    for (const std::size_t index : match.targets) adopt_spellings(schema.labels, readings_[index]);
  }

  /// Tells the survey what the columns' types and their first rows show.
  void look_at_top(std::size_t rows, const DataOptions& options) {
    const bool numeric_targets = heading_.label_columns > 1 || options.task == Task::regress ||
                                 options.task == Task::multilabel;
    for (const std::size_t index : key_columns(heading_, options)) readings_[index].keys = true;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const FrameColumn& column = *columns_[index];
      const bool as_number = numeric_targets && index >= heading_.own_columns();
      ColumnType& type = heading_.types.emplace_back(ColumnType::unknown);
      if (column.name.starts_with("__index_level_")) {
        type = ColumnType::index;  // This is how pandas keeps its index in Arrow and Parquet.
      } else if (column.type.is_time()) {
        type = ColumnType::time;
      } else if (as_number) {
        readings_[index].numeric_truths = true;
      } else if (column.type.is_truth()) {
        type = ColumnType::text;
      } else if (column.type.is_text() || column.categorical) {
        // Among declared categories, and classes that come apart from the rows, "1.1" is not
        // "1.10".
        const bool declared = column.categorical ||
                              (index == heading_.own_columns() && options.task == Task::classify);
        const auto [has_text, has_number] = kinds_of_cell(column, rows);
        if (has_text) type = ColumnType::text;
        if (has_number && declared) type = ColumnType::category;
      }
    }
  }

  /// Whether the first rows of a column have a text, and whether a number.
  static std::pair<bool, bool> kinds_of_cell(const FrameColumn& column, std::size_t rows) {
    Cells cells;
    cells.reset(1);
    ColumnWriter(cells, 0, rows).write(column, 0, {});
    const auto is_number = [](double value) { return !std::isnan(value); };
    return {!cells.words.empty(), std::ranges::any_of(cells.values, is_number)};
  }

  /// Null once it has ended.
  ArrowStream* stream_;
  CellSpool* spool_;
  /// The stream's columns, with the chunks that are still needed.
  std::vector<FrameColumn> streamed_;
  std::vector<const FrameColumn*> columns_;
  std::vector<ColumnReading> readings_;
  std::uint64_t next_row_ = 0;
  bool lengths_agree_ = false;
};

/// The second pass over a stream. Its cells have all that the survey wanted, which is no less than
/// an encoder does.
class SpoolSource final : public CellSource {
 public:
  SpoolSource(CellSpool& spool, Heading heading) : spool_(spool) { heading_ = std::move(heading); }

  void cut(Piece& piece) override {
    spool_.read(piece.cells);
    piece.last = spool_.rows_read() == spool_.rows();
  }
  void parse(Piece& /*piece*/) const override {}

  [[nodiscard]] double share_read() const override {
    return static_cast<double>(spool_.rows_read()) / static_cast<double>(spool_.rows());
  }

 private:
  CellSpool& spool_;
};

}  // namespace

bool FrameInput::is_stream() const { return table_.frame().stream != nullptr; }

void FrameInput::prepare_to_rewind() {
  if (is_stream()) spool_.emplace();
}

bool FrameInput::rewind() {
  if (!spool_) return !is_stream();
  if (spool_->rewind()) return true;
  throw InvalidInput(
      table_.name() +
      ": gaps, or classes or categories that come late, take a second pass, and the temporary "
      "folder had no room for a copy of this stream\n"
      "  hint: set TMPDIR to a folder with more room, or learn the stream in parts");
}

std::unique_ptr<CellSource> FrameInput::open(const SourceRequest& request) {
  if (spool_ && first_heading_) return std::make_unique<SpoolSource>(*spool_, *first_heading_);
  auto source = std::make_unique<FrameSource>(table_.frame(), request, spool_ ? &*spool_ : nullptr);
  if (spool_) first_heading_ = source->heading();
  return source;
}

bool fits_one_piece(const Heading& heading) { return heading.rows <= piece_rows(heading); }

}  // namespace fitlet::data
