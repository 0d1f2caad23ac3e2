#include "platform/memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "fitlet/error.hpp"
#include "platform/cgroup.hpp"

namespace fitlet::platform {
namespace {

double page_bytes() { return static_cast<double>(::sysconf(_SC_PAGESIZE)); }

double resident_limit() {
  return std::min(static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * page_bytes(), cgroup_memory());
}

double address_limit() {
  rlimit all{RLIM_INFINITY, RLIM_INFINITY};
  rlimit data = all;
  ::getrlimit(RLIMIT_AS, &all);
  ::getrlimit(RLIMIT_DATA, &data);
  return static_cast<double>(std::min(all.rlim_cur, data.rlim_cur));
}

}  // namespace

double memory_limit() { return std::min(resident_limit(), address_limit()); }

void require_memory(double bytes, std::string_view what, std::string_view remedy) {
  // The check reads several files, which would slow down the making of small models. A larger limit
  // would let a process that is near its own be killed without a message.
  constexpr double least_checked_bytes = 32e6;
  if (bytes < least_checked_bytes) return;
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  const double left = std::min(resident_limit() - resident_pages * page_bytes(),
                               address_limit() - mapped_pages * page_bytes());
  if (bytes <= left) return;
  throw InvalidInput(
      fmt::format("{} would take {}, but this process may use only {} more\n  hint: {}", what,
                  format_bytes(bytes), format_bytes(std::max(0.0, left)), remedy));
}

void prefer_huge_pages(std::span<char> pages) {
  ::madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

void map_pages([[maybe_unused]] std::span<char> pages) {
#ifdef MADV_POPULATE_WRITE
  ::madvise(pages.data(), pages.size(), MADV_POPULATE_WRITE);
#endif
}

std::string format_bytes(double bytes) {
  for (const char* const unit : {"bytes", "kB", "MB", "GB", "TB", "PB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.3g} EB", bytes);
}

}  // namespace fitlet::platform
