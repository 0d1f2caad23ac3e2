#pragma once

#include <stdexcept>

namespace fitlet {

/// Data or an option that fitlet refuses. The message names the place and the cause, and the
/// call that throws it has changed nothing.
class InvalidInput : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Options that make no sense, whatever the data. The command's exit code for them is 2.
class InvalidOption : public InvalidInput {
 public:
  using InvalidInput::InvalidInput;
};

/// A file that cannot be opened, read or written.
class FileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace fitlet
