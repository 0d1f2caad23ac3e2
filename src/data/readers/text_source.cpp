#include "data/readers/text_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/limits.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::data {

std::size_t whole_lines(std::string_view text) {
  const auto last = std::find_if(text.rbegin(), text.rend(), is_line_end);
  return static_cast<std::size_t>(text.rend() - last);
}

std::string_view take_line(std::string_view& text) {
  const char* const first = text.data();
  const char* const last = first + text.size();
  const char* const end = std::find_if(first, last, is_line_end);
  const std::string_view line(first, end);
  text = {end == last ? last : past_line_end(end, last), last};
  return line;
}

TextInput::TextInput(Input input, const SourceRequest& request)
    : input_(std::move(input)),
      live_(request.live),
      prompt_(request.prompt && !input_.file().size() && !input_.gzipped()) {
  input_.consume(input_.buffered().size() - without_byte_order_mark(input_.buffered()).size());
  skip_lines(request.options.skip_rows);
}

std::optional<std::string_view> TextInput::next_line() {
  const std::string_view text = peek_lines(1);
  if (text.empty()) return {};
  std::string_view rest = text;
  const std::string_view line = take_line(rest);
  consume(text.size() - rest.size(), 1);
  return line;
}

void TextInput::skip_lines(std::uint64_t count) {
  while (count > 0 && next_line()) --count;
}

std::string_view TextInput::start_past_comments(char comment, std::size_t size) {
  bool in_comment = false;
  std::size_t first = 0;
  for (; first < max_line_bytes && first < input_.peek(first + 1).size(); ++first) {
    const char byte = input_.buffered()[first];
    in_comment = byte == comment || (in_comment && !is_line_end(byte));
    if (!in_comment && !is_blank(byte) && !is_line_end(byte)) break;
  }
  std::size_t last = first;
  while (last < first + size && last < input_.peek(last + 1).size() &&
         !is_line_end(input_.buffered()[last])) {
    ++last;
  }
  return input_.buffered().substr(first, last - first);
}

void TextInput::end_after_lines(std::size_t count) {
  std::size_t size = 0;
  for (char before = after_carriage_return_ ? '\r' : 0;
       count > 0 && size < input_.peek(size + 1).size(); ++size) {
    const char byte = input_.buffered()[size];
    if (byte == '\r' || (byte == '\n' && before != '\r')) --count;
    before = byte;
  }
  const std::string_view text = input_.buffered().substr(0, size);
  // A pipe's last line may be cut off.
  input_.end_after(input_.file().size() ? size : whole_lines(text));
}

std::string_view TextInput::peek(std::size_t wanted, const Cutter& cut) {
  if (after_carriage_return_ && input_.peek(1).starts_with('\n')) input_.consume(1);
  after_carriage_return_ = false;
  for (std::string_view text = input_.peek(wanted); !text.empty();) {
    if (input_.ended() && !is_line_end(text.back())) {
      cut_off_ = live_ && !input_.file().size();
      input_.append('\n');
      text = input_.buffered();
    }
    if (const std::size_t size = cut(text); size > 0) return text.substr(0, size);
    if (input_.ended()) return text;
    if (text.size() > max_line_bytes) break;
    // A live line is taken as soon as it is whole, unless it is so long that looking at it again
    // after every read would take quadratic time.
    const bool impatient = (live_ || paused_) && text.size() < 8 * piece_bytes;
    text = input_.peek(impatient ? text.size() + 1 : std::min(2 * text.size(), max_line_bytes + 1));
  }
  return {};
}

std::string_view TextInput::peek_lines(std::size_t wanted) {
  const std::string_view text = peek(wanted, whole_lines);
  if (text.empty() && !input_.ended()) refuse_long_line();
  return text;
}

void TextInput::refuse_long_line() const {
  throw InvalidInput(
      fmt::format("{}:{}: the line is longer than the limit of {} MB\n"
                  "  hint: each row must end with a line break, and each quote must be closed",
                  name(), lines_ + 1, max_line_bytes >> 20U));
}

void TextInput::cut(Piece& piece, const Cutter& cutter) {
  input_.exchange(piece.storage);
  // The first piece of a pause may be empty, so that the rows before it are not kept waiting.
  const bool had_paused = std::exchange(paused_, prompt_ && !input_.gather(piece_bytes));
  piece.paused = paused_;
  const bool waits = had_paused || !paused_ || cutter(input_.buffered()) > 0;
  piece.bytes =
      !waits ? "" : peek(paused_ || (live_ && !input_.file().size()) ? 1 : piece_bytes, cutter);
  piece.overlong = waits && piece.bytes.empty() && !input_.ended();
  piece.last = piece.overlong || (input_.ended() && piece.bytes.size() == input_.buffered().size());
  piece.cells.cut_off = cut_off_ && piece.last;
  if (waits) after_carriage_return_ = piece.bytes.ends_with('\r');
  input_.consume(piece.bytes.size());
  input_.exchange(piece.storage);
}

void TextInput::place(Piece& piece) {
  if (piece.overlong) refuse_long_line();
  Cells& cells = piece.cells;
  cells.cut_off = cells.cut_off && cells.rows() > 0 && cells.lines.back() == piece.lines;
  for (std::uint64_t& line : cells.lines) line += lines_;
  for (Cells::Fault& fault : cells.faults) fault.line += lines_;
  if (cells.commented_row != 0) cells.commented_row += lines_;
  cells.comment_lines += std::exchange(comment_lines_, 0);
  lines_ += piece.lines;
}

void TextInput::consume(std::size_t bytes, std::uint64_t lines) {
  // The LF of a CRLF may not have come yet.
  if (bytes > 0) after_carriage_return_ = input_.buffered()[bytes - 1] == '\r';
  input_.consume(bytes);
  lines_ += lines;
}

std::string_view TextInput::sample(std::size_t most_lines) {
  // Long lines show their pattern sooner, and cost more to divide. So past the usual size of so
  // many lines a few more will do, and past `most_top_bytes` the least that show a header above two
  // rows.
  const std::size_t usual_bytes = live_ ? 1 : 160 * most_lines;
  constexpr std::size_t most_top_bytes = std::size_t{2} << 20;
  for (std::size_t wanted = usual_bytes;;) {
    paused_ = prompt_ && !input_.gather(wanted);
    const std::string_view text = peek_lines(paused_ ? 1 : wanted);
    std::string_view rest = text;
    std::size_t lines = 0;
    std::size_t late_lines = 0;
    const auto taken = [&] { return text.size() - rest.size(); };
    const auto enough = [&] {
      return lines >= most_lines ||
             (!live_ && late_lines >= (taken() < most_top_bytes ? most_lines / 16 : 3));
    };
    while (!rest.empty() && !enough()) {
      if (trimmed(take_line(rest)).empty()) continue;
      ++lines;
      late_lines += taken() > usual_bytes ? 1 : 0;
    }
    paused_ = paused_ && !enough() && !input_.ended();
    if (enough() || input_.ended() || wanted > max_line_bytes || (paused_ && lines > 0))
      return text.substr(0, taken());
    if (lines == 0) {
      std::uint64_t blank = 0;
      for (rest = text; !rest.empty(); take_line(rest)) ++blank;
      consume(text.size(), blank);
    }
    wanted = lines == 0 ? usual_bytes : live_ ? input_.buffered().size() + 1 : 2 * wanted;
  }
}

}  // namespace fitlet::data
