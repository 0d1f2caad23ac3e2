#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/source.hpp"

namespace fitlet::io {

constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/// Steps over the LF, CRLF or CR at `next`.
constexpr const char* past_line_end(const char* next, const char* last) {
  return next + (next[0] == '\r' && next + 1 != last && next[1] == '\n' ? 2 : 1);
}

/// The length of the longest run of whole lines at the start of `text`.
[[nodiscard]] std::size_t whole_lines(std::string_view text);

/// Takes the first line off `text`, and returns it without its end.
std::string_view take_line(std::string_view& text);

/// Text that is handed out in whole lines, each with its line end.
class TextInput {
 public:
  /// Like whole_lines(), for a format whose records may span lines.
  using Cutter = std::function<std::size_t(std::string_view)>;

  /// Skips a byte-order mark, and the lines that the options say to.
  TextInput(Input input, const SourceRequest& request);

  /// The first lines, from which to tell the layout. When live, those up to the first that is not
  /// blank.
  [[nodiscard]] std::string_view sample();

  /// About `wanted` bytes of whole records, or when live those that have come. Empty at the end.
  [[nodiscard]] std::string_view peek(std::size_t wanted, const Cutter& cut);
  void consume(std::size_t bytes, std::uint64_t lines);
  [[nodiscard]] Input& input() { return input_; }
  [[nodiscard]] const Input& input() const { return input_; }

  /// The number of lines consumed.
  [[nodiscard]] std::uint64_t lines() const { return lines_; }
  [[nodiscard]] const std::string& name() const { return input_.name(); }
  [[nodiscard]] bool live() const { return live_; }

 private:
  Input input_;
  bool live_;
  std::uint64_t lines_ = 0;
  bool after_carriage_return_ = false;
};

/// Parses text in pieces, several at a time.
class TextSource : public Source {
 public:
  bool read(Batch& batch, const std::function<void()>& meanwhile) final;
  [[nodiscard]] double share_read() const final { return text_.input().share_consumed(); }

 protected:
  TextSource(TextInput text, int n_jobs) : text_(std::move(text)), n_jobs_(n_jobs) {}

  /// The length of the longest run of whole records at the start of `text`.
  [[nodiscard]] virtual std::size_t whole_records(std::string_view text) const = 0;

  /// Adds the records of `piece` to `cells`, numbering lines from 1. Returns the number of lines.
  virtual std::uint64_t parse(std::string_view piece, Cells& cells) const = 0;

  TextInput text_;

 private:
  [[nodiscard]] std::vector<std::string_view> cut_pieces(std::string_view text) const;

  int n_jobs_;
};

}  // namespace fitlet::io
