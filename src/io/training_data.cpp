#include <deque>
#include <optional>
#include <utility>

#include "compute/memory.hpp"
#include "features/survey.hpp"
#include "fitlet/data.hpp"
#include "fitlet/error.hpp"
#include "io/data_file.hpp"
#include "io/feed.hpp"

namespace fitlet {
namespace {

using io::Cells;

constexpr std::size_t unlimited = io::Feed::all_rows;
/// The schema is guessed from this many bytes of cells.
constexpr std::size_t guess_bytes = std::size_t{4} << 20;

class TrainingScan {
 public:
  TrainingScan(io::DataFile& file, const RowSink& sink)
      : file_(file),
        sink_(sink),
        heading_(file.layout().heading),
        survey_(heading_, file.options()) {
    select();
  }

  /// Reads the file once if its cells take up to `held_bytes` or its top shows its schema.
  Dataset run(std::size_t held_bytes) {
    const bool whole = hold(held_bytes);
    if (!whole) feed_by_guess();

    Dataset result;
    std::vector<std::string> notes = file_.layout().notes;
    result.schema = survey_.conclude(notes);
    if (whole) {
      feed_held(result.schema, false);
    } else if (!feed_ || !feed_->settle(result.schema)) {
      feed_again(result.schema);
    }
    result.summary = feed_->finish();
    result.summary.layout = file_.layout().description;
    result.summary.notes = std::move(notes);
    return result;
  }

 private:
  void select() {
    if (survey_.uses() == uses_) return;
    uses_ = survey_.uses();
    file_.source().select(uses_, {});
  }

  /// Returns whether the whole file is held.
  bool hold(std::size_t most_bytes) {
    constexpr std::size_t check_step = std::size_t{16} << 20;
    for (std::size_t bytes = 0, checked = 0; file_.next_batch(); select()) {
      growth_left_ = file_.growth_left();
      file_.while_reading_on([&] {
        for (const Cells& cells : file_.batch()) {
          survey_.observe(cells);
          // A copy has no room to spare, and leaves the reader its warm buffers.
          if (cells.rows() > 0) held_.push_back(cells);
          bytes += cells.bytes();
        }
      });
      if (bytes >= most_bytes) return false;
      if (bytes < checked + check_step) continue;
      // Encoding takes up to as much again.
      checked = bytes;
      compute::require_memory(static_cast<double>(bytes + check_step),
                              heading_.source + ": the rows so far",
                              "use fewer rows; `fitlet ridge` holds only a block of rows");
    }
    return true;
  }

  void feed_held(const Schema& schema, bool guess) {
    feed_.emplace(schema, heading_, sink_, guess);
    std::size_t entries = 0;
    for (const Cells& cells : held_) entries += cells.entries.values.size();
    const double growth = guess && growth_left_ > 1 ? 1.02 * growth_left_ : 1.0;
    feed_->expect(growth * static_cast<double>(file_.rows_read()), guess ? 0 : entries);
    for (; !held_.empty(); held_.pop_front())
      feed_->add({&held_.front(), 1}, [](const auto& work) { work(); });
  }

  /// Surveys the rest of the file, and feeds the sink for as long as the guess holds.
  void feed_by_guess() {
    std::optional<Schema> guess;
    try {
      std::vector<std::string> notes;
      guess = survey_.conclude(notes);
    } catch (const InvalidInput&) {
      held_.clear();  // The rest of the file may settle it.
    }
    if (guess) feed_held(*guess, true);
    for (; file_.next_batch(); select()) {
      const auto survey_and = [&](const std::function<void()>& work) {
        file_.while_reading_on([&] {
          for (const Cells& cells : file_.batch()) survey_.observe(cells);
          work();
        });
      };
      feed_ ? feed_->add(file_.batch(), survey_and) : survey_and([] {});
    }
  }

  void feed_again(const Schema& schema) {
    const auto rows = static_cast<double>(file_.rows_read());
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
    feed_.reset();
    feed_.emplace(schema, heading_, sink_, false);
    feed_->expect(rows, 0);
    file_.source().select(feed_->uses(), {});
    while (file_.next_batch()) {
      feed_->add(file_.batch(), [&](const auto& work) { file_.while_reading_on(work); });
    }
  }

  io::DataFile& file_;
  const RowSink& sink_;
  features::Heading heading_;
  features::Survey survey_;
  std::vector<io::CellUse> uses_;
  std::deque<Cells> held_;
  double growth_left_ = 1.0;
  std::optional<io::Feed> feed_;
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
  // A file's length says how much room its rows need, so they can be put in place as they come.
  // Sparse rows are small enough to hold, and often end with indices that the top does not have.
  const bool in_place = file.can_reopen() && !file.layout().heading.sparse;
  Dataset result = TrainingScan(file, sink).run(in_place ? guess_bytes : unlimited);
  result.rows = std::move(all);
  return result;
}

}  // namespace fitlet
