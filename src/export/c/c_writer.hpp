#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "export/common/precision.hpp"
#include "fitlet/export.hpp"

namespace fitlet::exporting::c {

using Integers = std::vector<std::int64_t>;

/// Builds a C header. Names get the model's prefix, and users' text only ever goes into literals.
class CWriter {
 public:
  /// Throws InvalidInput if the options' name is no identifier.
  explicit CWriter(const ExportOptions& options);

  /// Copies what follows "//@ section" in a template, with the prefix in place of name_ and NAME_.
  void section(std::string_view file, std::string_view section);
  /// The same for code that was put together, and has no text of the user's.
  void code(std::string_view code);
  /// Copies a header. Those of fitlet that it includes must have been copied before.
  void whole_file(std::string_view file);

  void define(std::string_view name, std::int64_t value);
  void define_real(std::string_view name, double value);

  /// These throw InvalidInput for a number beyond the precision's range.
  void reals(std::string_view name, std::span<const double> values);
  void doubles(std::string_view name, std::span<const double> values);
  /// In the narrowest type that holds them, and that `long` holds too if they fit 32 bits.
  void integers(std::string_view name, std::span<const std::int64_t> values);
  void wide_integers(std::string_view name, std::span<const std::int64_t> values);
  void words(std::string_view name, std::span<const std::uint32_t> values);
  /// These are the only tables that an AVR keeps in RAM, since their users take plain pointers.
  void texts(std::string_view name, std::span<const std::string> values);

  /// The bytes of the tables since the last call, on a 32-bit target.
  std::size_t take_bytes() { return bytes_ - std::exchange(taken_bytes_, bytes_); }
  /// The same for all tables so far.
  [[nodiscard]] std::size_t all_bytes() const { return bytes_; }
  [[nodiscard]] std::size_t real_bytes() const { return single_ ? 4 : 8; }
  [[nodiscard]] bool single() const { return single_; }
  [[nodiscard]] std::string take_text() { return std::move(text_); }

 private:
  template <class Values, class Spell>
  void table(std::string_view type, std::size_t size, std::string_view name, const Values& values,
             const Spell& spell, std::string_view place = " FITLET_FLASH");

  std::string lower_;
  std::string upper_;
  bool single_;
  std::string text_;
  std::size_t bytes_ = 0;
  std::size_t taken_bytes_ = 0;
};

}  // namespace fitlet::exporting::c
