#include "data/readers/array_header.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <string_view>

#include "data/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::data {
namespace {

[[noreturn]] void refuse(const Input& input, std::string_view why) {
  throw InvalidInput(fmt::format("{}: {}", input.name(), why));
}

std::string_view take(Input& input, ArrayHeader& header, std::size_t count) {
  const std::string_view bytes = input.peek(count);
  if (bytes.size() < count) refuse(input, "the file is cut short in its header");
  input.consume(count);
  header.bytes += count;
  return bytes.substr(0, count);
}

std::size_t to_integer(std::string_view bytes, bool big_endian) {
  std::size_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8U | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

/// What follows `'key':` in the Python dictionary of a .npy header.
std::string_view value_of(const Input& input, std::string_view dictionary, std::string_view key) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) refuse(input, fmt::format("the .npy header has no {}", key));
  return trimmed(dictionary.substr(colon + 1));
}

void read_element_type(const Input& input, std::string_view value, ArrayHeader& header) {
  if (value.size() < 4 || value[0] == '[') {
    refuse(input, "the array has named fields\n  hint: save a plain array of numbers, or CSV");
  }
  const std::string_view type = value.substr(1, value.find(value[0], 3) - 1);
  header.big_endian = type[0] == '>';
  header.kind = type[1];
  std::uint16_t size = 0;
  std::from_chars(type.data() + 2, type.data() + type.size(), size);
  header.item_bytes = header.kind == 'U' ? 4U * size : size;
  const bool number = size == 2 || size == 4 || size == 8;
  const std::string_view kinds = size == 0 ? "" : size == 1 ? "biuSU" : number ? "iufSU" : "SU";
  if (kinds.find(header.kind) == std::string_view::npos) {
    refuse(input, fmt::format("the array's dtype is {}, expected real numbers or text\n"
                              "  hint: convert it with .astype(float) before saving",
                              quote(type)));
  }
}

void read_shape(const Input& input, std::string_view value, ArrayHeader& header) {
  const std::size_t close = value.find(')');
  if (!value.starts_with('(') || close == std::string_view::npos) {
    refuse(input, "the .npy header's shape is damaged");
  }
  for (std::string_view rest = value.substr(1, close - 1); !trimmed(rest).empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    const std::string_view digits = trimmed(item);
    const auto [end, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), header.shape.emplace_back());
    if (error != std::errc()) refuse(input, "the .npy header's shape is damaged");
    rest.remove_prefix(std::min(rest.size(), item.size() + 1));
  }
}

}  // namespace

ArrayHeader read_idx_header(Input& input) {
  ArrayHeader header;
  header.big_endian = true;
  const std::string_view magic = take(input, header, 4);
  // Types 0x08 to 0x0e: unsigned byte, signed byte, none, short, int, float, double.
  const auto type = static_cast<std::size_t>(magic[2] - 8);
  header.kind = std::string_view("ui iiff").at(type);
  header.item_bytes = std::array<std::size_t, 7>{1, 1, 0, 2, 4, 4, 8}.at(type);
  header.shape.resize(static_cast<unsigned char>(magic[3]));
  for (std::uint64_t& extent : header.shape) extent = to_integer(take(input, header, 4), true);
  return header;
}

ArrayHeader read_npy_header(Input& input) {
  ArrayHeader header;
  const char version = take(input, header, 8)[6];
  if (version < 1 || version > 3) refuse(input, "the .npy version is not 1, 2 or 3");
  const std::size_t length = to_integer(take(input, header, version == 1 ? 2 : 4), false);
  if (length > std::size_t{1} << 20) refuse(input, "the .npy header is too long to be one");
  const std::string_view dictionary = take(input, header, length);
  read_element_type(input, value_of(input, dictionary, "descr"), header);
  header.fortran_order = value_of(input, dictionary, "fortran_order").starts_with("True");
  read_shape(input, value_of(input, dictionary, "shape"), header);
  return header;
}

}  // namespace fitlet::data
