#include "platform/access.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace fitlet::platform {
namespace {

constexpr const char* posix_acl = "system.posix_acl_access";

std::vector<std::string> attribute_names(const std::filesystem::path& path) {
  std::vector<std::string> names;
  if (::listxattr(path.c_str(), nullptr, 0) <= 0) return names;
  std::string list(XATTR_LIST_MAX, '\0');
  const ssize_t size = ::listxattr(path.c_str(), list.data(), list.size());
  for (ssize_t at = 0; at < size; at += std::ssize(names.back()) + 1) {
    names.emplace_back(list.c_str() + at);
  }
  return names;
}

bool copy_attribute(const std::filesystem::path& from, const std::string& name, int to) {
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t size = ::getxattr(from.c_str(), name.c_str(), value.data(), value.size());
  return size >= 0 &&
         ::fsetxattr(to, name.c_str(), value.data(), static_cast<std::size_t>(size), 0) == 0;
}

}  // namespace

bool copy_access(const std::filesystem::path& old_path, const struct stat& old, int draft) {
  constexpr auto same_owner = static_cast<uid_t>(-1);
  constexpr auto same_group = static_cast<gid_t>(-1);
  struct stat made{};
  if (::fstat(draft, &made) != 0) return false;
  const bool group_kept = made.st_gid == old.st_gid || ::fchown(draft, same_owner, old.st_gid) == 0;

  mode_t mode = old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
  if (!group_kept) {
    const mode_t common = mode & (mode >> 3U) & S_IRWXO;
    mode = (mode & S_IRWXU) | common << 3U | common;
  }

  // The draft may have inherited an ACL from its folder, which the old file need not have.
  if (::fgetxattr(draft, posix_acl, nullptr, 0) > 0 && ::fremovexattr(draft, posix_acl) != 0) {
    return false;
  }
  for (const std::string& name : attribute_names(old_path)) {
    const bool is_acl = name == posix_acl || name == "system.nfs4_acl";
    if (name == posix_acl && !group_kept) {
      mode &= S_IRWXU;
    } else if (is_acl) {
      if (!copy_attribute(old_path, name, draft)) return false;
    } else if (name.starts_with("user.") || name == "security.selinux") {
      // Other attributes, such as checksums and capabilities, belong to the old bytes.
      copy_attribute(old_path, name, draft);
    }
  }

  // Where these fail, as on FAT, the draft stays this user's own. The owner goes last, since the
  // steps above need the draft to be ours.
  ::fchmod(draft, mode);
  if (made.st_uid != old.st_uid) std::ignore = ::fchown(draft, old.st_uid, same_group);
  return true;
}

}  // namespace fitlet::platform
