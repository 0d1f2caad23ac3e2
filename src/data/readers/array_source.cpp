#include "data/readers/array_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <limits>
#include <numeric>
#include <type_traits>

#include "data/half.hpp"
#include "data/limits.hpp"
#include "data/readers/array_header.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "linalg/rows.hpp"
#include "platform/memory.hpp"

namespace fitlet::data {
namespace {

template <class T>
T load(const char* bytes, bool swapped) {
  std::array<char, sizeof(T)> copy{};
  std::memcpy(copy.data(), bytes, sizeof(T));
  if (swapped) std::ranges::reverse(copy);
  return std::bit_cast<T>(copy);
}

template <class T>
void convert(const char* bytes, bool swapped, std::span<double> numbers) {
  // A loop for each byte order lets the compiler vectorise the usual one.
  for (std::size_t i = 0; i < numbers.size() && !swapped; ++i) {
    numbers[i] = static_cast<double>(load<T>(bytes + i * sizeof(T), false));
  }
  for (std::size_t i = 0; i < numbers.size() && swapped; ++i) {
    numbers[i] = static_cast<double>(load<T>(bytes + i * sizeof(T), true));
  }
}

/// A byte is a share of 255. Looking that up is quicker than dividing.
void convert_shares(const char* bytes, bool /*swapped*/, std::span<double> numbers) {
  static constexpr std::array<double, 256> shares = [] {
    std::array<double, 256> all{};
    for (std::size_t byte = 0; byte < all.size(); ++byte)
      all[byte] = static_cast<double>(byte) / 255;
    return all;
  }();
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = shares[static_cast<unsigned char>(bytes[i])];
}

using Converter = void (*)(const char*, bool, std::span<double>);

/// Null for text.
Converter converter_for(const ArrayHeader& header) {
  if (header.kind == 'S' || header.kind == 'U') return nullptr;
  static constexpr std::array<std::array<Converter, 4>, 3> converters = {{
      {nullptr, convert<Half>, convert<float>, convert<double>},
      {convert<std::int8_t>, convert<std::int16_t>, convert<std::int32_t>, convert<std::int64_t>},
      {convert<std::uint8_t>, convert<std::uint16_t>, convert<std::uint32_t>,
       convert<std::uint64_t>},
  }};
  const std::size_t kind = header.kind == 'f' ? 0 : header.kind == 'i' ? 1 : 2;
  return converters.at(kind).at(static_cast<std::size_t>(std::countr_zero(header.item_bytes)));
}

/// Sizes compare as their bits do, NaN above all others, and the compiler can vectorise that.
bool all_within_limit(std::span<const double> numbers) {
  std::uint64_t borrows = 0;
  for (const double number : numbers) {
    borrows |= std::bit_cast<std::uint64_t>(linalg::largest_value) -
               std::bit_cast<std::uint64_t>(std::fabs(number));
  }
  return borrows >> 63 == 0;
}

class ArraySource final : public CellSource {
 public:
  ArraySource(Input input, ArrayHeader header, std::string_view format, bool shares)
      : input_(std::move(input)),
        header_(std::move(header)),
        convert_(shares ? convert_shares : converter_for(header_)),
        swapped_(header_.big_endian != (std::endian::native == std::endian::big)) {
    check_sizes();
    heading_.source = input_.name();
    heading_.names.resize(columns_);
    heading_.rows = rows_;
    if (header_.kind == 'f' && header_.item_bytes == sizeof(float)) {
      heading_.float32_columns.resize(heading_.columns());
      std::iota(heading_.float32_columns.begin(), heading_.float32_columns.end(), 0);
    }
    heading_.needs_labels = format == "IDX" || header_.shape.size() > 2;
    if (format == "IDX" && header_.kind != 'f' && !shares) {
      heading_.types.assign(columns_ == 1 ? 1 : 0, ColumnType::category);
    }
    if (convert_ == nullptr) heading_.types.assign(columns_, ColumnType::text);
    heading_.description = fmt::format("{} array of {}", format, fmt::join(header_.shape, " x "));
    if (shares) heading_.description += " bytes, read as value / 255";
  }

  void cut(Piece& piece) override {
    // The values of a piece, which fit in the L2 cache. In Fortran order each column of a piece is
    // a read of its own, so pieces are taller: with fewer rows the reads cost more than the
    // copying.
    const std::size_t values = header_.fortran_order
                                   ? std::clamp<std::size_t>(1024 * columns_, 1U << 14U, 1U << 19U)
                                   : 1U << 14U;
    piece.first_row = next_row_;
    piece.lines = std::min<std::uint64_t>(
        rows_ - next_row_, 1 + values / std::max(columns_, row_bytes() / sizeof(double)));
    if (!header_.fortran_order) {
      take(piece);
    } else if (!seekable() && next_row_ == 0) {
      hold_all();
    }
    next_row_ += piece.lines;
    piece.last = next_row_ == rows_;
    if (piece.last && !header_.fortran_order && !input_.peek(1).empty()) refuse_size("more");
  }

  void parse(Piece& piece) const override {
    if (header_.fortran_order) gather(piece);
    for (std::size_t row = 0; row < piece.lines; ++row) {
      const char* const bytes = &piece.bytes[row * row_bytes()];
      const std::uint64_t line = piece.first_row + row + 1;
      convert_ != nullptr ? add_numbers(bytes, line, piece.cells)
                          : add_texts(bytes, line, piece.cells);
    }
  }

  [[nodiscard]] double share_read() const override {
    return static_cast<double>(next_row_) / static_cast<double>(rows_);
  }

 private:
  [[nodiscard]] std::size_t row_bytes() const { return columns_ * header_.item_bytes; }
  [[nodiscard]] bool has_long_integers() const {
    return header_.kind != 'f' && header_.item_bytes == 8;
  }
  [[nodiscard]] bool seekable() const { return !input_.gzipped() && input_.file().size(); }

  void check_sizes() {
    if (header_.shape.empty() || std::ranges::count(header_.shape, 0) > 0) {
      throw InvalidInput(input_.name() + ": the array has no rows of values");
    }
    rows_ = header_.shape.front();
    for (const std::uint64_t extent : std::span(header_.shape).subspan(1)) {
      if (extent > max_columns / columns_) {
        throw InvalidInput(fmt::format(
            "{}: rows of an array of {} have more than the limit of {} columns\n"
            "  hint: the first axis must count the rows; for sparse data use the LIBSVM format",
            input_.name(), fmt::join(header_.shape, " x "), max_columns));
      }
      columns_ *= extent;
    }
    if (rows_ > std::numeric_limits<std::int64_t>::max() / row_bytes()) refuse_size("fewer");
    // Even the first row's width must be real before anything is kept for each column.
    if (!seekable() && input_.peek(row_bytes()).size() < row_bytes()) refuse_size("fewer");
    const std::uint64_t promised = header_.bytes + rows_ * row_bytes();
    if (seekable() && input_.file().size() != promised) {
      refuse_size(input_.file().size() < promised ? "fewer" : "more");
    }
  }

  [[noreturn]] void refuse_size(std::string_view comparison) const {
    throw InvalidInput(fmt::format("{}: the file has {} bytes than its header's array of {} takes",
                                   input_.name(), comparison, fmt::join(header_.shape, " x ")));
  }

  void take(Piece& piece) {
    const std::size_t count = piece.lines * row_bytes();
    input_.exchange(piece.storage);
    piece.bytes = input_.peek(count).substr(0, count);
    if (piece.bytes.size() < count) refuse_size("fewer");
    input_.consume(count);
    input_.exchange(piece.storage);
  }

  void hold_all() {
    // The window on the input grows by doubling.
    platform::require_memory(3 * static_cast<double>(rows_ * row_bytes()),
                             input_.name() + ": an array in Fortran order",
                             "unzip it to a file, or save it in C order");
    if (input_.peek(rows_ * row_bytes() + 1).size() != rows_ * row_bytes()) {
      refuse_size(input_.ended() ? "fewer" : "more");
    }
  }

  /// Puts the piece's rows of an array in Fortran order into C order.
  void gather(Piece& piece) const {
    const std::size_t item = header_.item_bytes;
    const std::size_t count = piece.lines;
    piece.storage.resize(count * row_bytes());
    piece.bytes = {piece.storage.data(), piece.storage.size()};
    std::vector<char> run(count * item);
    for (std::size_t stored = 0; stored < columns_; ++stored) {
      const std::uint64_t offset = (stored * rows_ + piece.first_row) * item;
      if (seekable()) input_.file().read_at(header_.bytes + offset, run);
      const char* const values = seekable() ? run.data() : input_.buffered().data() + offset;
      std::size_t column = 0;
      std::size_t rest = stored;
      for (const std::uint64_t extent : std::span(header_.shape).subspan(1)) {
        column = column * extent + rest % extent;
        rest /= extent;
      }
      const auto spread = [&, first = &piece.storage[column * item],
                           step = row_bytes()](auto size) {
        for (std::size_t row = 0; row < count; ++row) {
          std::memcpy(first + row * step, values + row * size, size);
        }
      };
      // A copy of a known size is a single move.
      item == 8   ? spread(std::integral_constant<std::size_t, 8>())
      : item == 4 ? spread(std::integral_constant<std::size_t, 4>())
                  : spread(item);
    }
  }

  void add_numbers(const char* bytes, std::uint64_t line, Cells& cells) const {
    const std::span<double> numbers(cells.begin_row(), columns_);
    convert_(bytes, swapped_, numbers);
    const bool suspect = header_.kind == 'f' && !all_within_limit(numbers);
    for (std::size_t column = 0; column < columns_ && suspect; ++column) {
      if (std::fabs(numbers[column]) <= linalg::largest_value) continue;
      if (std::isnan(numbers[column]) || uses_[column] == CellUse::skip) {
        numbers[column] = no_number;  // Other NaNs could pass for words.
      } else {
        return cells.reject_row(line, fmt::format("column {} {}", column + 1,
                                                  not_a_number(fmt::to_string(numbers[column]))));
      }
    }
    // Labels past 2^53 can be told apart only by their digits.
    for (std::size_t column = 0; column < columns_ && has_long_integers(); ++column) {
      if (uses_[column] != CellUse::text || std::fabs(numbers[column]) < exact_integer_limit)
        continue;
      const auto bits = load<std::uint64_t>(bytes + column * sizeof(std::uint64_t), swapped_);
      const std::string digits = header_.kind == 'i'
                                     ? fmt::to_string(static_cast<std::int64_t>(bits))
                                     : fmt::to_string(bits);
      numbers[column] = cells.add_word(column, digits, numbers[column]);
    }
    cells.end_row(line);
  }

  void add_texts(const char* bytes, std::uint64_t line, Cells& cells) const {
    double* const numbers = cells.begin_row();
    for (std::size_t column = 0; column < columns_; ++column, bytes += header_.item_bytes) {
      std::string text(bytes, std::find(bytes, bytes + header_.item_bytes, '\0'));
      if (header_.kind == 'U') {
        std::u32string wide;
        for (std::size_t at = 0; at < header_.item_bytes; at += sizeof(char32_t)) {
          const auto code = load<char32_t>(bytes + at, swapped_);
          if (code == 0) break;
          const bool valid = code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
          wide += valid ? code : U'\ufffd';
        }
        text = std::filesystem::path(wide).string();
      }
      const CellUse use = uses_[column] == CellUse::skip ? CellUse::skip : CellUse::text;
      numbers[column] = cells.store(text, column, use);
    }
    cells.end_row(line);
  }

  Input input_;
  ArrayHeader header_;
  Converter convert_;
  bool swapped_;
  std::uint64_t rows_ = 0;
  std::size_t columns_ = 1;
  std::uint64_t next_row_ = 0;
};

}  // namespace

bool is_idx(std::string_view head) {
  return head.size() >= 4 && head[0] == 0 && head[1] == 0 &&
         std::string_view("\x08\x09\x0b\x0c\x0d\x0e").find(head[2]) != std::string_view::npos;
}

bool is_npy(std::string_view head) { return head.starts_with("\x93NUMPY"); }

std::unique_ptr<CellSource> open_idx(Input input, const SourceRequest& request) {
  ArrayHeader header = read_idx_header(input);
  const bool shares = header.kind == 'u' && !request.labels;
  return std::make_unique<ArraySource>(std::move(input), std::move(header), "IDX", shares);
}

std::unique_ptr<CellSource> open_npy(Input input) {
  ArrayHeader header = read_npy_header(input);
  return std::make_unique<ArraySource>(std::move(input), std::move(header), ".npy", false);
}

}  // namespace fitlet::data
