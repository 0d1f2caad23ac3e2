#pragma once

#include <cstddef>

// docs/data.md states these.
namespace fitlet::data {

inline constexpr std::size_t max_line_bytes = std::size_t{64} << 20;
inline constexpr std::size_t max_columns = 1'000'000;
/// Also the most categories of a column that the user calls categorical.
inline constexpr std::size_t max_classes = 10'000;
/// A text column with more values is left out, unless the user calls it categorical.
inline constexpr std::size_t max_categories = 500;

/// A target of whole numbers holds classes if it has up to this many values, and amounts if it has
/// more than that; between them fitlet asks. A lower first bound would ask about the 26 letters,
/// and a higher one take ages for classes. A lower second bound would regress on a hundred classes.
inline constexpr std::size_t surely_classes = 30;
inline constexpr std::size_t surely_amounts = 100;

}  // namespace fitlet::data
