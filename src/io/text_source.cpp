#include "io/text_source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compute/threads.hpp"
#include "features/limits.hpp"
#include "features/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::io {
namespace {

// A piece and its cells fit in the L2 cache.
constexpr std::size_t piece_bytes = std::size_t{1} << 16;
constexpr std::size_t most_threads = 8;

}  // namespace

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
    : input_(std::move(input)), live_(request.live) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (input_.buffered().starts_with(byte_order_mark)) input_.consume(byte_order_mark.size());
  while (lines_ < request.options.skip_rows) {
    const std::string_view text = peek(1, whole_lines);
    if (text.empty()) break;
    std::string_view rest = text;
    take_line(rest);
    consume(text.size() - rest.size(), 1);
  }
}

std::string_view TextInput::peek(std::size_t wanted, const Cutter& cut) {
  if (after_carriage_return_ && input_.peek(1).starts_with('\n')) input_.consume(1);
  after_carriage_return_ = false;
  for (std::string_view text = input_.peek(live_ ? 1 : wanted); !text.empty();) {
    if (input_.ended()) {
      if (!is_line_end(text.back())) input_.append('\n');
      return input_.buffered();
    }
    if (const std::size_t size = cut(text); size > 0) return text.substr(0, size);
    if (text.size() > features::max_line_bytes) {
      throw InvalidInput(
          fmt::format("{}:{}: the line is longer than the limit of {} MB\n"
                      "  hint: each row must end with a line break, and each quote must be closed",
                      name(), lines_ + 1, features::max_line_bytes >> 20U));
    }
    const bool impatient = live_ && text.size() < piece_bytes * most_threads;
    text = input_.peek(impatient ? text.size() + 1
                                 : std::min(2 * text.size(), features::max_line_bytes + 1));
  }
  return {};
}

void TextInput::consume(std::size_t bytes, std::uint64_t lines) {
  // The LF of a CRLF may not have come yet.
  if (bytes > 0) after_carriage_return_ = input_.buffered()[bytes - 1] == '\r';
  input_.consume(bytes);
  lines_ += lines;
}

std::string_view TextInput::sample() {
  constexpr std::size_t enough_bytes = std::size_t{1} << 15;
  constexpr std::size_t enough_lines = 20;
  constexpr std::size_t most_lines = 200;
  constexpr std::size_t most_bytes = std::size_t{1} << 21;
  for (std::size_t wanted = enough_bytes;; wanted *= 2) {
    const std::string_view text = peek(wanted, whole_lines);
    std::string_view rest = text;
    std::size_t lines = 0;
    const auto taken = [&] { return text.size() - rest.size(); };
    const auto enough = [&] {
      return lines >= (live_                     ? 1
                       : taken() >= most_bytes   ? 3
                       : taken() >= enough_bytes ? enough_lines
                                                 : most_lines);
    };
    while (!rest.empty() && !enough()) lines += features::trimmed(take_line(rest)).empty() ? 0 : 1;
    if (enough() || input_.ended() || wanted > features::max_line_bytes)
      return text.substr(0, taken());
    if (lines == 0) {
      std::uint64_t blank = 0;
      for (rest = text; !rest.empty(); take_line(rest)) ++blank;
      consume(text.size(), blank);
      wanted = enough_bytes;
    }
  }
}

std::vector<std::string_view> TextSource::cut_pieces(std::string_view text) const {
  std::vector<std::string_view> pieces;
  for (std::size_t most = piece_bytes; !text.empty(); most *= 2) {
    const bool last = most + piece_bytes / 2 >= text.size();
    std::size_t size = whole_records(last ? text : text.substr(0, most));
    if (size > 0) {
      if (size < text.size() && text[size - 1] == '\r' && text[size] == '\n') ++size;
      pieces.push_back(text.substr(0, size));
      text.remove_prefix(size);
      most = piece_bytes / 2;
    }
    if (last) break;
  }
  return pieces;
}

bool TextSource::read(Batch& batch, const std::function<void()>& meanwhile) {
  const std::size_t threads =
      text_.live() ? 1 : std::min(most_threads, compute::available_threads(n_jobs_));
  const std::size_t wanted = 4 * threads * piece_bytes;
  std::vector<std::string_view> pieces;
  const auto cut = [&](std::string_view bytes) {
    pieces = cut_pieces(bytes);
    return pieces.empty() ? 0
                          : static_cast<std::size_t>(pieces.back().data() - bytes.data()) +
                                pieces.back().size();
  };
  const std::string_view text = text_.peek(wanted, cut);
  // The file's end comes uncut, and may hold a quote that is never closed.
  if (const std::size_t size = pieces.empty() ? cut(text) : text.size(); size < text.size())
    pieces.push_back(text.substr(size));
  text_.consume(text.size(), 0);

  batch.resize(std::max(batch.size(), pieces.size()));
  for (Cells& cells : batch) cells.reset(layout_.heading.columns());
  std::vector<std::uint64_t> lines(pieces.size());
  // The two jobs that cannot be divided go first.
  compute::parallel_for(2 + pieces.size(), pieces.size() > 1 ? threads : 1,
                        [&](std::size_t job, std::size_t /*member*/) {
                          if (job == 0) return meanwhile();
                          if (job == 1)
                            return text_.live() ? void() : text_.input().read_ahead(wanted);
                          // Neighbours in the batch share cache lines, so each is filled on its own
                          // thread's stack.
                          Cells cells = std::move(batch[job - 2]);
                          lines[job - 2] = parse(pieces[job - 2], cells);
                          batch[job - 2] = std::move(cells);
                        });
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    const std::uint64_t before = text_.lines();
    for (std::uint64_t& line : batch[index].lines) line += before;
    for (Cells::Fault& fault : batch[index].faults) fault.line += before;
    text_.consume(0, lines[index]);
  }
  return !pieces.empty();
}

}  // namespace fitlet::io
