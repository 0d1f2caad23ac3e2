#pragma once

#include <sys/stat.h>

#include <filesystem>

namespace fitlet::platform {

/// Gives `draft`, a file that only this user can open so far, the owner, group, permissions, ACL
/// and extended attributes of the file at `old_path`, whose status is `old`. Returns false, with
/// errno set, if the ACL cannot be copied.
///
/// Only root can give a file away, and a user only to a group of their own. If the group cannot be
/// kept, the draft's group and all others get only the rights that both had before; with an ACL
/// they get none, since its entries may deny what the permissions allow.
[[nodiscard]] bool copy_access(const std::filesystem::path& old_path, const struct stat& old,
                               int draft);

}  // namespace fitlet::platform
