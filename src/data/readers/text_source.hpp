#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "data/readers/source.hpp"

namespace fitlet::data {

constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/// Steps over the LF, CRLF or CR at `next`.
constexpr const char* past_line_end(const char* next, const char* last) {
  return next + (next[0] == '\r' && next + 1 != last && next[1] == '\n' ? 2 : 1);
}

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

/// The length of the longest run of whole lines at the start of `text`.
[[nodiscard]] std::size_t whole_lines(std::string_view text);

/// Takes the first line off `text`, and returns it without its end.
std::string_view take_line(std::string_view& text);

/// The lines that a layout is first sought in. With fewer, a preamble may fill the sample; with
/// more, trying each delimiter takes longer than reading a small file.
inline constexpr std::size_t sample_lines = 200;

/// Text that is handed out in whole lines, each with its line end.
class TextInput {
 public:
  /// Like whole_lines(), for a format whose records may span lines.
  using Cutter = std::function<std::size_t(std::string_view)>;

  /// Skips a byte-order mark, and the lines that the options say to.
  TextInput(Input input, const SourceRequest& request);

  /// Up to `most_lines` lines that are not blank, from which to tell the layout; fewer if they are
  /// long. They are not consumed.
  [[nodiscard]] std::string_view sample(std::size_t most_lines);
  /// The same with the usual number, which is 1 when live.
  [[nodiscard]] std::string_view sample() { return sample(live_ ? 1 : sample_lines); }
  /// Whether the latest sample is short only because a pipe that is read promptly has paused.
  [[nodiscard]] bool has_paused() const { return paused_; }
  /// Waits for more bytes, or for the end.
  void wait() { input_.peek(input_.buffered().size() + 1); }
  /// The first `size` bytes of the first line that is not blank and does not start with `comment`.
  [[nodiscard]] std::string_view start_past_comments(char comment, std::size_t size);
  /// Consumes a line, and returns it without its end. It lasts until the next call.
  std::optional<std::string_view> next_line();
  /// Takes the text to end after `count` more lines.
  void end_after_lines(std::size_t count);

  /// Takes about piece_bytes of whole records, or when live those that have come.
  void cut(Piece& piece, const Cutter& cutter);
  /// Numbers the piece's lines as the file does.
  void place(Piece& piece);

  void skip_lines(std::uint64_t count);
  /// Counts, with the next piece, a comment that no piece holds.
  void count_comment() { ++comment_lines_; }
  [[nodiscard]] const Input& input() const { return input_; }

  /// The number of lines consumed.
  [[nodiscard]] std::uint64_t lines() const { return lines_; }
  [[nodiscard]] const std::string& name() const { return input_.name(); }

 private:
  void consume(std::size_t bytes, std::uint64_t lines);
  /// Whole records; none at the end of the file, and before a line that passes the limit.
  [[nodiscard]] std::string_view peek(std::size_t wanted, const Cutter& cut);
  [[nodiscard]] std::string_view peek_lines(std::size_t wanted);
  [[noreturn]] void refuse_long_line() const;

  Input input_;
  bool live_;
  /// Rows are wanted as soon as a pipe pauses, and in large pieces while it flows.
  bool prompt_;
  bool paused_ = false;
  std::uint64_t lines_ = 0;
  std::uint64_t comment_lines_ = 0;
  bool after_carriage_return_ = false;
  /// A live pipe has closed in the middle of a line.
  bool cut_off_ = false;
};

/// What the formats of text share.
class TextSource : public CellSource {
 public:
  void cut(Piece& piece) override { text_.cut(piece, whole_lines); }
  void place(Piece& piece) override { text_.place(piece); }
  [[nodiscard]] double share_read() const final { return text_.input().share_consumed(); }

 protected:
  explicit TextSource(TextInput text) : text_(std::move(text)) {}

  TextInput text_;
};

}  // namespace fitlet::data
