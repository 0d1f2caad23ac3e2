#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "console.hpp"
#include "fitlet/data.hpp"

namespace fitlet::cli {

/// Says what a training file was taken to be.
void say_schema(const Status& status, const Schema& schema);
/// Says how many inputs a fixed-point model clamped, if any.
void say_clamped(const Status& status, std::uint64_t clamped);
/// Says how a file was read, and what had to be filled in or left out.
void say_data(const Status& status, const std::filesystem::path& path, const DataSummary& summary);
/// Its parts: what is known before the first row, with `more` on the first line, and after the
/// last.
void say_layout(const Status& status, const std::filesystem::path& path, const DataSummary& summary,
                std::string_view more = {});
void say_counts(const Status& status, const DataSummary& summary);

}  // namespace fitlet::cli
