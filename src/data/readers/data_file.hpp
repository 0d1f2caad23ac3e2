#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "data/encoder.hpp"
#include "data/frames/frame_input.hpp"
#include "data/marks.hpp"
#include "data/readers/source.hpp"
#include "data/survey.hpp"
#include "data/total_row.hpp"
#include "runtime/aligned.hpp"
#include "runtime/context.hpp"

namespace fitlet::data {

/// A piece on its way from the file to whoever takes its rows.
struct alignas(runtime::line_bytes) Parcel : Piece {
  /// The first row of the cells that has not been taken.
  std::size_t next_row = 0;
  Encoded encoded;
  /// Thrown once the rows before this piece have been taken.
  std::exception_ptr error;
};

/// What to do after a parcel.
enum class Verdict : std::uint8_t { go_on, stop, stop_and_keep };

/// A data file, joined with its labels file if it has one, or a table in memory.
///
/// One thread takes a piece all the way from bytes to rows, so that it stays in one core's cache.
/// The threads take turns only for the steps that need the file's order.
class DataFile {
 public:
  /// Without `with_labels`, no labels file is opened.
  DataFile(const DataInput& input, DataOptions options, bool with_labels);

  /// Makes rewind() work on pipes of up to a gigabyte. Call it before open().
  /// InputFile::keep_copy() describes `stop`.
  void prepare_to_rewind(const std::function<bool()>& stop = {});
  /// The request's options are those of this file, with the marks of the request's schema.
  void open(SourceRequest request = {});
  /// Lets open() start again from the first row, unwatched. Returns false if it cannot.
  [[nodiscard]] bool rewind();
  /// Whether rewind() works without preparation.
  [[nodiscard]] bool can_rewind() const;

  [[nodiscard]] CellSource& source() { return *source_; }
  [[nodiscard]] const Heading& heading() const { return source_->heading(); }
  [[nodiscard]] const DataOptions& options() const { return options_; }

  /// From now on `survey` sees each piece once, and says what to keep of each column.
  void watch(Survey& survey) { survey_ = &survey; }
  /// Until the next open(), a row that holds a table's totals is an error, or at a stream's end
  /// a bad row. From a live pipe a row is learned before it is known to be the last, and gets a
  /// warning.
  void watch_for_total(const std::vector<std::size_t>& targets);

  /// Calls `prepare`, for several parcels at once, and then `take`, in the file's order. Either may
  /// run on another thread. Returns false at the end of the file, and true if `take` stopped it;
  /// the next call then prepares the parcels that are left anew.
  bool deliver(const std::function<Verdict(Parcel&)>& take,
               const std::function<void(Parcel&)>& prepare = {});
  /// Reads on to the end, for the survey alone.
  void skip_rest();
  /// Makes these the next to be delivered.
  void put_back(std::deque<Parcel> parcels);

  void describe(const Encoder& encoder, DataSummary& summary) const;
  /// How many rows the whole file is likely to have; for a pipe, those read so far.
  [[nodiscard]] double likely_rows() const;

 private:
  class Round;
  void check_total(Parcel& parcel);
  [[nodiscard]] runtime::Context useful_team() const;

  DataOptions options_;
  /// Just one of these two is there.
  std::optional<platform::InputFile> data_;
  std::optional<FrameInput> frame_;
  std::optional<platform::InputFile> labels_;
  std::unique_ptr<CellSource> source_;
  MissingMarks marks_{{}};
  MarkWatch mark_watch_;
  Survey* survey_ = nullptr;
  std::optional<TotalRow> total_;
  /// Why the rows end early. It is thrown once those before have been delivered.
  std::string failure_;
  bool live_ = false;
  /// The rows are those of a stream, or its first lines.
  bool stream_ = false;
  bool ended_ = false;
  std::uint64_t rows_ = 0;
  std::uint64_t comment_lines_ = 0;
  std::uint64_t commented_row_ = 0;
  std::uint64_t rows_with_margin_ = 0;
  /// Those that each thread has in hand, which keep their memory.
  std::vector<Parcel> in_hand_;
  std::deque<Parcel> waiting_;
  std::uint32_t round_pieces_ = 0;
};

}  // namespace fitlet::data
