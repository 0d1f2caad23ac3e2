#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arrays.hpp"
#include "fitlet/grouped_ridge.hpp"

namespace fitlet::python {

/// Nothing for a key that Python must spell first.
[[nodiscard]] std::optional<GroupKey> key_in(nb::handle object);

/// A key for each row, with the Python objects that hold them.
class Keys {
 public:
  using WholeNumbers = VectorArray<std::int64_t>;
  /// A text in each row, and zeros after it.
  using PaddedTexts = nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

  explicit Keys(WholeNumbers numbers) : numbers_(std::move(numbers)) {}
  explicit Keys(PaddedTexts padded);
  /// With `codes`, row i has keys[codes[i]]. spell(key) gives the bytes of a key that is no text.
  Keys(const nb::tuple& keys, const std::optional<WholeNumbers>& codes, const nb::callable& spell);
  /// Keys of several parts, from the Keys of each part.
  explicit Keys(const nb::list& parts);

  operator GroupKeys() const {
    return numbers_ ? GroupKeys(span_of(*numbers_)) : GroupKeys(texts_);
  }
  [[nodiscard]] std::size_t size() const { return numbers_ ? numbers_->size() : texts_.size(); }
  [[nodiscard]] GroupKey at(std::size_t row) const {
    return numbers_ ? GroupKey(span_of(*numbers_)[row]) : GroupKey(texts_[row]);
  }

 private:
  std::optional<WholeNumbers> numbers_;
  PaddedTexts padded_;
  nb::list owners_;
  std::vector<std::string_view> texts_;
};

void bind_keys(nb::module_& module);

}  // namespace fitlet::python
