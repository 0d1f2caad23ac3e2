#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "data/readers/text_source.hpp"

// A live table cannot wait for a body, so each line is judged against the request's model as it
// comes. A line in doubt stands above the table if the model's names or a dated row follow.
namespace fitlet::data {

/// Like TableTop, by the numbers of the lines from 0.
struct LiveTop {
  std::optional<std::uint64_t> names{};
  std::uint64_t first_row = 0;
  /// That of the names, or else of the first row.
  std::optional<char> delimiter{};
  /// The lines that have been in doubt, which the next may yet show to be no rows.
  std::size_t doubts = 0;
  /// No further line can change it.
  bool settled = false;

  /// The lines above the table.
  [[nodiscard]] std::uint64_t banners() const { return names.value_or(first_row); }
};

/// The top as far as `text` shows it.
[[nodiscard]] LiveTop judge_live_top(std::string_view text, const SourceRequest& request);

/// Waits for as few lines as settle the top or show a banner, and returns them in `lines`.
[[nodiscard]] LiveTop await_live_top(TextInput& text, const SourceRequest& request,
                                     std::string_view& lines);

}  // namespace fitlet::data
