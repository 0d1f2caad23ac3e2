#include "data/readers/feed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "fitlet/options.hpp"
#include "platform/memory.hpp"
#include "runtime/aligned.hpp"

namespace fitlet::data {
namespace {

/// A whole number of pages, on any system.
constexpr std::size_t page_run = std::size_t{1} << 16;

void append_rows(const Matrix& more, Matrix& rows) {
  const std::size_t before = rows.values().size();
  rows.resize_rows(rows.rows() + more.rows());
  std::ranges::copy(more.values(), rows.values().subspan(before).begin());
}

void append_rows(const SparseMatrix& more, SparseMatrix& rows) {
  const std::int64_t before = rows.row_starts.back();
  for (const std::int64_t end : std::span(more.row_starts).subspan(1)) {
    rows.row_starts.push_back(before + end);
  }
  rows.indices.insert(rows.indices.end(), more.indices.begin(), more.indices.end());
  rows.values.insert(rows.values.end(), more.values.begin(), more.values.end());
  rows.column_count = std::max(rows.column_count, more.column_count);
}

/// The whole runs of pages within the memory at `first`.
std::span<char> pages_in(void* first, std::size_t bytes) {
  if (std::align(page_run, page_run, first, bytes) == nullptr) return {};
  return {static_cast<char*>(first), bytes - bytes % page_run};
}

}  // namespace

Feed::Feed(DataFile& file, Encoder encoder) : file_(file), encoder_(std::move(encoder)) {
  // A window of time checks each row itself.
  const DataOptions& options = file.options();
  if (options.in_order && !options.time.empty() && !options.dated.has_value())
    order_.emplace(options.date_order);
}

void Feed::start_block(Rows& block, std::size_t rows, std::size_t entries) {
  encoder_.clear(block);
  fresh_ = {};
  wanted_bytes_ = 0;
  block.y.reserve_rows(rows);
  if (auto* const sparse = std::get_if<SparseMatrix>(&block.x)) {
    sparse->indices.reserve(entries);
    sparse->values.reserve(entries);
    return;
  }
  auto& x = std::get<Matrix>(block.x);
  const double* const earlier = x.values().data();
  x.reserve_rows(rows);
  if (x.values().data() == earlier) return;
  fresh_ = pages_in(x.values().data(), rows * x.columns() * sizeof(double));
}

// The system takes longer to supply a page than fitlet to fill it. Asked for here, the pages come
// many at a time and to every thread at once, not one by one in the turn of the thread that
// appends.
void Feed::map_ahead(std::size_t bytes) {
  const std::size_t before = wanted_bytes_.fetch_add(bytes);
  const std::size_t first = runtime::round_up(before, page_run);
  const std::size_t last = std::min(runtime::round_up(before + bytes, page_run), fresh_.size());
  if (first < last) platform::map_pages(fresh_.subspan(first, last - first));
}

Feed::Stop Feed::fill(Rows& block, std::size_t most) {
  // Rows that are mostly the zeros of categories would outgrow the cache, so they come in steps
  // of a megabyte. Smaller steps would leave the encoding to the one thread whose turn it is.
  constexpr std::size_t most_values = std::size_t{1} << 17;
  const bool dense = std::holds_alternative<Matrix>(block.x);
  const std::size_t row_values = (dense ? encoder_.schema().features : 0) + block.y.columns();
  const std::size_t step = std::min(most, 1 + most_values / row_values);
  const bool live = encoder_.reading() == Reading::live;
  std::optional<Stop> stop;

  const auto prepare = [&](Parcel& parcel) {
    encoder_.encode(parcel.cells, parcel.next_row, step, parcel.encoded);
    if (!fresh_.empty()) map_ahead(std::get<Matrix>(parcel.encoded.rows.x).values().size_bytes());
  };
  const auto take = [&](Parcel& parcel) {
    Encoded& encoded = parcel.encoded;
    for (bool prepared = true; true; prepared = false) {
      if (const std::size_t left = most - block.size(); !prepared || encoded.rows.size() > left) {
        encoder_.encode(parcel.cells, parcel.next_row, std::min(step, left), encoded);
      }
      append(encoded, block);
      parcel.next_row = encoded.end;
      novelty_ = encoded.novelty;
      const bool used_up = parcel.next_row == parcel.cells.rows();
      const bool has_news = block.size() > 0 || !block.bad_rows.empty();
      if (block.size() == most || ((live || parcel.paused) && used_up && has_news))
        stop = Stop::block;
      if (novelty_) stop = Stop::novelty;
      if (!live && !block.bad_rows.empty()) stop = Stop::bad_row;
      if (stop) return used_up ? Verdict::stop : Verdict::stop_and_keep;
      if (used_up) return Verdict::go_on;
    }
  };
  file_.deliver(take, prepare);
  return stop.value_or(Stop::end);
}

void Feed::require_order(const Rows& rows) {
  // The rows of a live feed may well overtake each other.
  const bool live = encoder_.reading() == Reading::live;
  for (std::size_t row = 0; row < rows.times.size() && order_ && order_->is_open(); ++row) {
    const RowTime& time = rows.times[row];
    order_->add(time.text, rows.groups.empty() ? std::string() : rows.groups[row]);
    if (!order_->is_newest_first() && (live || !order_->is_shuffled())) continue;
    throw InvalidInput(fmt::format(
        "{}: the times keep falling, here to {}, so the past would be predicted from the future\n"
        "  hint: sort the rows by time, oldest first; to take them as they are, use {} in place of "
        "{}",
        file_.heading().place(time.line), quote(time.text), spelled("ignore"), spelled("time")));
  }
}

void Feed::append(const Encoded& encoded, Rows& block) {
  require_order(encoded.rows);
  for (const BadRow& bad : encoded.rows.bad_rows) {
    block.bad_rows.push_back({block.size() + bad.position, bad.message});
  }
  const std::size_t values_before = block.size() * encoder_.schema().features;
  for (const std::size_t place : encoded.rows.gaps) block.gaps.push_back(values_before + place);
  std::visit([&]<class Kind>(Kind& x) { append_rows(std::get<Kind>(encoded.rows.x), x); }, block.x);
  append_rows(encoded.rows.y, block.y);
  block.weights.insert(block.weights.end(), encoded.rows.weights.begin(),
                       encoded.rows.weights.end());
  block.groups.insert(block.groups.end(), encoded.rows.groups.begin(), encoded.rows.groups.end());
  block.times.insert(block.times.end(), encoded.rows.times.begin(), encoded.rows.times.end());

  const DataSummary& more = encoded.tally;
  tally_.rows += more.rows;
  tally_.rows_without_target += more.rows_without_target;
  tally_.missing_cells += more.missing_cells;
  tally_.gaps_in_groups += more.gaps_in_groups;
  tally_.unseen_categories += more.unseen_categories;
  tally_.unseen_entries += more.unseen_entries;
  tally_.cut_off = tally_.cut_off || more.cut_off;
  if (tally_.warnings.empty()) tally_.warnings = more.warnings;
  if (tally_.first_dropped.empty()) tally_.first_dropped = more.first_dropped;
}

}  // namespace fitlet::data
