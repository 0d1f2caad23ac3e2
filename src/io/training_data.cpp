#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <optional>
#include <utility>

#include "compute/memory.hpp"
#include "features/columns.hpp"
#include "features/encoder.hpp"
#include "features/survey.hpp"
#include "features/text.hpp"
#include "fitlet/data.hpp"
#include "fitlet/error.hpp"
#include "io/data_file.hpp"

namespace fitlet {
namespace {

using io::Cells;

constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();
/// The schema is guessed from this many bytes of cells.
constexpr std::size_t guess_bytes = std::size_t{4} << 20;

/// Whether the two encode complete rows alike.
bool same_encoding(const Schema& a, const Schema& b) {
  return a.task == b.task && a.features == b.features && a.labels == b.labels &&
         a.first_index == b.first_index &&
         std::ranges::equal(a.columns, b.columns, [](const Column& left, const Column& right) {
           return left.role == right.role && left.categories == right.categories;
         });
}

/// One pass of rows into a sink, by one schema.
class Feed {
 public:
  Feed(const Schema& schema, const features::Heading& heading, const RowSink& sink)
      : sink_(sink),
        block_rows_(std::max<std::size_t>(1, sink.start(schema))),
        encoder_(schema, heading, features::own_columns(schema, heading),
                 schema.task == Task::outliers ? Reading::features : Reading::labelled),
        labels_(schema.labels.size()) {
    encoder_.clear(rows_);
  }

  /// Makes room for a block at once, which spares copying it as it grows.
  void expect(std::size_t rows, std::size_t entries) {
    rows = std::min(rows, block_rows_);
    const Samples x(rows_.x);
    const double values = x.dense() != nullptr
                              ? static_cast<double>(rows) * static_cast<double>(x.columns())
                              : 1.5 * static_cast<double>(entries);
    compute::require_memory(
        values * sizeof(double),
        fmt::format("{} of {}", features::counted(rows, "row"),
                    features::counted(x.columns(), "feature")),
        "use fewer rows or features; `fitlet ridge` holds only a block of rows");
    if (auto* const sparse = std::get_if<SparseMatrix>(&rows_.x)) {
      sparse->indices.reserve(entries);
      sparse->values.reserve(entries);
    } else {
      std::get<Matrix>(rows_.x).reserve_rows(rows);
    }
  }

  /// Stops, and returns false, if the schema is a `guess` and the cells prove it wrong.
  bool add(const Cells& cells, bool guess) {
    std::size_t next = 0;
    do {
      try {
        next = encoder_.encode(cells, next, block_rows_, rows_);
      } catch (const InvalidInput&) {
        if (guess) return false;
        throw;
      }
      const DataSummary& tally = encoder_.tally();
      const bool surprised =
          tally.missing_cells + tally.unseen_categories + tally.unseen_entries > 0 ||
          encoder_.labels().size() > labels_;
      if (guess && surprised) return false;
      if (rows_.size() == block_rows_) flush();
    } while (next < cells.rows.size());
    return true;
  }

  DataSummary finish() {
    if (rows_.size() > 0) flush();
    return encoder_.tally();
  }

 private:
  void flush() {
    sink_.take(rows_);
    encoder_.clear(rows_);
  }

  const RowSink& sink_;
  std::size_t block_rows_;
  features::Encoder encoder_;
  std::size_t labels_;
  Rows rows_;
};

class TrainingScan {
 public:
  TrainingScan(io::DataFile& file, const RowSink& sink)
      : file_(file),
        sink_(sink),
        heading_(file.layout().heading),
        survey_(heading_, file.options()) {
    file.source().select(survey_.uses(), {});
  }

  /// Reads the file once if its cells take up to `held_bytes` or its top shows its schema.
  Dataset run(std::size_t held_bytes) {
    const bool whole = hold(held_bytes);
    if (!whole) feed_by_guess();

    Dataset result;
    std::vector<std::string> notes = file_.layout().notes;
    result.schema = survey_.conclude(notes);
    if (whole) {
      feed_.emplace(result.schema, heading_, sink_);
      feed_held(false);
    } else if (!feed_ || !same_encoding(guess_, result.schema)) {
      feed_again(result.schema);
    }
    result.summary = feed_->finish();
    result.summary.layout = file_.layout().description;
    result.summary.notes = std::move(notes);
    return result;
  }

 private:
  /// Returns whether the whole file is held.
  bool hold(std::size_t most_bytes) {
    constexpr std::size_t check_step = std::size_t{16} << 20;
    for (std::size_t bytes = 0, checked = 0; bytes < most_bytes; bytes += held_.back().bytes()) {
      if (!file_.read(cells_)) return true;
      survey_.observe(cells_);
      // A copy has no room to spare, and leaves the reader its warm buffers.
      held_.push_back(cells_);
      if (bytes >= checked + check_step) {
        // Encoding takes up to as much again.
        checked = bytes;
        compute::require_memory(static_cast<double>(bytes + check_step),
                                heading_.source + ": the rows so far",
                                "use fewer rows; `fitlet ridge` holds only a block of rows");
      }
    }
    return false;
  }

  bool feed_held(bool guess) {
    std::size_t rows = 0;
    std::size_t entries = 0;
    for (const Cells& cells : held_) {
      rows += cells.rows.size();
      entries += cells.entries.values.size();
    }
    feed_->expect(std::max<std::uint64_t>(rows, file_.layout().rows.value_or(0)), entries);
    for (; !held_.empty(); held_.pop_front()) {
      if (!feed_->add(held_.front(), guess)) return false;
    }
    return true;
  }

  /// Surveys the rest of the file, and feeds the sink for as long as the guess holds.
  void feed_by_guess() {
    try {
      std::vector<std::string> notes;
      guess_ = survey_.conclude(notes);
      feed_.emplace(guess_, heading_, sink_);
    } catch (const InvalidInput&) {
      feed_.reset();  // The rest of the file may settle it.
    }
    if (feed_ && !feed_held(true)) feed_.reset();
    held_.clear();
    while (file_.read(cells_)) {
      survey_.observe(cells_);
      if (feed_ && !feed_->add(cells_, true)) feed_.reset();
    }
  }

  void feed_again(const Schema& schema) {
    if (!file_.reopen()) {
      throw InvalidInput(
          heading_.source +
          ": missing cells, or classes, categories or indices that come late, take a "
          "second pass, and this pipe was too long to keep a copy of\n"
          "  hint: save the data to a file, and name that");
    }
    if (file_.layout().heading.names != heading_.names ||
        file_.layout().heading.sparse != heading_.sparse) {
      throw InvalidInput(heading_.source + ": the file changed while it was read");
    }
    file_.source().select(survey_.uses(), {});
    feed_.emplace(schema, heading_, sink_);
    feed_->expect(file_.layout().rows.value_or(0), 0);
    while (file_.read(cells_)) feed_->add(cells_, false);
  }

  io::DataFile& file_;
  const RowSink& sink_;
  features::Heading heading_;
  features::Survey survey_;
  Cells cells_;
  std::deque<Cells> held_;
  Schema guess_;
  std::optional<Feed> feed_;
};

void open_for_training(io::DataFile& file) {
  file.open(nullptr, false);
  if (file.layout().needs_labels && file.options().target.empty() &&
      file.options().task != Task::outliers) {
    throw InvalidInput(file.layout().heading.source +
                       ": found no labels for this array\n  hint: name their file with --labels");
  }
}

}  // namespace

Dataset scan_training_data(const std::filesystem::path& path, const DataOptions& options,
                           const RowSink& sink) {
  io::DataFile file(path, options, true);
  file.prepare_to_reopen();
  open_for_training(file);
  return TrainingScan(file, sink).run(guess_bytes);
}

Dataset read_training_data(const std::filesystem::path& path, const DataOptions& options) {
  io::DataFile file(path, options, true);
  open_for_training(file);
  Rows all;
  const RowSink sink{[](const Schema& /*schema*/) { return unlimited; },
                     [&](Rows& rows) { all = std::move(rows); }};
  // An array's rows can be put in place as they come, since their number is known.
  const bool in_place = file.layout().rows && file.can_reopen();
  Dataset result = TrainingScan(file, sink).run(in_place ? guess_bytes : unlimited);
  result.rows = std::move(all);
  return result;
}

}  // namespace fitlet
