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

  /// Source::read(), with progress reported.
  bool read(Cells& cells);

 private:
  DataOptions options_;
  InputFile data_;
  std::optional<InputFile> labels_;
  std::unique_ptr<Source> source_;
  std::uint64_t rows_ = 0;
};

}  // namespace fitlet::io
