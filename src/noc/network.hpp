#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fitlet/noc.hpp"

namespace fitlet::noc {

using Cycle = std::int64_t;

[[nodiscard]] int hops_between(const Mesh& mesh, int from, int to);

/// A mesh of input-queued wormhole routers with virtual channels (VCs), credits and X-Y routing.
///
/// A head flit takes a cycle each for routing, VC allocation, switch allocation and the crossbar;
/// other flits skip the first two. Both allocators are separable, input first and round-robin.
/// A cycle visits only the flits and credits that move, so an idle router costs nothing.
class Network {
 public:
  static constexpr int most_vcs = 32;
  static constexpr int most_delay = 8;

  struct Delivery {
    std::int64_t tag;
    Cycle created;
    Cycle injected;
    int hops;
  };

  /// Each virtual network has VCs and source queues of its own.
  Network(const NetworkOptions& options, int virtual_networks);

  /// Queues a packet at its source, which may inject the head in this very cycle.
  void send(int source, int destination, int flits, int virtual_network, Cycle created,
            std::int64_t tag = 0);
  [[nodiscard]] bool is_sending(int tile) const { return sources_[tile].busy_lanes != 0; }

  /// The packets whose tails leave the network in this cycle.
  [[nodiscard]] std::span<const Delivery> deliveries() const {
    return calendar_[now_ & calendar_mask].deliveries;
  }

  /// Finishes this cycle. Throws std::logic_error if packets have stopped moving.
  void step();

  /// Whether no flit or credit is under way, so that time may jump.
  [[nodiscard]] bool is_idle() const { return packets_inside_ == 0 && now_ > busy_until_; }
  void skip_to(Cycle cycle) { now_ = cycle; }
  [[nodiscard]] Cycle now() const { return now_; }

  /// No packet takes fewer cycles.
  [[nodiscard]] int least_latency() const { return injection_delay_ + 2 + flit_delay_; }

  /// Counts since the start or the last clear_counts().
  [[nodiscard]] std::int64_t injected_flits() const;
  [[nodiscard]] std::int64_t ejected_flits() const;
  [[nodiscard]] std::vector<LinkUse> link_use(Cycle cycles) const;
  void clear_counts();

  /// Whether every buffer is empty, every VC free and every credit back with its sender.
  [[nodiscard]] bool is_drained() const;

 private:
  // A port's number is tile * 8 + its side, and a VC's is port << vc_bits_ | its place there.
  using Index = std::uint32_t;
  /// The packet's number, doubled, plus 1 for a tail.
  using Flit = std::uint32_t;
  enum Side : std::uint8_t { east, west, south, north, local, source_side, unused_side };
  static constexpr Index sides = 8;
  static constexpr Index no_packet = UINT32_MAX;
  static constexpr Cycle calendar_mask = 31;

  struct Packet {
    Delivery delivery;
    Index next;
    std::uint16_t destination;
    std::uint16_t flits;
    std::uint32_t allowed_vcs;
  };

  struct InputVc {
    /// The output VC that the front packet holds, or no_vc_; and the one it last held.
    Index output;
    Index last_output;
    std::uint16_t front = 0;
    std::uint16_t count = 0;
    std::uint8_t side = 0;
    bool has_packet = false;
  };

  struct OutputVc {
    Index holder;
    /// The best of this cycle's bidders so far, or no_vc_.
    Index bidder;
    Index last_holder;
    int credits = 0;
  };

  /// The input and the output on one side of a router.
  struct Port {
    /// The port at the other end of the link.
    Index peer = 0;
    /// As an input: for each side, the VCs with both a flit and a credit for it.
    std::array<std::uint32_t, local + 1> ready_vcs{};
    std::uint32_t ready_sides = 0;
    /// As an output.
    std::uint32_t free_vcs = 0;
    std::uint32_t bidding_sides = 0;
    /// Where the round-robin arbiters start.
    std::uint8_t next_vc = 0;
    std::uint8_t next_output = 0;
    std::uint8_t next_input = 0;
    std::uint8_t credit_delay = 0;
    std::int64_t flits = 0;
  };

  /// A source's queue for one virtual network.
  struct Lane {
    Index first = no_packet;
    Index last = no_packet;
    int sent = 0;
    Index vc = most_vcs - 1;
  };

  struct Source {
    std::uint32_t busy_lanes = 0;
    Index next_lane = 0;
  };

  /// A head that waits for an output VC.
  struct Request {
    Index input;
    Index port;
    std::uint32_t allowed_vcs;
    Index bid;
  };

  struct Arrival {
    Index vc;
    Flit flit;
  };

  /// What reaches the end of a channel in one cycle.
  struct Day {
    std::vector<Arrival> flits;
    std::vector<Index> credits;
    std::vector<Delivery> deliveries;
  };

  Day& in(int cycles) { return calendar_[(now_ + cycles) & calendar_mask]; }
  [[nodiscard]] Index vc_at(Index port, Index place) const { return port << vc_bits_ | place; }
  [[nodiscard]] Index place_of(Index vc) const { return vc & ((1U << vc_bits_) - 1); }
  Flit& buffer(Index vc, Index position) {
    return buffers_[vc << depth_bits_ | (position & ((1U << depth_bits_) - 1))];
  }
  [[nodiscard]] bool can_move(const InputVc& input) const;
  [[nodiscard]] std::int64_t flits_through(Side side) const;

  void inject(Index tile);
  bool inject_from(Index tile, Index lane_number);
  void receive(const Arrival& arrival);
  void route(Index vc);
  void allocate_vcs();
  void offer_to_switch(Index vc);
  void allocate_switch();
  void traverse(Index input_port, Index output_port);

  NetworkOptions options_;
  Index lanes_each_;
  Index vc_bits_;
  Index depth_bits_;
  /// A VC that never has a flit or a credit. It saves the hot paths a branch.
  Index no_vc_;
  int injection_delay_;
  int flit_delay_;
  int credit_delay_;

  std::vector<std::uint8_t> routes_;
  std::vector<Port> ports_;
  std::vector<InputVc> inputs_;
  std::vector<OutputVc> outputs_;
  std::vector<Flit> buffers_;
  std::vector<Source> sources_;
  std::vector<Lane> lanes_;
  std::vector<Packet> packets_;
  std::vector<Index> free_packets_;

  /// Sets of tiles and ports, a bit each.
  std::vector<std::uint64_t> sending_tiles_;
  std::vector<std::uint64_t> ready_inputs_;
  std::vector<Request> requests_;
  std::vector<Request> granted_;
  /// VCs whose next head came to the front when a tail left.
  std::vector<Index> uncovered_;
  std::array<Day, calendar_mask + 1> calendar_;

  Cycle now_ = 0;
  /// When the last credit that has been sent will be home.
  Cycle busy_until_ = -1;
  std::size_t packets_inside_ = 0;
};

}  // namespace fitlet::noc
