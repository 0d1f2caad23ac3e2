#include "fitlet/libsvm_ranges.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "linalg/samples.hpp"
#include "model/word_lines.hpp"
#include "platform/file.hpp"

namespace fitlet {
namespace {

// In LIBSVM's order of operations, so that the digits are the same.
double rescaled(double value, Interval from, Interval to) {
  if (value == from.low || from.low == from.high) return to.low;
  if (value == from.high) return to.high;
  return to.low + (to.high - to.low) * (value - from.low) / (from.high - from.low);
}

Interval read_interval(model::WordLines& lines) {
  const Interval interval{lines.number("the lower end"), lines.number("the upper end")};
  lines.require_line_end();
  if (interval.low > interval.high) lines.refuse("the lower end is above the upper end");
  return interval;
}

Interval read_interval_line(model::WordLines& lines) {
  if (!lines.next_line()) lines.refuse("the range file is cut off");
  return read_interval(lines);
}

std::string as_line(Interval interval) {
  return fmt::format("{:.17g} {:.17g}\n", interval.low, interval.high);
}

}  // namespace

void LibsvmRanges::measure(const data::LibsvmRows& rows) {
  struct Seen {
    Interval range;
    std::size_t count;
  };
  std::unordered_map<std::int32_t, Seen> seen;
  for (std::size_t at = 0; at < rows.x.indices.size(); ++at) {
    const double value = rows.x.values[at];
    auto& [range, count] =
        seen.try_emplace(rows.x.indices[at], Seen{{value, value}, 0}).first->second;
    range = {std::min(range.low, value), std::max(range.high, value)};
    ++count;
  }
  features.clear();
  for (auto& [index, feature] : seen) {
    Interval& range = feature.range;
    if (feature.count < rows.x.rows())
      range = {std::min(range.low, 0.0), std::max(range.high, 0.0)};
    if (range.low < range.high) features[index] = range;
  }
  const auto [low, high] = std::ranges::minmax(rows.labels);
  labels = {low, high};
}

void LibsvmRanges::load(const std::filesystem::path& path) {
  platform::InputFile file(path);
  data::Input input(file);
  model::WordLines lines(input);
  lines.next_line();
  if (lines.rest() == "y") {
    label_limits = read_interval_line(lines);
    labels = read_interval_line(lines);
    lines.next_line();
  }
  if (lines.rest() != "x") lines.refuse("expected \"x\", as in a range file from svm-scale -s");
  limits = read_interval_line(lines);
  features.clear();
  while (lines.next_line()) {
    const auto index = static_cast<std::int32_t>(lines.integer("the index", 0, INT32_MAX));
    const Interval range = read_interval(lines);
    if (range.low < range.high && !features.emplace(index, range).second) {
      lines.refuse(fmt::format("index {} occurs twice", index));
    }
  }
}

void LibsvmRanges::save(const std::filesystem::path& path) const {
  platform::write_atomically(path, [&](const platform::ByteSink& write) {
    if (label_limits) write("y\n" + as_line(*label_limits) + as_line(labels));
    write("x\n" + as_line(limits));
    for (const auto& [index, range] : features) write(fmt::format("{} {}", index, as_line(range)));
  });
}

std::uint64_t LibsvmRanges::write_scaled(const data::LibsvmRows& rows,
                                         const platform::ByteSink& write) const {
  const auto as_pair = [](std::int32_t index, double value, fmt::memory_buffer& text) {
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}:{:g} "), index, value);
  };
  // The features whose zero becomes another value, which every row without them gets.
  std::vector<std::pair<std::int32_t, std::string>> fillers;
  fmt::memory_buffer text;
  for (const auto& [index, range] : features) {
    const double value = rescaled(0, range, limits);
    if (value == 0) continue;
    as_pair(index, value, text);
    fillers.emplace_back(index, fmt::to_string(text));
    text.clear();
  }

  std::uint64_t written = 0;
  for (std::size_t row = 0; row < rows.x.rows(); ++row, text.clear()) {
    const double label = rows.labels[row];
    fmt::format_to(fmt::appender(text), "{:.17g} ",
                   label_limits ? rescaled(label, labels, *label_limits) : label);
    auto filler = fillers.begin();
    const auto fill_up_to = [&](std::int64_t index) {
      for (; filler != fillers.end() && filler->first <= index; ++filler) {
        if (filler->first == index) continue;
        text.append(filler->second);
        ++written;
      }
    };
    const auto [indices, values] = linalg::sparse_row(rows.x, row);
    for (std::size_t at = 0; at < indices.size(); ++at) {
      fill_up_to(indices[at]);
      const auto feature = features.find(indices[at]);
      const double value =
          feature == features.end() ? 0 : rescaled(values[at], feature->second, limits);
      if (value == 0) continue;
      as_pair(indices[at], value, text);
      ++written;
    }
    fill_up_to(INT64_MAX);
    text.push_back('\n');
    write({text.data(), text.size()});
  }
  return written;
}

}  // namespace fitlet
