#pragma once

#include <filesystem>

#include "platform/descriptor.hpp"

// Temporary files and folders. Only this user can open them.
namespace fitlet::platform {

/// Where they go: the folder that TMPDIR names, or /tmp.
[[nodiscard]] std::filesystem::path temporary_root();

/// A file without a name, which goes when it is closed. On failure it is none, and errno is set.
[[nodiscard]] Descriptor make_temporary_file();

/// The caller removes it. Throws FileError.
[[nodiscard]] std::filesystem::path make_temporary_folder();

}  // namespace fitlet::platform
