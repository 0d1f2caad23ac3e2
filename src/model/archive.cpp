#include "model/archive.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "data/readers/model_magic.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "platform/crc32.hpp"

namespace fitlet::model {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

constexpr std::uint64_t newest_version = 2;

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <class T>
void copy_values(std::string_view bytes, std::span<T> values) {
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size_bytes());
}

template <class T>
std::vector<T> values_in(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  copy_values<T>(bytes, values);
  return values;
}

template <class T>
T only_value(std::string_view bytes, const std::string& name) {
  T value{};
  if (bytes.size() != sizeof(T)) refuse_entry(name);
  copy_values<T>(bytes, {&value, 1});
  return value;
}

[[noreturn]] void refuse_damage() {
  throw InvalidInput("the model is damaged or cut short\n  hint: copy it again, or train it again");
}

class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  std::string_view take(std::uint64_t count, std::size_t item_bytes = 1) {
    if (count > rest_.size() / item_bytes) refuse_damage();
    const std::string_view taken = rest_.substr(0, count * item_bytes);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::uint64_t take_size() { return only_value<std::uint64_t>(take(sizeof(std::uint64_t)), {}); }
  std::string take_text() { return std::string(take(take_size())); }

 private:
  std::string_view rest_;
};

}  // namespace

void refuse_entry(const std::string& name) {
  throw InvalidInput(fmt::format("the model's entry {} is absent or invalid", data::quote(name)));
}

void Archive::put_numbers(const std::string& name, std::vector<double> values) {
  const auto owner = std::make_shared<const std::vector<double>>(std::move(values));
  entries_[name] = {Type::numbers, bytes_of<double>(*owner), owner};
}

void Archive::put_integers(const std::string& name, std::vector<std::int64_t> values) {
  const auto owner = std::make_shared<const std::vector<std::int64_t>>(std::move(values));
  entries_[name] = {Type::integers, bytes_of<std::int64_t>(*owner), owner};
}

void Archive::put_texts(const std::string& name, std::vector<std::string> values) {
  entries_[name] = {.type = Type::texts, .texts = std::move(values)};
}

void Archive::put_shape(const std::string& name, std::size_t rows, std::size_t columns) {
  put_integers(name + ".shape",
               {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns)});
}

void Archive::put_matrix(const std::string& name, Matrix matrix) {
  const auto owner = std::make_shared<const Matrix>(std::move(matrix));
  borrow_matrix(name, *owner);
  entries_[name + ".values"].owner = owner;
}

void Archive::borrow_matrix(const std::string& name, const Matrix& matrix) {
  put_shape(name, matrix.rows(), matrix.columns());
  entries_[name + ".values"] = {Type::numbers, bytes_of(matrix.values())};
}

void Archive::borrow_samples(const std::string& name, const SampleMatrix& samples) {
  if (const auto* const dense = std::get_if<Matrix>(&samples)) return borrow_matrix(name, *dense);
  const auto& sparse = std::get<SparseMatrix>(samples);
  put_shape(name, sparse.rows(), sparse.columns());
  put_integers(name + ".row_starts", sparse.row_starts);
  put_integers(name + ".indices", {sparse.indices.begin(), sparse.indices.end()});
  entries_[name + ".values"] = {Type::numbers, bytes_of<double>(sparse.values)};
}

const Archive::Entry& Archive::entry(const std::string& name, Type type) const {
  const auto found = entries_.find(name);
  if (found == entries_.end() || found->second.type != type) refuse_entry(name);
  return found->second;
}

std::vector<double> Archive::numbers(const std::string& name) const {
  return values_in<double>(entry(name, Type::numbers).bytes);
}

std::vector<std::int64_t> Archive::integers(const std::string& name) const {
  return values_in<std::int64_t>(entry(name, Type::integers).bytes);
}

const std::vector<std::string>& Archive::texts(const std::string& name) const {
  return entry(name, Type::texts).texts;
}

double Archive::number(const std::string& name) const {
  return only_value<double>(entry(name, Type::numbers).bytes, name);
}

const std::string& Archive::text(const std::string& name) const {
  if (texts(name).size() != 1) refuse_entry(name);
  return texts(name).front();
}

std::int64_t Archive::integer(const std::string& name, std::int64_t least,
                              std::int64_t most) const {
  const auto value = only_value<std::int64_t>(entry(name, Type::integers).bytes, name);
  if (value < least || value > most) refuse_entry(name);
  return value;
}

std::size_t Archive::choice(const std::string& name,
                            std::span<const std::string_view> choices) const {
  const auto found = std::ranges::find(choices, text(name));
  if (found == choices.end()) {
    throw InvalidInput(
        fmt::format("the model's {} is {}, which this fitlet does not know\n"
                    "  hint: it may come from a later release",
                    name, data::quote(text(name))));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

Matrix Archive::matrix(const std::string& name) const {
  const std::vector<std::int64_t> shape = integers(name + ".shape");
  const std::string_view values = entry(name + ".values", Type::numbers).bytes;
  const auto in_range = [](std::int64_t extent) { return extent >= 0 && extent <= INT32_MAX; };
  if (shape.size() != 2 || !std::ranges::all_of(shape, in_range) ||
      shape[0] * shape[1] != std::ssize(values) / 8) {
    refuse_entry(name);
  }
  Matrix matrix =
      Matrix::unset(static_cast<std::size_t>(shape[0]), static_cast<std::size_t>(shape[1]));
  copy_values(values, matrix.values());
  return matrix;
}

SampleMatrix Archive::samples(const std::string& name) const {
  if (!has(name + ".indices")) return matrix(name);
  const std::vector<std::int64_t> shape = integers(name + ".shape");
  const std::vector<std::int64_t> indices = integers(name + ".indices");
  const std::vector<std::int64_t> row_starts = integers(name + ".row_starts");
  if (shape.size() != 2 || row_starts.empty() || shape[0] != std::ssize(row_starts) - 1 ||
      shape[1] < 0 || shape[1] > INT32_MAX || std::ranges::any_of(indices, [&](std::int64_t index) {
        return index < 0 || index >= shape[1];
      })) {
    refuse_entry(name);
  }
  return SparseMatrix{row_starts,
                      {indices.begin(), indices.end()},
                      numbers(name + ".values"),
                      static_cast<std::size_t>(shape[1])};
}

void Archive::write(const platform::ByteSink& sink) const {
  std::uint32_t checksum = 0;
  const auto put = [&](std::string_view bytes) {
    checksum = platform::add_to_crc32(checksum, bytes);
    sink(bytes);
  };
  const auto put_size = [&](std::uint64_t size) { put(bytes_of<std::uint64_t>({&size, 1})); };
  const auto put_string = [&](std::string_view text) {
    put_size(text.size());
    put(text);
  };

  put(data::model_magic);
  put_size(version_);
  put_size(entries_.size());
  for (const auto& [name, entry] : entries_) {
    put_string(name);
    put_size(static_cast<std::uint64_t>(entry.type));
    put_size(entry.bytes.size() / 8 + entry.texts.size());
    put(entry.bytes);
    std::ranges::for_each(entry.texts, put_string);
  }
  put_size(checksum);
}

void Archive::write(char* bytes) const {
  write([&](std::string_view more) { bytes += more.copy(bytes, more.size()); });
}

std::size_t Archive::size() const {
  constexpr std::size_t count = sizeof(std::uint64_t);
  std::size_t total = data::model_magic.size() + 3 * count;
  for (const auto& [name, entry] : entries_) {
    total += 3 * count + name.size() + entry.bytes.size();
    for (const std::string& text : entry.texts) total += count + text.size();
  }
  return total;
}

std::string Archive::to_bytes() const {
  std::string bytes(size(), '\0');
  write(bytes.data());
  return bytes;
}

Archive Archive::parse(std::string_view bytes) {
  if (!bytes.starts_with(data::model_magic)) throw InvalidInput("this is not a fitlet model");
  const std::string_view body = bytes.substr(0, bytes.size() - sizeof(std::uint64_t));
  if (ByteCursor(bytes.substr(body.size())).take_size() != platform::add_to_crc32(0, body))
    refuse_damage();

  ByteCursor cursor(body);
  cursor.take(data::model_magic.size());
  if (const std::uint64_t version = cursor.take_size(); version < 1 || version > newest_version) {
    throw InvalidInput(fmt::format(
        "the model has format version {}, and this fitlet reads up to {}\n  hint: upgrade fitlet",
        version, newest_version));
  }
  Archive archive;
  for (std::uint64_t left = cursor.take_size(); left > 0; --left) {
    const std::string name = cursor.take_text();
    const std::uint64_t type = cursor.take_size();
    const std::uint64_t count = cursor.take_size();
    if (type < 2) {
      archive.entries_[name] = {static_cast<Type>(type), cursor.take(count, 8)};
    } else if (type == 2) {
      std::vector<std::string> texts;
      while (texts.size() < count) texts.push_back(cursor.take_text());
      archive.put_texts(name, std::move(texts));
    } else {
      refuse_entry(name);
    }
  }
  if (!cursor.at_end()) refuse_damage();
  return archive;
}

}  // namespace fitlet::model
