#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

#include "data/inference.hpp"
#include "data/readers/feed.hpp"
#include "data/survey.hpp"
#include "fitlet/data.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "platform/memory.hpp"

namespace fitlet {
namespace {

using Stop = data::Feed::Stop;

constexpr std::size_t unlimited = SIZE_MAX;
/// The schema is guessed from this many bytes of cells. From fewer, a rare category more often
/// costs a second pass; more would leave the cache before they are encoded.
constexpr std::size_t guess_bytes = std::size_t{4} << 20;

/// Whether the two encode complete rows alike.
bool same_encoding(const Schema& a, const Schema& b) {
  return a.task == b.task && a.features == b.features && a.labels == b.labels &&
         a.first_index == b.first_index &&
         std::ranges::equal(a.columns, b.columns, [](const Column& left, const Column& right) {
           return left.role == right.role && left.categories == right.categories;
         });
}

class TrainingScan {
 public:
  TrainingScan(data::DataFile& file, const RowSink& sink)
      : file_(file), sink_(sink), heading_(file.heading()), survey_(heading_, file.options()) {
    file.watch(survey_);
    file.watch_for_total(survey_.findings().targets);
  }

  /// Reads the file once if its cells take up to `held_bytes` or its top shows its schema.
  Dataset run(std::size_t held_bytes) {
    const bool whole = hold(held_bytes);
    const bool guessed = !whole && !sink_.every_row && feed_by_guess();
    if (!whole) file_.skip_rest();

    Dataset result;
    DataSummary found;
    result.schema = data::infer_schema(survey_.findings(), found);
    if (!guessed || !same_encoding(feed_->encoder().schema(), result.schema) ||
        !correct_fills(result.schema)) {
      feed_all(result.schema, whole);
    }
    if (block_.size() > 0) sink_.take(block_);
    result.summary = feed_->tally();
    result.summary.notes = std::move(found.notes);
    result.summary.warnings = std::move(found.warnings);
    file_.describe(feed_->encoder(), result.summary);
    return result;
  }

 private:
  /// Surveys the top of the file, and puts it back. Returns whether that is the whole file.
  bool hold(std::size_t most_bytes) {
    constexpr std::size_t check_step = std::size_t{16} << 20;
    std::deque<data::Parcel> held;
    std::size_t bytes = 0;
    const bool whole = !file_.deliver([&](const data::Parcel& parcel) {
      // A copy has no spare capacity, and leaves the reader its warm buffers.
      held.emplace_back().cells = parcel.cells;
      held_entries_ += parcel.cells.entries.values.size();
      const std::size_t before = std::exchange(bytes, bytes + parcel.cells.bytes());
      if (bytes / check_step > before / check_step) {
        // Encoding takes up to as much again.
        platform::require_memory(static_cast<double>(bytes + check_step),
                                 heading_.source + ": the rows so far",
                                 "use fewer rows; ridge holds only a block of rows");
      }
      return bytes < most_bytes ? data::Verdict::go_on : data::Verdict::stop;
    });
    file_.put_back(std::move(held));
    return whole;
  }

  /// Feeds the sink all but the last block, or returns false once a row proves the guess wrong.
  bool feed_by_guess() {
    std::optional<Schema> guess;
    try {
      DataSummary unused;
      guess = data::infer_schema(survey_.findings(), unused);
    } catch (const InvalidInput&) {
      return false;  // The rest of the file may settle it.
    }
    start(*guess, file_.likely_rows(), true);
    while (true) {
      const Stop stop = feed_->fill(block_, block_rows_);
      if (stop != Stop::block) return stop == Stop::end;
      // Once its row has gone, only the sink can put a guessed fill right.
      passed_gaps_ = passed_gaps_ || !block_.gaps.empty();
      const DataSummary& tally = feed_->tally();
      if ((passed_gaps_ && !sink_.refill) || tally.unseen_categories + tally.unseen_entries > 0) {
        return false;
      }
      pass_block();
    }
  }

  /// Returns false if that takes a second pass.
  bool correct_fills(const Schema& schema) {
    if (passed_gaps_) {
      if (block_.size() > 0) sink_.take(block_);
      block_ = {};
      return sink_.refill(schema);
    }
    std::vector<double> fills;
    for (const Column& column : schema.columns)
      fills.insert(fills.end(), column.width(), column.fill);
    for (const std::size_t place : block_.gaps) {
      std::get<Matrix>(block_.x).values()[place] = fills[place % fills.size()];
    }
    return true;
  }

  /// Feeds the sink all but the last block, from the rows that are `held` or else from the start.
  void feed_all(const Schema& schema, bool held) {
    const double rows = file_.likely_rows();
    if (!held && !file_.rewind()) {
      throw InvalidInput(
          heading_.source +
          ": missing cells, or classes, categories or indices that come late, take a "
          "second pass, and this pipe was too long to keep a copy of\n"
          "  hint: save the data to a file, and name that");
    }
    if (!held) file_.open();
    const data::Heading& heading = file_.heading();
    if (heading.names != heading_.names || heading.sparse != heading_.sparse) refuse_change();
    start(schema, rows, false);
    file_.source().select(feed_->encoder().uses(), {});
    for (Stop stop{}; (stop = feed_->fill(block_, block_rows_)) != Stop::end; pass_block()) {
      if (stop == Stop::bad_row) throw InvalidInput(block_.bad_rows.front().message);
      if (stop == Stop::novelty) refuse_change();
    }
  }

  /// Starts the sink, and reserves a block at once, which spares copying it as it grows.
  void start(const Schema& schema, double rows, bool rough) {
    block_ = {};
    block_rows_ = std::max<std::size_t>(1, sink_.start(schema));
    const Reading usual = schema.task == Task::outliers ? Reading::features : Reading::labelled;
    feed_.emplace(
        file_, data::Encoder(schema, heading_, data::own_columns(schema, heading_, file_.options()),
                             sink_.every_row ? Reading::every_row : usual, rough ? unlimited : 0));
    const auto most = static_cast<double>(block_rows_);
    const double capacity = std::min(rough ? 1.05 * rows : rows, most);
    const double values = heading_.sparse ? 1.5 * static_cast<double>(held_entries_)
                                          : capacity * static_cast<double>(schema.features);
    platform::require_memory(
        (values + capacity * static_cast<double>(schema.outputs)) * sizeof(double),
        fmt::format("{}{:.0f} rows of {}", rough && rows < most ? "about " : "",
                    std::min(rows, most), data::counted(schema.features, "feature")),
        "use fewer rows or features; ridge holds only a block of rows");
    feed_->start_block(block_, static_cast<std::size_t>(capacity), held_entries_);
  }

  void pass_block() {
    sink_.take(block_);
    feed_->start_block(block_, block_rows_);
  }

  [[noreturn]] void refuse_change() const {
    throw InvalidInput(heading_.source + ": the file changed while it was read");
  }

  data::DataFile& file_;
  const RowSink& sink_;
  data::Heading heading_;
  data::Survey survey_;
  std::size_t held_entries_ = 0;
  std::optional<data::Feed> feed_;
  Rows block_;
  std::size_t block_rows_ = 0;
  bool passed_gaps_ = false;
};

void open_for_training(data::DataFile& file) {
  file.open();
  if (file.heading().needs_labels && file.options().target.empty() &&
      file.options().task != Task::outliers) {
    throw InvalidInput(file.heading().source +
                       ": found no labels for this array\n  hint: name their file with " +
                       spelled("labels"));
  }
}

}  // namespace

Dataset scan_training_data(const DataInput& input, const DataOptions& options,
                           const RowSink& sink) {
  data::DataFile file(input, options, true);
  file.prepare_to_rewind();
  open_for_training(file);
  return TrainingScan(file, sink).run(guess_bytes);
}

Dataset read_training_data(const DataInput& input, const DataOptions& options) {
  data::DataFile file(input, options, true);
  open_for_training(file);
  Rows all;
  const RowSink sink{[](const Schema& /*schema*/) { return unlimited; },
                     [&](Rows& rows) { all = std::move(rows); }};
  // A file's length says how much memory its rows need, so they can be put in place as they come.
  // Sparse rows are small enough to hold, and often end with indices that the top does not have.
  const bool in_place = file.can_rewind() && !file.heading().sparse;
  Dataset result = TrainingScan(file, sink).run(in_place ? guess_bytes : unlimited);
  result.rows = std::move(all);
  return result;
}

}  // namespace fitlet
