#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/samples.hpp"
#include "platform/file.hpp"

namespace fitlet::model {

/// Named lists of numbers, integers or texts: the container of a model file, which
/// docs/model-format.md describes. A single value is a list of one.
///
/// It copies no large list: what it borrows, and the bytes that it parses, must outlive it.
///
/// Getters throw InvalidInput if the name is absent or holds something else. A field that is added
/// after a release must be read under has(), so that older files still open.
class Archive {
 public:
  void put_numbers(const std::string& name, std::vector<double> values);
  void put_integers(const std::string& name, std::vector<std::int64_t> values);
  void put_texts(const std::string& name, std::vector<std::string> values);
  void put_number(const std::string& name, double value) { put_numbers(name, {value}); }
  void put_integer(const std::string& name, std::int64_t value) { put_integers(name, {value}); }
  void put_text(const std::string& name, std::string_view value) {
    put_texts(name, {std::string(value)});
  }
  /// As `name.shape` and `name.values`, and if sparse `name.row_starts` and `name.indices`.
  void put_matrix(const std::string& name, Matrix matrix);
  void borrow_matrix(const std::string& name, const Matrix& matrix);
  void borrow_samples(const std::string& name, const SampleMatrix& samples);

  /// A file has the lowest format version that reads it right. A record calls this when it writes
  /// an entry that a release of an earlier version would misread, or ignore to its harm.
  void needs_version(std::uint64_t version) { version_ = std::max(version_, version); }

  [[nodiscard]] bool has(const std::string& name) const { return entries_.contains(name); }
  [[nodiscard]] std::vector<double> numbers(const std::string& name) const;
  [[nodiscard]] std::vector<std::int64_t> integers(const std::string& name) const;
  [[nodiscard]] const std::vector<std::string>& texts(const std::string& name) const;
  [[nodiscard]] double number(const std::string& name) const;
  /// Must lie in [least, most].
  [[nodiscard]] std::int64_t integer(const std::string& name, std::int64_t least = 0,
                                     std::int64_t most = INT64_MAX) const;
  [[nodiscard]] bool flag(const std::string& name) const { return integer(name, 0, 1) != 0; }
  [[nodiscard]] const std::string& text(const std::string& name) const;
  /// The place of the text among `choices`.
  [[nodiscard]] std::size_t choice(const std::string& name,
                                   std::span<const std::string_view> choices) const;
  [[nodiscard]] Matrix matrix(const std::string& name) const;
  /// Of sparse rows, only the shape is checked.
  [[nodiscard]] SampleMatrix samples(const std::string& name) const;

  void write(const platform::ByteSink& sink) const;
  /// Fills `bytes`, which must have room for size() of them.
  void write(char* bytes) const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::string to_bytes() const;
  /// Throws InvalidInput unless `bytes` are exactly one archive, undamaged.
  [[nodiscard]] static Archive parse(std::string_view bytes);
  static Archive parse(std::string&& temporary) = delete;

 private:
  enum class Type : std::uint8_t { numbers, integers, texts };
  struct Entry {
    Type type;
    /// Those of numbers or integers, which need not be aligned.
    std::string_view bytes{};
    /// What holds them, unless they are borrowed.
    std::shared_ptr<const void> owner{};
    std::vector<std::string> texts{};
  };

  [[nodiscard]] const Entry& entry(const std::string& name, Type type) const;
  void put_shape(const std::string& name, std::size_t rows, std::size_t columns);

  std::map<std::string, Entry> entries_;
  std::uint64_t version_ = 1;
};

/// Throws InvalidInput that says that the entry is not what a model has.
[[noreturn]] void refuse_entry(const std::string& name);

}  // namespace fitlet::model
