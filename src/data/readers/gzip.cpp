#include "data/readers/gzip.hpp"

#include <algorithm>

#include "fitlet/error.hpp"

namespace fitlet::data {

Unzip::Unzip(platform::InputFile& file, std::string_view head)
    : file_(file), storage_(head.begin(), head.end()) {
  storage_.resize(std::max(head.size(), std::size_t{1} << 15));
  packed_ = std::span(storage_).first(head.size());
}

std::size_t Unzip::read(std::span<char> bytes) {
  const std::size_t wanted = std::min(bytes.size(), std::size_t{1} << 30);
  std::span<char> room = bytes.first(wanted);
  while (true) {
    // A file may be several gzip members, one after another, and padded to a block with zeros.
    while (between_members_ && !packed_.empty() && packed_[0] == 0) packed_ = packed_.subspan(1);
    if (between_members_ && !packed_.empty()) inflater_.restart();
    if (!between_members_ || !packed_.empty()) {
      const platform::Inflater::Status status = inflater_.inflate(packed_, room);
      if (status == platform::Inflater::Status::damaged)
        throw InvalidInput(file_.name() + ": the gzip data is damaged");
      between_members_ = status == platform::Inflater::Status::ended;
    }
    if (room.size() < wanted) return wanted - room.size();
    if (!packed_.empty()) continue;
    packed_ = std::span(storage_).first(file_.read(storage_));
    if (packed_.empty() && between_members_) return 0;
    if (packed_.empty()) throw InvalidInput(file_.name() + ": the gzip data is cut short");
  }
}

}  // namespace fitlet::data
