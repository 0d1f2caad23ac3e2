#include "fitlet/table.hpp"

#include <fmt/format.h>

#include "data/frames/arrow_stream.hpp"
#include "data/frames/frame.hpp"
#include "fitlet/error.hpp"
#include "fitlet/text.hpp"

namespace fitlet {
namespace {

using data::Chunk;
using data::FrameColumn;
using data::Storage;

Chunk chunk_of(const ColumnView& view) {
  return {.rows = view.rows,
          .values = static_cast<const char*>(view.values),
          .stride = view.stride,
          .owner = view.owner};
}

Chunk chunk_of(std::span<const std::string> texts) {
  return chunk_of({"", texts.data(), texts.size(), sizeof(std::string)});
}

FrameColumn column_of(std::string name, data::ValueType type, Chunk chunk) {
  FrameColumn column{std::move(name), std::move(type)};
  column.append(std::move(chunk));
  return column;
}

FrameColumn column_of(std::string name, const ColumnView& view) {
  data::ValueType type = data::type_of_format(view.format);
  if (type.is_text() || type.storage == Storage::truth_bit) {
    throw InvalidInput(fmt::format("a ColumnView cannot have the format {}; use add_arrow()",
                                   data::quote(view.format)));
  }
  return column_of(std::move(name), std::move(type), chunk_of(view));
}

void append(data::Frame& frame, FrameColumn column) {
  if (!frame.columns.empty() && column.rows() != frame.columns.front().rows()) {
    throw InvalidInput(fmt::format("{}: {} has {}, but the first column has {}", frame.name,
                                   data::column_title(frame.columns.size(), column.name),
                                   data::counted(column.rows(), "row"),
                                   frame.columns.front().rows()));
  }
  frame.columns.push_back(std::move(column));
}

}  // namespace

Table::Table(std::string name) : frame_(std::make_shared<data::Frame>()) {
  frame_->name = std::move(name);
}

data::Frame& Table::own_frame() {
  if (frame_.use_count() > 1) frame_ = std::make_shared<data::Frame>(*frame_);
  return *frame_;
}

Table Table::from_stream(ArrowArrayStream& stream, std::string name) {
  Table table(std::move(name));
  table.frame_->stream = std::make_shared<data::ArrowStream>(stream, table.name());
  if (!table.frame_->stream->has_records()) {
    throw InvalidInput(table.name() + ": expected a table, but this is a single column");
  }
  return table;
}

Table& Table::add_arrow(ArrowArrayStream& stream, const std::string& name) {
  data::ArrowStream batches(stream, frame_->name);
  std::vector<FrameColumn> columns = batches.columns();
  if (!batches.has_records()) columns.front().name = name;
  while (batches.read_into(columns)) {
  }
  for (FrameColumn& column : columns) append(own_frame(), std::move(column));
  return *this;
}

Table& Table::add(std::string name, const ColumnView& values) {
  append(own_frame(), column_of(std::move(name), values));
  return *this;
}

Table& Table::add(std::string name, std::span<const double> numbers) {
  return add(std::move(name), ColumnView{"g", numbers.data(), numbers.size(), sizeof(double)});
}

Table& Table::add(std::string name, std::span<const std::string> texts) {
  append(own_frame(), column_of(std::move(name), {.storage = Storage::string}, chunk_of(texts)));
  return *this;
}

Table& Table::add_coded(std::string name, const ColumnView& codes, std::vector<std::string> texts,
                        bool categorical) {
  const auto kept = std::make_shared<const std::vector<std::string>>(std::move(texts));
  Chunk dictionary = chunk_of(*kept);
  dictionary.owner = kept;
  Chunk chunk = chunk_of(codes);
  chunk.dictionary = std::make_shared<Chunk>(std::move(dictionary));

  FrameColumn column = column_of(std::move(name), {.storage = Storage::string}, std::move(chunk));
  column.code_type = data::type_of_format(codes.format);
  column.categorical = categorical;
  if (!column.code_type->is_integer()) throw InvalidInput("a column's codes must be integers");
  append(own_frame(), std::move(column));
  return *this;
}

Table& Table::add_unreadable(std::string name, std::size_t rows, std::string type) {
  append(own_frame(), column_of(std::move(name),
                                {.storage = Storage::unreadable, .description = std::move(type)},
                                {.rows = rows}));
  return *this;
}

Table& Table::set_targets(const Table& targets) {
  if (targets.frame_->stream) throw InvalidInput(targets.name() + ": targets cannot be a stream");
  own_frame().targets = targets.frame_->columns;
  return *this;
}

Table& Table::set_weights(const ColumnView& weights) {
  own_frame().weights = column_of("sample_weight", weights);
  return *this;
}

const std::string& Table::name() const { return frame_->name; }

std::vector<std::string> Table::column_names() const {
  std::vector<std::string> names;
  if (frame_->stream) {
    for (const FrameColumn& column : frame_->stream->columns()) names.push_back(column.name);
  }
  for (const FrameColumn& column : frame_->columns) names.push_back(column.name);
  return names;
}

std::optional<std::size_t> Table::rows() const {
  if (frame_->stream) return std::nullopt;
  return frame_->columns.empty() ? 0 : frame_->columns.front().rows();
}

}  // namespace fitlet
