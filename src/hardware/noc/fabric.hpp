#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "hardware/noc/network.hpp"

namespace fitlet::noc {

/// An address, divided by the size of a cache line.
using Line = std::uint32_t;
inline constexpr Line no_line = UINT32_MAX;

/// The parts of a tile that exchange messages.
enum class Unit : std::uint8_t { cache, directory, memory };

enum class Kind : std::uint8_t {
  // Requests, to the directory.
  get_shared,
  get_modified,
  upgrade,  ///< get_modified from a cache that has a shared copy.
  put,      ///< An owner gives a line up, with its data if it wrote to it.
  // Probes, from the directory to caches.
  forward_shared,
  forward_modified,
  invalidate,
  recall,  ///< The line is leaving L2.
  // Requests, from the directory to memory. They travel with the probes.
  read_memory,
  write_memory,
  // Responses, to caches.
  grant_shared,
  grant_exclusive,  ///< Without data if it answers an upgrade.
  invalidate_ack,
  put_ack,
  // Responses, to the directory.
  unblock,      ///< The requester has what it asked for.
  probe_reply,  ///< With data if the cache wrote to the line.
  memory_reply,
};

struct Message {
  Kind kind;
  Line line;
  int from;
  int to;
  /// For a probe: the cache to answer.
  int requester = 0;
  /// For grant_exclusive: the invalidate_acks to wait for.
  int acks = 0;
};

[[nodiscard]] constexpr Unit receiver_of(Kind kind) {
  if (kind <= Kind::put || kind >= Kind::unblock) return Unit::directory;
  return kind == Kind::read_memory || kind == Kind::write_memory ? Unit::memory : Unit::cache;
}

[[nodiscard]] constexpr bool is_probe(Kind kind) {
  return kind >= Kind::forward_shared && kind <= Kind::recall;
}

/// Carries the coherence protocol's messages, and their data, between tiles. Requests, probes and
/// responses each have a virtual network, so none waits behind a message that waits for it.
class Fabric {
 public:
  static constexpr int virtual_networks = 3;

  explicit Fabric(const ChipOptions& options);

  /// Sends a message, with a line of `data` unless that is null, after the latency of `sender`.
  void post(Unit sender, const Message& message, const double* data = nullptr);

  /// Calls receive(message, data) for each message that arrives in this cycle.
  template <class Receive>
  void deliver(const Receive& receive) {
    for (const Network::Delivery& packet : network_.deliveries()) {
      const Parcel parcel = unpack(packet);
      receive(parcel.message, parcel.has_data ? unpacked_.data() : nullptr);
    }
  }

  /// Goes to the next cycle; or, while the network is idle, as far toward `limit` as nothing is
  /// sent. Returns false, and stays, if there is no limit and nothing will ever be sent.
  bool advance(Cycle limit);
  static constexpr Cycle no_limit = INT64_MAX;

  [[nodiscard]] Cycle now() const { return network_.now(); }
  /// No probe reaches the tile's cache before this cycle.
  [[nodiscard]] Cycle unprobed_until(int tile) const {
    return now() + 1 + (probes_under_way_[tile] == 0 ? least_probe_latency_ : 0);
  }

  [[nodiscard]] std::size_t line_words() const { return unpacked_.size(); }
  /// Static NUCA: lines go to the banks in turn.
  [[nodiscard]] int home_of(Line line) const { return static_cast<int>(line % tiles_); }
  [[nodiscard]] int controller_of(Line line) const {
    return corners_[line / tiles_ % controllers_];
  }

  [[nodiscard]] bool is_drained() const { return network_.is_drained(); }
  /// Fills in the packets, their latencies and the links, for a run of `result.cycles`.
  void report(ChipResult& result) const;

 private:
  struct Parcel {
    Message message;
    bool has_data;
  };

  /// Parcels that a kind of unit is still preparing, the earliest first.
  struct Outbox {
    struct Entry {
      Cycle due;
      std::size_t parcel;
    };
    int latency;
    std::deque<Entry> entries{};
  };

  Parcel unpack(const Network::Delivery& packet);
  void send_due_parcels();

  Network network_;
  Line tiles_;
  Line controllers_;
  std::array<int, 4> corners_;
  int data_flits_;
  int least_probe_latency_;
  std::array<Outbox, 3> outboxes_;
  Cycle next_due_ = no_limit;

  std::vector<Parcel> parcels_;
  /// A line for each parcel.
  std::vector<double> payloads_;
  std::vector<std::size_t> free_parcels_;
  /// The payload being delivered; posting may move the others.
  std::vector<double> unpacked_;
  std::vector<int> probes_under_way_;

  std::int64_t packets_ = 0;
  Cycle packet_cycles_ = 0;
  Cycle network_cycles_ = 0;
};

}  // namespace fitlet::noc
