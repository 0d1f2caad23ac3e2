#include "data/readers/data_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <iterator>
#include <string>
#include <utility>

#include "data/readers/table_layout.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "runtime/threads.hpp"
#include "runtime/turnstile.hpp"

namespace fitlet {

std::filesystem::path labels_file(const std::filesystem::path& path, const DataOptions& options) {
  if (!options.labels.empty()) return options.labels;
  std::string name = path.filename().string();
  for (const auto& [from, to] : {std::pair{"images", "labels"}, {"idx3", "idx1"}}) {
    const std::size_t at = name.rfind(from);
    if (at == std::string::npos) return {};
    name.replace(at, std::string_view(from).size(), to);
  }
  const std::string other = name.ends_with(".gz") ? name.substr(0, name.size() - 3) : name + ".gz";
  for (const std::string& candidate : {name, other}) {
    std::error_code error;
    if (exists(path.parent_path() / candidate, error)) return path.parent_path() / candidate;
  }
  return {};
}

namespace data {

DataFile::DataFile(const DataInput& input, DataOptions options, bool with_labels)
    : options_(std::move(options)) {
  if (input.table() != nullptr) {
    if (!options_.labels.empty()) {
      throw InvalidOption(spelled("labels") + " is for files; a Table has set_targets()");
    }
    frame_.emplace(*input.table());
    return;
  }
  data_.emplace(input.path(), [] { runtime::Context().poll(); });
  const std::filesystem::path labels = labels_file(input.path(), options_);
  if (with_labels && !labels.empty()) labels_.emplace(labels);
}

void DataFile::prepare_to_rewind(const std::function<bool()>& stop) {
  if (frame_) return frame_->prepare_to_rewind();
  constexpr std::uint64_t most = std::uint64_t{1} << 30;
  data_->keep_copy(most, stop);
  if (labels_) labels_->keep_copy(most);
}

void DataFile::open(SourceRequest request) {
  rows_ = comment_lines_ = commented_row_ = rows_with_margin_ = 0;
  live_ = request.live;
  stream_ = request.live || request.first_lines > 0;
  ended_ = false;
  survey_ = nullptr;
  total_.reset();
  mark_watch_ = {};
  request.options = options_;
  if (request.schema != nullptr) add_marks(request.options.missing, request.schema->missing);
  marks_ = MissingMarks(request.options.missing);
  source_ = frame_ ? frame_->open(request) : open_source(*data_, request);
  if (heading().sparse && !options_.missing.empty()) {
    throw InvalidInput(heading().source + ": " + spelled("missing") +
                       " is for tables, and this is a LIBSVM file");
  }
  if (!labels_) return;
  std::optional<char> thousands = options_.thousands;
  std::optional<bool> decimal_commas;
  if (const TableLayout* const table = source_->table()) {
    decimal_commas = table->style.decimal == ',' && table->syntax.delimiter != ',';
    if (table->style.thousands != 0) thousands = table->style.thousands;
  } else if (options_.decimal) {
    decimal_commas = options_.decimal == ',';
  } else if (request.schema != nullptr) {
    decimal_commas = request.schema->outputs == 1;
  }
  const SourceRequest for_labels{
      .labels = true,
      .beside_decimal_commas = decimal_commas,
      .options = {.missing = request.options.missing, .thousands = thousands}};
  source_ =
      join_labels(std::move(source_), open_source(*labels_, for_labels), request.first_lines == 0);
}

bool DataFile::rewind() {
  if (frame_) return frame_->rewind();
  return data_->rewind() && (!labels_ || labels_->rewind());
}

bool DataFile::can_rewind() const {
  return frame_ ? !frame_->is_stream() : data_->size() && (!labels_ || labels_->size());
}

void DataFile::watch_for_total(const std::vector<std::size_t>& targets) {
  if (source_->table() != nullptr && !targets.empty() && !options_.all_rows)
    total_.emplace(targets);
}

void DataFile::check_total(Parcel& parcel) {
  Cells& cells = parcel.cells;
  total_->observe(cells);
  const std::optional<std::uint64_t> line = total_->line();
  if (!line || !parcel.last || (live_ && !data_->size())) return;
  const std::string fault = fmt::format(
      "{}\n  hint: remove the line and any subtotals or means; if it is a sample, use {}",
      TotalRow::fault, spelled("all_rows", "true"));
  if (!stream_) throw InvalidInput(heading().place(*line) + ": " + fault);
  if (cells.rows() == 0 || cells.lines.back() != line) return;
  cells.take_back_row(fault);
  total_.reset();
}

void DataFile::describe(const Encoder& encoder, DataSummary& summary) const {
  if (std::string mark = mark_watch_.warning(heading(), encoder.number_columns()); !mark.empty())
    summary.warnings.push_back(std::move(mark));
  if (commented_row_ != 0) {
    summary.warnings.push_back(
        fmt::format("{}: this line has the cells of a row, but starts with \"# \", so it is "
                    "skipped as a comment\n"
                    "  hint: if it is a row, put its first cell in quotes",
                    heading().place(commented_row_)));
  }
  summary.layout = heading().description;
  summary.comment_lines = comment_lines_;
  summary.rows_with_margin = rows_with_margin_;
  summary.notes.insert(summary.notes.begin(), heading().notes.begin(), heading().notes.end());
  if (ended_ && total_ && total_->line()) {
    summary.warnings.push_back(
        fmt::format("{}: {}, and was learned", heading().place(*total_->line()), TotalRow::fault));
  }
}

/// The threads' work on a bounded number of pieces.
class DataFile::Round {
 public:
  Round(DataFile& file, const std::function<Verdict(Parcel&)>& take,
        const std::function<void(Parcel&)>& prepare)
      : file_(file), take_(take), prepare_(prepare) {}

  /// Returns whether the taker wants more.
  bool run(const runtime::Context& team) {
    file_.in_hand_.resize(std::max(file_.in_hand_.size(), team.threads()));
    runtime::run_team(team, [&](std::size_t member) {
      // If a turn was long in coming, other programs have the cores and the threads only hold each
      // other up. The first then goes on alone, until the next round tries them again.
      while (!closed_ && (member == 0 || !crowded_)) {
        if (!carry(file_.in_hand_[member])) crowded_ = true;
      }
    });
    if (error_) std::rethrow_exception(error_);
    file_.put_back(std::move(kept_));
    return !stopped_;
  }

 private:
  enum class Origin : std::uint8_t { none, waiting, source };

  template <class Step>
  static void attempt(Parcel& parcel, const Step& step) {
    try {
      if (!parcel.error) step();
    } catch (...) {
      parcel.error = std::current_exception();
    }
  }

  /// Takes one piece through every step. Returns false if a turn was long in coming.
  bool carry(Parcel& parcel) {
    const std::uint32_t ticket = tickets_++;
    Origin origin = Origin::none;
    bool prompt = fetching_.pass(ticket, [&] {
      if (ticket < file_.round_pieces_ && !closed_) origin = fetch(parcel);
      if (origin == Origin::none || parcel.paused) closed_ = true;
    });
    if (origin == Origin::source) attempt(parcel, [&] { file_.source_->parse(parcel); });
    prompt &= placing_.pass(ticket, [&] {
      if (origin == Origin::source) attempt(parcel, [&] { place(parcel); });
    });
    if (origin != Origin::none && prepare_ && !stopped_) attempt(parcel, [&] { prepare_(parcel); });
    prompt &= taking_.pass(ticket, [&] {
      if (origin != Origin::none) hand_over(parcel);
    });
    return prompt;
  }

  Origin fetch(Parcel& parcel) {
    if (!file_.waiting_.empty()) {
      parcel = std::move(file_.waiting_.front());
      file_.waiting_.pop_front();
      return Origin::waiting;
    }
    if (file_.ended_) return Origin::none;
    parcel.next_row = 0;
    parcel.error = nullptr;
    parcel.cells.reset(file_.heading().columns());
    file_.ended_ = true;
    attempt(parcel, [&] {
      file_.source_->cut(parcel);
      file_.ended_ = parcel.last;
    });
    return Origin::source;
  }

  void place(Parcel& parcel) {
    file_.source_->place(parcel);
    if (parcel.cells.ends_early) {
      const Cells::Fault& fault = parcel.cells.faults.back();
      file_.failure_ = file_.heading().place(fault.line) + ": " + fault.message;
      file_.ended_ = true;
      parcel.cells.faults.pop_back();
    }
    file_.marks_.apply(parcel.cells, file_.heading());
    if (file_.total_) file_.check_total(parcel);
    file_.mark_watch_.observe(parcel.cells);
    file_.rows_ += parcel.cells.rows();
    file_.comment_lines_ += parcel.cells.comment_lines;
    if (file_.commented_row_ == 0) file_.commented_row_ = parcel.cells.commented_row;
    file_.rows_with_margin_ += parcel.cells.rows_with_margin;
    if (file_.survey_ != nullptr) file_.survey_->observe(parcel.cells);
  }

  void hand_over(Parcel& parcel) {
    try {
      if (parcel.error && !stopped_) std::rethrow_exception(parcel.error);
      const Verdict verdict = stopped_ ? Verdict::stop_and_keep : take_(parcel);
      if (verdict == Verdict::go_on) return;
      if (verdict == Verdict::stop_and_keep) kept_.push_back(std::exchange(parcel, {}));
    } catch (...) {
      error_ = std::current_exception();
    }
    stopped_ = closed_ = true;
  }

  DataFile& file_;
  const std::function<Verdict(Parcel&)>& take_;
  const std::function<void(Parcel&)>& prepare_;
  std::atomic<std::uint32_t> tickets_ = 0;
  /// No more pieces are fetched; and none taken; and other threads are of no help.
  std::atomic<bool> closed_ = false;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> crowded_ = false;
  std::deque<Parcel> kept_;
  std::exception_ptr error_;
  runtime::Turnstile fetching_;
  runtime::Turnstile placing_;
  runtime::Turnstile taking_;
};

bool DataFile::deliver(const std::function<Verdict(Parcel&)>& take,
                       const std::function<void(Parcel&)>& prepare) {
  while (!ended_ || !waiting_.empty()) {
    // Between rounds the survey stops the source keeping the texts of columns with many values.
    // That happens early, so the first rounds are short; later ones are long enough to spread the
    // cost of starting the threads, and short enough to show progress.
    round_pieces_ = std::clamp(2 * round_pieces_, 4U, 128U);
    if (survey_ != nullptr) source_->select(survey_->uses(), {});
    const bool wants_more = Round(*this, take, prepare).run(useful_team());
    if (options_.progress) options_.progress(rows_, source_->share_read());
    if (!wants_more) return true;
  }
  if (!failure_.empty()) throw InvalidInput(failure_);
  return false;
}

void DataFile::skip_rest() {
  deliver([](Parcel& /*parcel*/) { return Verdict::go_on; });
}

void DataFile::put_back(std::deque<Parcel> parcels) {
  std::ranges::move(waiting_, std::back_inserter(parcels));
  waiting_ = std::move(parcels);
}

runtime::Context DataFile::useful_team() const {
  // More would only queue for the steps that go in order.
  constexpr std::size_t most_threads = 8;
  const bool alone = frame_ ? frame_->is_stream() || fits_one_piece(heading())
                            : data_->size().value_or(UINT64_MAX) < 2 * piece_bytes;
  if (live_ || alone) return {};
  return runtime::Context(options_.n_jobs).at_most(most_threads);
}

double DataFile::likely_rows() const {
  const double share = ended_ ? 1.0 : source_->share_read();
  return static_cast<double>(rows_) / (share > 0 ? share : 1.0);
}

}  // namespace data
}  // namespace fitlet
