#pragma once

#include <span>
#include <string_view>

// Source files that the library writes out again. See cmake/embed_text.cmake.
namespace fitlet::platform {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

/// src/export/c/templates and the fixed-point kernel.
std::span<const EmbeddedFile> export_templates();
/// Everything in rtl/, without its folders.
std::span<const EmbeddedFile> rtl_files();

}  // namespace fitlet::platform
