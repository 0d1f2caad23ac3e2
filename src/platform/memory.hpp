#pragma once

#include <span>
#include <string_view>

#include "fitlet/process.hpp"

namespace fitlet::platform {

/// Throws InvalidInput unless `bytes` more fit beside what the process has. The message reads
/// "<what> would take 10 GB, but ...", with `remedy` as its hint. Small amounts cost no check.
void require_memory(double bytes, std::string_view what, std::string_view remedy);

/// Asks for huge pages in memory that has not been touched yet.
void prefer_huge_pages(std::span<char> pages);

/// Has the system supply these whole pages now, which is quicker than a fault for each.
void map_pages(std::span<char> pages);

}  // namespace fitlet::platform
