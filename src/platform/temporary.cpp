#include "platform/temporary.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace fitlet::platform {
namespace {

constexpr const char* name_pattern = "fitlet-XXXXXX";

}  // namespace

std::filesystem::path temporary_root() {
  const char* const chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

Descriptor make_temporary_file() {
  std::string name = temporary_root() / name_pattern;
  Descriptor file(::mkostemp(name.data(), O_CLOEXEC));
  if (file) ::unlink(name.c_str());
  return file;
}

std::filesystem::path make_temporary_folder() {
  const std::filesystem::path root = temporary_root();
  std::string name = root / name_pattern;
  if (::mkdtemp(name.data()) == nullptr) fail("make a temporary folder in", root.native());
  return absolute(std::filesystem::path(name));
}

}  // namespace fitlet::platform
