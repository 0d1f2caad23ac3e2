#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "io/source.hpp"

namespace fitlet::io {

/// A data file, joined with its labels file if it has one.
class DataFile {
 public:
  /// Without `with_labels`, no labels file is opened.
  DataFile(const std::filesystem::path& path, DataOptions options, bool with_labels);

  /// Makes reopen() work on pipes of up to a gigabyte. Call it before open().
  void prepare_to_reopen();
  void open(const Schema* schema, bool live);
  /// Starts again from the first row. Returns false if it cannot.
  [[nodiscard]] bool reopen();
  /// Whether reopen() works without preparation.
  [[nodiscard]] bool can_reopen() const { return data_.size() && (!labels_ || labels_->size()); }

  [[nodiscard]] Source& source() { return *source_; }
  [[nodiscard]] const Layout& layout() const { return source_->layout(); }
  [[nodiscard]] const DataOptions& options() const { return options_; }

  /// Moves on to the next batch. Returns false at the end.
  bool next_batch();
  [[nodiscard]] const Batch& batch() const { return batch_; }
  /// Calls `work`, maybe on another thread, while the batch after this one is read.
  void while_reading_on(const std::function<void()>& work);

  /// How many times the rows read so far the whole file is likely to have; NaN for a pipe.
  [[nodiscard]] double growth_left() const { return 1 / source_->share_read(); }
  [[nodiscard]] std::uint64_t rows_read() const { return rows_; }

 private:
  DataOptions options_;
  InputFile data_;
  std::optional<InputFile> labels_;
  std::unique_ptr<Source> source_;
  std::uint64_t rows_ = 0;
  bool live_ = false;
  Batch batch_;
  Batch ahead_;
  /// Whether there is a batch in `ahead_`, once that is known.
  std::optional<bool> more_;
};

}  // namespace fitlet::io
