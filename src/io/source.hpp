#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "features/cells.hpp"
#include "fitlet/data.hpp"
#include "io/input.hpp"

namespace fitlet::io {

using features::Cells;
using features::CellUse;

/// Runs of rows that follow each other. Some may be empty.
using Batch = std::vector<Cells>;

/// How a file is laid out.
struct Layout {
  features::Heading heading;
  /// Such as "comma-separated table with a header".
  std::string description;
  std::vector<std::string> notes;
  /// If the format states it. It may be false; only a rough size can be taken from it.
  std::optional<std::uint64_t> rows;
  /// The last column is no likely target, as in images.
  bool needs_labels = false;
};

/// What the caller knows and wants of a file that it opens.
struct SourceRequest {
  const DataOptions& options;
  /// Of the model that the rows are for, if there is one.
  const Schema* schema = nullptr;
  /// Never wait for more than one line.
  bool live = false;
  /// The file holds the targets of another.
  bool labels = false;
};

/// The rows of a file of some format, as cells.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] const Layout& layout() const { return layout_; }

  /// Says, before the first read() and maybe later, what to keep of each column. A row may leave
  /// out the columns in `optional`, all together.
  virtual void select(std::vector<CellUse> uses, const std::vector<std::size_t>& optional) = 0;

  /// Replaces `batch` with some more rows, or maybe none. Returns false at the end. It also calls
  /// `meanwhile`, once, maybe on another thread.
  virtual bool read(Batch& batch, const std::function<void()>& meanwhile) = 0;

  /// About how much of the file has been read; NaN if that is not known.
  [[nodiscard]] virtual double share_read() const = 0;

 protected:
  Layout layout_;
};

/// Recognises the format by the file's content.
[[nodiscard]] std::unique_ptr<Source> open_source(InputFile& file, const SourceRequest& request);

/// The rows of `data`, with those of `labels` as further columns.
[[nodiscard]] std::unique_ptr<Source> join_labels(std::unique_ptr<Source> data,
                                                  std::unique_ptr<Source> labels);

}  // namespace fitlet::io
