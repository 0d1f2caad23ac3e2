#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "platform/file.hpp"

namespace fitlet::data {

/// Reads a gzipped file. Unlike zlib's gzread(), it hands on a pipe's bytes as they come.
class Unzip {
 public:
  /// `head` has already been read from `file`.
  Unzip(platform::InputFile& file, std::string_view head);
  ~Unzip();

  /// Waits for at least one byte; returns 0 at the end. Throws InvalidInput for damage.
  std::size_t read(std::span<char> bytes);

  /// The bytes that have been read but not unzipped.
  [[nodiscard]] std::size_t waiting() const { return packed_.size(); }

 private:
  class Member;

  platform::InputFile& file_;
  std::vector<char> storage_;
  std::span<char> packed_;
  std::unique_ptr<Member> member_;
  bool between_members_ = true;
};

}  // namespace fitlet::data
