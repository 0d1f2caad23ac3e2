#include "data/frames/column_cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <optional>
#include <type_traits>

#include "data/frames/value_text.hpp"
#include "data/half.hpp"
#include "data/vocabulary.hpp"
#include "linalg/rows.hpp"

namespace fitlet::data {
namespace {

template <class T>
T load(const char* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

const char* address_of(const Chunk& chunk, std::size_t row) {
  return chunk.values + static_cast<std::ptrdiff_t>(row) * chunk.stride;
}

bool is_present(const Chunk& chunk, std::size_t row) {
  return chunk.present == nullptr || bit_at(chunk.present, chunk.first_bit + row);
}

/// Calls use(T{}) with the integer type of `storage`.
template <class Use>
void with_integer_type(Storage storage, const Use& use) {
  if (storage == Storage::int8) return use(std::int8_t{});
  if (storage == Storage::int16) return use(std::int16_t{});
  if (storage == Storage::int32) return use(std::int32_t{});
  if (storage == Storage::int64) return use(std::int64_t{});
  if (storage == Storage::uint8) return use(std::uint8_t{});
  if (storage == Storage::uint16) return use(std::uint16_t{});
  if (storage == Storage::uint32) return use(std::uint32_t{});
  use(std::uint64_t{});
}

}  // namespace

/// Reads the values of one column, for one run of cells.
class ColumnWriter::ChunkReader {
 public:
  ChunkReader(ColumnWriter& writer, const FrameColumn& column, std::size_t index,
              const ColumnReading& reading)
      : cells_(writer.cells_),
        recent_(writer.recent_),
        column_(column),
        index_(index),
        reading_(reading) {}

  /// Some rows of a chunk, and where their cells go: one in every Cells::columns.
  struct Run {
    const Chunk& chunk;
    std::size_t first;
    std::size_t count;
    double* cells;
  };

  void read_values(const Run& run) {
    switch (column_.type.storage) {
      case Storage::float64:
        return read_reals<double>(run);
      case Storage::float32:
        return read_reals<float>(run);
      case Storage::float16:
        return read_reals<Half>(run);
      case Storage::int8:
      case Storage::int16:
      case Storage::int32:
      case Storage::int64:
      case Storage::uint8:
      case Storage::uint16:
      case Storage::uint32:
      case Storage::uint64:
        return with_integer_type(column_.type.storage,
                                 [&](auto zero) { read_integers<decltype(zero)>(run); });
      case Storage::truth_bit:
      case Storage::truth_byte:
        return read_truths(run);
      case Storage::decimal:
        return fill(run, [&](std::size_t row) {
          return store(decimal_text(address_of(run.chunk, row), column_.type));
        });
      case Storage::date:
      case Storage::time_of_day:
        return read_times(run);
      case Storage::text32:
        return read_offset_texts<std::int32_t>(run);
      case Storage::text64:
        return read_offset_texts<std::int64_t>(run);
      case Storage::text_view:
        return read_text_views(run);
      case Storage::string:
        return fill(run, [&](std::size_t row) {
          const auto& text = *reinterpret_cast<const std::string*>(address_of(run.chunk, row));
          return store(text, text.data() + text.size());
        });
      case Storage::null:
      case Storage::unreadable:
        return read_gaps(run);
    }
  }

  void read_codes(const Run& run, Storage storage) {
    with_integer_type(storage, [&](auto zero) { read_codes<decltype(zero)>(run); });
  }

  void read_gaps(const Run& run) const {
    for (std::size_t i = 0; i < run.count; ++i) run.cells[i * cells_.columns] = no_number;
  }

 private:
  template <class CellAt>
  void fill(const Run& run, const CellAt& cell_at) const {
    const std::size_t width = cells_.columns;
    double* cell = run.cells;
    for (std::size_t row = run.first, end = row + run.count; row < end; ++row, cell += width) {
      *cell = is_present(run.chunk, row) ? cell_at(row) : no_number;
    }
  }

  double store(std::string_view text) { return cells_.store(text, index_, reading_.use); }

  /// For a text that is likely to recur. The memory up to `readable_end` may be read.
  [[gnu::always_inline]] double store(std::string_view text, const char* readable_end) {
    text = trimmed(text);
    if (text.empty()) return no_number;
    std::array<char, sizeof(std::uint64_t)> padded{};
    if (readable_end - text.data() < std::ssize(padded)) {
      std::ranges::copy(text, padded.begin());
      text = {padded.data(), text.size()};
    }
    return recent_.store(text, index_, reading_.use, {}, reading_.quoted || reading_.keys, cells_);
  }

  /// An infinity becomes the text that a file would have, and meets the same refusal. Any NaN
  /// becomes the plain one, since others could pass for words.
  [[gnu::noinline]] double unusual_real(double value) {
    return std::isnan(value) ? no_number : store(fmt::to_string(value));
  }

  template <class T>
  void read_reals(const Run& run) {
    if (std::is_same_v<T, float> && reading_.keys) {
      return fill(run, [&](std::size_t row) {
        return as_written(load<float>(address_of(run.chunk, row)));
      });
    }
    fill(run, [&](std::size_t row) {
      const auto value = static_cast<double>(load<T>(address_of(run.chunk, row)));
      return std::fabs(value) <= linalg::largest_value ? value : unusual_real(value);
    });
  }

  template <class T>
  void read_integers(const Run& run) {
    fill(run, [&](std::size_t row) {
      const auto integer = load<T>(address_of(run.chunk, row));
      const auto value = static_cast<double>(integer);
      // As a class or a category, a long identifier needs all its digits.
      if (sizeof(T) == 8 && std::fabs(value) >= exact_integer_limit &&
          reading_.use == CellUse::text) {
        return store(fmt::to_string(integer));
      }
      return value;
    });
  }

  void read_truths(const Run& run) {
    std::array<double, 2> stored = {0.0, 1.0};
    if (reading_.use == CellUse::text && !reading_.numeric_truths) {
      stored = {store(reading_.truths[0]), store(reading_.truths[1])};
    }
    if (column_.type.storage == Storage::truth_bit) {
      return fill(run, [&](std::size_t row) {
        return stored[bit_at(run.chunk.values, run.chunk.first_bit + row) ? 1 : 0];
      });
    }
    fill(run, [&](std::size_t row) {
      const auto truth = load<std::int8_t>(address_of(run.chunk, row));
      return truth < 0 ? no_number : stored[truth != 0 ? 1 : 0];
    });
  }

  void read_times(const Run& run) {
    fill(run, [&](std::size_t row) {
      const char* const bytes = address_of(run.chunk, row);
      const std::int64_t ticks =
          column_.type.bytes == 4 ? load<std::int32_t>(bytes) : load<std::int64_t>(bytes);
      const bool gap = ticks == std::numeric_limits<std::int64_t>::min();
      return gap ? no_number : store(time_text(ticks, column_.type));
    });
  }

  template <class Offset>
  void read_offset_texts(const Run& run) {
    const auto* const characters = static_cast<const char*>(run.chunk.characters[0]);
    const auto start_of = [&](std::size_t row) {
      return characters + load<Offset>(address_of(run.chunk, row));
    };
    const char* const end = start_of(run.chunk.rows);
    fill(run, [&](std::size_t row) { return store({start_of(row), start_of(row + 1)}, end); });
  }

  /// A view is a size, and then either up to 12 characters or 4 of them, a buffer and an offset.
  void read_text_views(const Run& run) {
    constexpr std::size_t most_inline = 12;
    fill(run, [&](std::size_t row) {
      const char* const view = address_of(run.chunk, row);
      const std::size_t size = load<std::uint32_t>(view);
      const char* text = view + 4;
      if (size > most_inline) {
        text = static_cast<const char*>(run.chunk.characters[load<std::uint32_t>(view + 8)]) +
               load<std::uint32_t>(view + 12);
      }
      return store({text, size}, text + std::max(size, most_inline));
    });
  }

  template <class Code>
  void read_codes(const Run& run) {
    const Chunk& dictionary = *run.chunk.dictionary;
    // A value is looked up once, unless there are more values than rows to remember them for.
    std::vector<std::optional<double>> known(dictionary.rows <= run.count ? dictionary.rows : 0);
    fill(run, [&](std::size_t row) {
      const auto code = load<Code>(address_of(run.chunk, row));
      if constexpr (std::is_signed_v<Code>) {
        if (code < 0) return no_number;
      }
      const auto place = static_cast<std::size_t>(static_cast<std::make_unsigned_t<Code>>(code));
      if (place >= known.size()) return look_up(dictionary, place);
      std::optional<double>& cell = known[place];
      if (!cell) cell = look_up(dictionary, place);
      return *cell;
    });
  }

  [[gnu::noinline]] double look_up(const Chunk& dictionary, std::size_t place) {
    if (place >= dictionary.rows) {
      throw InvalidInput(fmt::format("{} has the code {}, but its dictionary has {}",
                                     column_title(index_, column_.name), place,
                                     counted(dictionary.rows, "value")));
    }
    double cell = no_number;
    read_values({dictionary, place, 1, &cell});
    return cell;
  }

  Cells& cells_;
  RecentCells& recent_;
  const FrameColumn& column_;
  std::size_t index_;
  const ColumnReading& reading_;
};

ColumnWriter::ColumnWriter(Cells& cells, std::uint64_t first_row, std::size_t rows)
    : cells_(cells), first_row_(first_row) {
  cells.lines.resize(rows);
  std::iota(cells.lines.begin(), cells.lines.end(), first_row + 1);
  cells.values.resize(std::max(cells.values.size(), rows * cells.columns));
}

void ColumnWriter::write(const FrameColumn& column, std::size_t index,
                         const ColumnReading& reading) {
  ChunkReader reader(*this, column, index, reading);
  auto chunk = std::ranges::upper_bound(column.chunks, first_row_, {}, &Chunk::end_row);
  for (std::size_t done = 0; done < cells_.rows(); ++chunk) {
    const std::size_t first = first_row_ + done - chunk->first_row;
    const ChunkReader::Run run{*chunk, first, std::min(chunk->rows - first, cells_.rows() - done),
                               &cells_.values[done * cells_.columns + index]};
    if (reading.use == CellUse::skip) {
      reader.read_gaps(run);
    } else if (column.code_type) {
      reader.read_codes(run, column.code_type->storage);
    } else {
      reader.read_values(run);
    }
    done += run.count;
  }
}

}  // namespace fitlet::data
