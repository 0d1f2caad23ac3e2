#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "hardware/fpga/core.hpp"

// Failures throw FileError, or std::filesystem's error.
namespace fitlet::fpga {

/// A folder with a core's RTL, driver, test bench and scripts.
class DesignFolder {
 public:
  /// An empty `path` makes a temporary folder, which goes with this object. A folder that has
  /// other things in it is refused.
  DesignFolder(const CoreParameters& core, std::filesystem::path path);
  DesignFolder(const DesignFolder&) = delete;
  DesignFolder& operator=(const DesignFolder&) = delete;
  ~DesignFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  explicit DesignFolder(std::filesystem::path path);

  std::filesystem::path path_;
  bool temporary_;
};

[[nodiscard]] std::string read_text(const std::filesystem::path& path);
/// Leaves a file that already has this text alone, so that nothing is built again.
void write_text(const std::filesystem::path& path, std::string_view text);

}  // namespace fitlet::fpga
