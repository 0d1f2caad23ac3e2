#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "platform/file.hpp"
#include "platform/inflater.hpp"

namespace fitlet::data {

/// Reads a gzipped file. Unlike zlib's gzread(), it hands on a pipe's bytes as they come.
class Unzip {
 public:
  /// `head` has already been read from `file`.
  Unzip(platform::InputFile& file, std::string_view head);

  /// Waits for at least one byte; returns 0 at the end. Throws InvalidInput for damage.
  std::size_t read(std::span<char> bytes);

  /// The bytes that have been read but not unzipped.
  [[nodiscard]] std::size_t waiting() const { return packed_.size(); }

 private:
  platform::InputFile& file_;
  std::vector<char> storage_;
  std::span<char> packed_;
  platform::Inflater inflater_;
  bool between_members_ = false;
};

}  // namespace fitlet::data
