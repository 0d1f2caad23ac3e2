#pragma once

#include <string>
#include <string_view>

namespace fitlet::platform {

/// The bytes that the process may use in all: the least of the machine's memory, the cgroup's limit
/// and the limits of `ulimit -v` and `ulimit -d`.
[[nodiscard]] double memory_limit();

/// Throws InvalidInput unless `bytes` more fit beside what the process has. The message reads
/// "<what> would take 10 GB, but ...", with `remedy` as its hint. Small amounts cost no check.
void require_memory(double bytes, std::string_view what, std::string_view remedy);

/// Such as "1.5 GB".
[[nodiscard]] std::string format_bytes(double bytes);

}  // namespace fitlet::platform
