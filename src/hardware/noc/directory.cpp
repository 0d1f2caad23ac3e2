#include "hardware/noc/directory.hpp"

#include <algorithm>
#include <stdexcept>

namespace fitlet::noc {

Directory::Directory(const ChipOptions& options, int tile, Line lines, Fabric& fabric)
    : tile_(tile), fabric_(&fabric), banks_(options.network.mesh.tiles()) {
  // Sets and ways that the program is too small to reach take no memory here.
  const std::int64_t own_lines = lines / banks_ + 1;
  const std::int64_t sets = options.l2 / (options.line * options.l2_ways * banks_);
  sets_ = static_cast<Line>(std::min(sets, own_lines));
  associativity_ = std::min<std::int64_t>(options.l2_ways, (own_lines + sets_ - 1) / sets_);
  tags_.resize(sets_ * associativity_);
  entries_.resize(tags_.size());
  data_.resize(tags_.size() * fabric.line_words());
}

std::size_t Directory::first_way(Line line) const { return line / banks_ % sets_ * associativity_; }

std::size_t Directory::find(Line line) const {
  const std::size_t first = first_way(line);
  std::size_t found = no_way;
  for (std::size_t way = first; way < first + associativity_; ++way) {
    found = tags_[way].line == line ? way : found;
    found = tags_[way].leaving == line ? way : found;
  }
  return found;
}

void Directory::send(Kind kind, Line line, int to, const double* data, int requester, int acks) {
  fabric_->post(Unit::directory, {kind, line, tile_, to, requester, acks}, data);
}

void Directory::receive(const Message& message, const double* data) {
  if (message.kind >= Kind::unblock) {
    take_reply(message, data);
  } else if (!try_request(message, data)) {
    waiting_.push_back(message);
  }
}

bool Directory::try_request(const Message& request, const double* data) {
  const std::size_t way = find(request.line);
  if (request.kind == Kind::put) return try_put(request, way, data);
  if (way == no_way) return try_miss(request);
  Entry& entry = entries_[way];
  const bool joins =
      entry.phase == Phase::sharing && request.kind == Kind::get_shared && !entry.contended;
  if (entry.phase != Phase::stable && !joins) {
    entry.contended = true;
    return false;
  }
  serve(way, request.kind, request.from);
  return true;
}

bool Directory::try_put(const Message& put, std::size_t way, const double* data) {
  if (way != no_way) {
    Entry& entry = entries_[way];
    if (entry.owner == put.from) {
      entry.owner = nobody;
      if (data != nullptr) {
        std::copy_n(data, fabric_->line_words(), data_of(way));
        entry.dirty = true;
      }
    } else if (entry.phase != Phase::stable) {
      // A probe crossed this put, and needs the write-back buffer that the ack would free.
      return false;
    }
  }
  send(Kind::put_ack, put.line, put.from);
  return true;
}

bool Directory::try_miss(const Message& request) {
  const auto set = std::span(tags_).subspan(first_way(request.line), associativity_);
  Tag& tag = *std::ranges::min_element(set, {}, &Tag::last_use);
  const auto way = static_cast<std::size_t>(&tag - tags_.data());
  Entry& entry = entries_[way];
  if (tag.last_use == busy) {
    entry.contended = true;
    return false;
  }
  ++misses_;
  tag = {.line = request.line, .leaving = tag.line, .last_use = busy};
  entry.request = request.kind;
  entry.requester = request.from;
  if (entry.owner != nobody) entry.sharers[entry.owner] = true;
  entry.owner = nobody;
  entry.phase = Phase::recalling;
  entry.replies_due = probe_sharers(entry, Kind::recall, tag.leaving, nobody);
  if (entry.replies_due == 0) fetch(way);
  return true;
}

int Directory::probe_sharers(Entry& entry, Kind kind, Line line, int requester) {
  int count = 0;
  for (int tile = 0; entry.sharers.any(); ++tile) {
    if (!entry.sharers[tile]) continue;
    entry.sharers[tile] = false;
    send(kind, line, tile, nullptr, requester);
    ++count;
  }
  return count;
}

void Directory::fetch(std::size_t way) {
  Entry& entry = entries_[way];
  const Tag& tag = tags_[way];
  entry.phase = Phase::fetching;
  entry.replies_due = entry.dirty ? 2 : 1;
  send(Kind::read_memory, tag.line, fabric_->controller_of(tag.line));
  if (entry.dirty) {
    send(Kind::write_memory, tag.leaving, fabric_->controller_of(tag.leaving), data_of(way));
  }
  entry.dirty = false;
}

void Directory::serve(std::size_t way, Kind request, int requester) {
  Entry& entry = entries_[way];
  tags_[way].last_use = busy;
  entry.phase = Phase::granting;
  ++entry.replies_due;
  const bool has_copy = request == Kind::upgrade && entry.sharers[requester];
  entry.sharers[requester] = false;
  if (request == Kind::get_shared) {
    serve_reader(way, requester);
  } else {
    serve_writer(way, has_copy, requester);
  }
}

void Directory::serve_reader(std::size_t way, int requester) {
  Entry& entry = entries_[way];
  const Line line = tags_[way].line;
  if (entry.owner != nobody) {
    send(Kind::forward_shared, line, entry.owner, nullptr, requester);
    ++entry.replies_due;
    entry.sharers[entry.owner] = true;
    entry.sharers[requester] = true;
    entry.owner = nobody;
  } else if (entry.sharers.any()) {
    send(Kind::grant_shared, line, requester, data_of(way));
    entry.sharers[requester] = true;
    entry.phase = Phase::sharing;
  } else {
    send(Kind::grant_exclusive, line, requester, data_of(way));
    entry.owner = requester;
  }
}

void Directory::serve_writer(std::size_t way, bool has_copy, int requester) {
  Entry& entry = entries_[way];
  const Line line = tags_[way].line;
  if (entry.owner != nobody) {
    send(Kind::forward_modified, line, entry.owner, nullptr, requester);
  } else {
    const int acks = probe_sharers(entry, Kind::invalidate, line, requester);
    send(Kind::grant_exclusive, line, requester, has_copy ? nullptr : data_of(way), 0, acks);
  }
  entry.owner = requester;
}

void Directory::take_reply(const Message& reply, const double* data) {
  const std::size_t way = find(reply.line);
  if (way == no_way) throw std::logic_error("a simulated directory got a reply unasked");
  Entry& entry = entries_[way];
  if (data != nullptr) {
    std::copy_n(data, fabric_->line_words(), data_of(way));
    entry.dirty = reply.kind == Kind::probe_reply;
  }
  if (--entry.replies_due > 0) return;
  if (entry.phase == Phase::recalling) return fetch(way);
  if (entry.phase == Phase::fetching) {
    tags_[way].leaving = no_line;
    return serve(way, entry.request, entry.requester);
  }
  entry.phase = Phase::stable;
  entry.contended = false;
  tags_[way].last_use = ++uses_;
  std::size_t still_waiting = 0;
  for (const Message& request : waiting_) {
    if (!try_request(request, nullptr)) waiting_[still_waiting++] = request;
  }
  waiting_.resize(still_waiting);
}

}  // namespace fitlet::noc
