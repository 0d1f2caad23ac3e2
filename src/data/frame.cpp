#include "data/frame.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/encoder.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::data {
namespace {

Heading heading_for(const Schema& schema) {
  Heading heading{.source = "X"};
  for (const Column& column : schema.columns) {
    if (column.gives_features()) heading.names.push_back(column.name);
  }
  if (schema.columns.empty()) heading.names.resize(schema.features);
  return heading;
}

/// Makes cells of a run of a frame's rows.
class CellMaker {
 public:
  CellMaker(const FrameParts& frame, std::size_t columns) : frame_(frame), stored_(frame.size()) {
    cells_.reset(columns);
    std::size_t column = 0;
    for (std::size_t part = 0; part < frame.size(); column += frame[part++].values.columns()) {
      if (!frame[part].texts) continue;
      for (const std::string& text : *frame[part].texts) {
        stored_[part].push_back(cells_.store(trimmed(text), column, CellUse::text));
      }
    }
  }

  [[nodiscard]] std::size_t words() const { return cells_.words.size(); }

  /// The words stay the same from run to run.
  const Cells& make(std::size_t first, std::size_t count) {
    cells_.lines.resize(count);
    std::iota(cells_.lines.begin(), cells_.lines.end(), first + 1);
    cells_.values.resize(count * cells_.columns);
    double* start = cells_.values.data();
    for (std::size_t part = 0; part < frame_.size(); start += frame_[part++].values.columns()) {
      const MatrixView& values = frame_[part].values;
      for (std::size_t row = 0; row < count; ++row) {
        for (std::size_t column = 0; column < values.columns(); ++column) {
          start[row * cells_.columns + column] = cell_for(values(first + row, column), part);
        }
      }
    }
    return cells_;
  }

 private:
  [[nodiscard]] double cell_for(double value, std::size_t part) const {
    // Other NaNs could pass for words.
    if (!frame_[part].texts) return std::isnan(value) ? no_number : value;
    return value >= 0 ? stored_[part].at(static_cast<std::size_t>(value)) : no_number;
  }

  const FrameParts& frame_;
  std::vector<std::vector<double>> stored_;
  Cells cells_;
};

}  // namespace

std::vector<std::size_t> encode_frame(const FrameParts& frame, const Schema& schema,
                                      const Scaler& scaler, std::span<double> features) {
  const Heading heading = heading_for(schema);
  const std::size_t rows = frame.empty() ? 0 : frame.front().values.rows();
  std::size_t columns = 0;
  for (const FramePart& part : frame)
    columns += part.values.rows() == rows ? part.values.columns() : 0;
  if (columns != heading.columns() || features.size() != rows * schema.features) {
    throw InvalidInput("X does not have the model's columns");
  }
  ColumnMatch match{.features = std::vector<std::size_t>(columns)};
  std::iota(match.features.begin(), match.features.end(), 0);
  const Encoder encoder(schema, heading, std::move(match), Reading::features);

  CellMaker maker(frame, columns);
  // A run stays in the cache, unless that would make its words the larger part of the work.
  const std::size_t run = 1 + std::max((std::size_t{1} << 14) / schema.features, maker.words() / 8);
  Encoded encoded;
  std::vector<std::size_t> gaps;
  for (std::size_t first = 0; first < rows; first += run) {
    encoder.encode(maker.make(first, std::min(run, rows - first)), 0, run, encoded);
    if (!encoded.rows.bad_rows.empty()) throw InvalidInput(encoded.rows.bad_rows.front().message);
    scaler.apply(encoded.rows.x);
    std::ranges::copy(std::get<Matrix>(encoded.rows.x).values(),
                      &features[first * schema.features]);
    for (const std::size_t place : encoded.rows.gaps)
      gaps.push_back(first * schema.features + place);
  }
  return gaps;
}

}  // namespace fitlet::data
