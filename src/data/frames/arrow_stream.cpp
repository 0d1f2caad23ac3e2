#include "data/frames/arrow_stream.hpp"

#include <fmt/format.h>

#include <system_error>
#include <utility>

#include "fitlet/error.hpp"

namespace fitlet::data {
namespace {

FrameColumn column_of(const ArrowSchema& field) {
  FrameColumn column{field.name == nullptr ? "" : field.name, type_of_format(field.format)};
  if (field.dictionary == nullptr) return column;
  if (!column.type.is_integer() || field.dictionary->dictionary != nullptr) {
    column.type = {.storage = Storage::unreadable, .description = "nested dictionaries"};
    return column;
  }
  column.code_type = std::exchange(column.type, type_of_format(field.dictionary->format));
  column.categorical = true;
  return column;
}

/// The rows from `first` on of an array. Its first buffer has the bits of the rows that are
/// present, its second the values or offsets, and the others the characters of texts.
Chunk chunk_of(const ArrowArray& array, const ValueType& type, std::int64_t first,
               std::int64_t rows) {
  Chunk chunk{.rows = static_cast<std::size_t>(rows)};
  if (type.storage == Storage::null || type.storage == Storage::unreadable || rows == 0) {
    return chunk;
  }
  chunk.first_bit = static_cast<std::size_t>(array.offset + first);
  chunk.stride = static_cast<std::ptrdiff_t>(type.bytes);
  chunk.values = static_cast<const char*>(array.buffers[1]) + chunk.first_bit * type.bytes;
  if (array.null_count != 0) chunk.present = static_cast<const char*>(array.buffers[0]);
  if (type.is_text()) chunk.characters = array.buffers + 2;
  return chunk;
}

bool has_null_rows(const ArrowArray& batch) {
  if (batch.null_count == 0 || batch.n_buffers == 0 || batch.buffers[0] == nullptr) return false;
  const auto* const bits = static_cast<const char*>(batch.buffers[0]);
  for (std::int64_t row = batch.offset; row < batch.offset + batch.length; ++row) {
    if (!bit_at(bits, static_cast<std::size_t>(row))) return true;
  }
  return false;
}

}  // namespace

ArrowStream::ArrowStream(ArrowArrayStream& stream, std::string source)
    : source_(std::move(source)) {
  if (stream.release == nullptr) {
    throw InvalidInput(source_ + ": this Arrow stream has already been taken");
  }
  static_cast<ArrowArrayStream&>(stream_) = std::exchange(stream, {});
  Held<ArrowSchema> schema;
  require_success(stream_.get_schema(&stream_, &schema));
  has_records_ = std::string_view(schema.format) == "+s";
  if (!has_records_) columns_.push_back(column_of(schema));
  for (std::int64_t child = 0; has_records_ && child < schema.n_children; ++child) {
    columns_.push_back(column_of(*schema.children[child]));
  }
}

void ArrowStream::claim() {
  if (claimed_.exchange(true)) {
    throw InvalidInput(source_ + ": this Arrow stream has been read, and can be read only once");
  }
}

bool ArrowStream::read_into(std::span<FrameColumn> columns) {
  const auto batch = std::make_shared<Held<ArrowArray>>();
  require_success(stream_.get_next(&stream_, batch.get()));
  if (batch->release == nullptr) return false;
  if (has_records_ && (batch->n_children != std::ssize(columns_) || has_null_rows(*batch))) {
    throw InvalidInput(source_ + ": a batch has null records, or other columns than its stream");
  }
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    FrameColumn& column = columns[index];
    const ArrowArray& array = has_records_ ? *batch->children[index] : *batch;
    // The offset of a batch adds to those of its columns.
    Chunk chunk = chunk_of(array, column.code_type.value_or(column.type),
                           has_records_ ? batch->offset : 0, batch->length);
    if (column.code_type) {
      chunk.dictionary = std::make_shared<Chunk>(
          chunk_of(*array.dictionary, column.type, 0, array.dictionary->length));
    }
    chunk.owner = batch;
    column.append(std::move(chunk));
  }
  return true;
}

void ArrowStream::require_success(int code) {
  if (code == 0) return;
  const char* const message = stream_.get_last_error(&stream_);
  throw InvalidInput(
      fmt::format("{}: the Arrow stream failed: {}", source_,
                  message != nullptr ? message : std::generic_category().message(code)));
}

}  // namespace fitlet::data
