#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "fitlet/files.hpp"
#include "fitlet/model.hpp"

namespace fitlet {

/// The place where a long job will save a model, kept so that no update is lost. Make it before
/// loading a model that it replaces.
///
/// While it lasts, Model::save() and another OutputFile are refused for that file, in any process.
/// A program that does not ask, such as `cp`, is noticed at the next save.
class OutputFile {
 public:
  /// Throws FileError if the file cannot be written, or another has claimed it.
  explicit OutputFile(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Replaces the file in one step, which is the last that can fail. `before_replacing` is called
  /// once the new bytes are safe, and keeps the old file by throwing.
  ///
  /// If another program has written the file since the claim or the last save, it stays. The model
  /// is then saved beside it, under a name that the FileError gives.
  void save(const Model& model, const std::function<void()>& before_replacing = {});

 private:
  [[noreturn]] void save_aside(const Model& model) const;

  std::filesystem::path path_;
  platform::OutputLock lock_;
  std::optional<platform::FileStamp> stamp_;
};

}  // namespace fitlet
