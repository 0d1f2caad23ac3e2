#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "data/readers/input.hpp"

namespace fitlet::model {

/// Steps through a small text file by lines and words. Errors name the file and the line.
class WordLines {
 public:
  /// Reads all of `input`, which must outlive this. Refuses a last line that has no end, the mark
  /// of a file that was cut off.
  explicit WordLines(data::Input& input);

  /// Moves to the next line that is not blank. Returns false at the end.
  bool next_line();

  /// What is left of the line. A line end follows it in memory.
  [[nodiscard]] std::string_view rest() const { return line_; }

  /// These take the line's next word.
  std::string_view word();
  double number(std::string_view what);
  std::int64_t integer(std::string_view what, std::int64_t least, std::int64_t most);

  void require_line_end() const;
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  const std::string& name_;
  std::string_view text_;
  std::string_view line_;
  std::uint64_t line_number_ = 0;
};

}  // namespace fitlet::model
