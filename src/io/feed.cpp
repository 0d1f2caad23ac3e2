#include "io/feed.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "compute/memory.hpp"
#include "features/columns.hpp"
#include "features/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::io {
namespace {

/// Whether the two encode complete rows alike.
bool same_encoding(const Schema& a, const Schema& b) {
  return a.task == b.task && a.features == b.features && a.labels == b.labels &&
         a.first_index == b.first_index &&
         std::ranges::equal(a.columns, b.columns, [](const Column& left, const Column& right) {
           return left.role == right.role && left.categories == right.categories;
         });
}

/// Maps the memory of the next `rows` rows in one call, which is quicker than a fault for each
/// page.
void touch_ahead(Matrix& x, std::size_t rows) {
#ifdef MADV_POPULATE_WRITE
  static const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  char* const end = reinterpret_cast<char*>(x.values().data() + x.values().size());
  ::madvise(end - reinterpret_cast<std::uintptr_t>(end) % page, rows * x.columns() * sizeof(double),
            MADV_POPULATE_WRITE);
#endif
}

}  // namespace

Feed::Feed(const Schema& schema, const features::Heading& heading, const RowSink& sink, bool guess)
    : schema_(schema),
      sink_(sink),
      block_rows_(std::max<std::size_t>(1, sink.start(schema))),
      encoder_(schema, heading, features::own_columns(schema, heading),
               schema.task == Task::outliers ? Reading::features : Reading::labelled),
      guess_(guess) {
  encoder_.clear(rows_);
}

void Feed::expect(double rows, std::size_t entries) {
  rows = std::min(rows, static_cast<double>(block_rows_));
  auto* const sparse = std::get_if<SparseMatrix>(&rows_.x);
  const double values = sparse != nullptr ? 1.5 * static_cast<double>(entries)
                                          : rows * static_cast<double>(schema_.features);
  compute::require_memory(
      (values + rows * static_cast<double>(schema_.outputs)) * sizeof(double),
      fmt::format("{}{:.0f} rows of {}", guess_ && block_rows_ == all_rows ? "about " : "", rows,
                  features::counted(schema_.features, "feature")),
      "use fewer rows or features; `fitlet ridge` holds only a block of rows");
  reserved_rows_ = static_cast<std::size_t>(rows);
  rows_.y.reserve_rows(reserved_rows_);
  if (sparse == nullptr) return std::get<Matrix>(rows_.x).reserve_rows(reserved_rows_);
  sparse->indices.reserve(entries);
  sparse->values.reserve(entries);
}

void Feed::add(std::span<const features::Cells> runs, const Runner& run) {
  std::size_t next_row = 0;
  const auto fill_block = [&] {
    while (!runs.empty() && !wrong_ && rows_.size() < block_rows_) {
      if (auto* const dense = std::get_if<Matrix>(&rows_.x);
          dense != nullptr && block_rows_ == all_rows &&
          rows_.size() + runs.front().rows() <= reserved_rows_) {
        touch_ahead(*dense, runs.front().rows());
      }
      try {
        next_row = encoder_.encode(runs.front(), next_row, block_rows_, rows_);
      } catch (const InvalidInput&) {
        if (!guess_) throw;
        wrong_ = true;
      }
      // A guessed fill can be put right only while its row is still here.
      const bool fills_leave = block_rows_ != all_rows && !encoder_.filled().empty();
      wrong_ = wrong_ || (guess_ && (encoder_.met_unseen() || fills_leave));
      if (next_row < runs.front().rows()) continue;
      runs = runs.subspan(1);
      next_row = 0;
    }
  };
  for (run(fill_block); !wrong_ && rows_.size() == block_rows_; fill_block()) flush();
}

bool Feed::settle(const Schema& schema) {
  if (wrong_ || !same_encoding(schema_, schema)) return false;
  std::vector<double> fills;
  for (const Column& column : schema.columns) {
    fills.insert(fills.end(), column.role == ColumnRole::number ? 1 : column.categories.size(),
                 column.fill);
  }
  for (const std::size_t place : encoder_.filled()) {
    std::get<Matrix>(rows_.x).values()[place] = fills[place % fills.size()];
  }
  return true;
}

DataSummary Feed::finish() {
  if (rows_.size() > 0) flush();
  return encoder_.tally();
}

void Feed::flush() {
  sink_.take(rows_);
  encoder_.clear(rows_);
}

}  // namespace fitlet::io
