#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

// Passes over the cells of a table.
namespace fitlet::data {

/// Cell k of `text` ends at ends[k], and starts one byte after the cell before. If it is up to 24
/// characters of digits with maybe a minus sign and a decimal mark, and then maybe an exponent such
/// as e-05, values[k] is the nearest double, and otherwise NaN. Any cell may be passed over as NaN:
/// all are, where vectors are too narrow to help.
void read_numbers(std::string_view text, std::span<const std::uint32_t> ends, char decimal,
                  double* values);

/// For each column of the rows that begin at values + starts[k]: adds those values that are not NaN
/// to its sum, in the order of the rows, and their number to its count.
void add_columns(const double* values, std::span<const std::size_t> starts, std::span<double> sums,
                 std::span<double> counts);

}  // namespace fitlet::data
