#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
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
  /// A port's VCs are the bits of one word.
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
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  /// Queues a packet at its source, which may inject the head in this very cycle.
  void send(int source, int destination, int flits, int virtual_network, Cycle created,
            std::int64_t tag = 0);
  [[nodiscard]] bool is_sending(int tile) const { return injectors_[tile].busy_queues != 0; }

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
  [[nodiscard]] std::int64_t ejected_flits() const;
  [[nodiscard]] std::vector<LinkUse> link_use(Cycle cycles) const;
  void clear_counts();

  /// Whether every buffer is empty, every VC free and every credit back with its sender.
  [[nodiscard]] bool is_drained() const;

 private:
  enum Side : std::uint8_t { east, west, south, north, local };
  static constexpr std::uint32_t sides = 5;
  static constexpr std::uint32_t no_packet = UINT32_MAX;
  static constexpr std::uint16_t no_bid = UINT16_MAX;
  /// The calendar is a ring of cycles, longer than a flit's delay and its credit's together.
  static constexpr Cycle calendar_mask = 31;
  static_assert(calendar_mask >= (2 + most_delay) + (1 + 2 * most_delay));

  /// The packet's number, doubled, plus 1 for a tail.
  using Flit = std::uint32_t;
  static Flit make_flit(std::uint32_t packet, bool tail) { return packet * 2 + Flit{tail}; }
  static std::uint32_t packet_of(Flit flit) { return flit / 2; }
  static std::uint32_t tail_bit(Flit flit) { return flit % 2; }

  struct Port;

  /// A list of bounded length. What moves next is as good as random, so it is added to without a
  /// branch.
  template <class T>
  class List {
   public:
    void reserve(std::size_t most) { end_ = (items_ = std::vector<T>(most + 1)).data(); }
    void add(const T& item, bool wanted = true) {
      *end_ = item;
      end_ += static_cast<std::ptrdiff_t>(wanted);
    }
    /// Empties the list. Items may be added back while the returned ones are gone through.
    std::span<T> take() { return {items_.data(), std::exchange(end_, items_.data())}; }

   private:
    std::vector<T> items_;
    T* end_ = nullptr;
  };

  struct Packet {
    Delivery delivery;
    std::uint32_t next;
    std::uint16_t destination;
    std::uint16_t flits;
    std::uint32_t allowed_vcs;
  };

  /// Both ends of a virtual channel.
  struct Vc {
    // The sender's: the VC whose packet holds this one, or no_vc_; and its credits.
    Vc* holder = nullptr;
    std::uint16_t credits = 0;
    /// Where its arbiter starts, and how far from there this cycle's best bidder stands.
    std::uint16_t next_holder = 0;
    std::uint16_t best_bid = no_bid;
    /// Among the VCs of its port.
    std::uint16_t place = 0;

    // The receiver's: the VC that the front packet holds, or no_vc_.
    Vc* output = nullptr;
    Port* port = nullptr;
    /// Its ring in buffers_. Flits are put there when sent, and counted when they arrive.
    std::uint32_t ring = 0;
    std::uint16_t front = 0;
    std::uint16_t back = 0;
    std::uint16_t count = 0;
    /// The side of the latest output, and the VC there at which the arbiter starts.
    std::uint16_t side = 0;
    std::uint16_t next_place = 0;
    bool has_packet = false;
  };

  /// The input and the output on one side of a router.
  struct Port {
    /// The router's first port, and the side that it takes toward each tile.
    Port* router = nullptr;
    const Side* routes = nullptr;
    std::uint32_t side = 0;
    // The input.
    int credit_delay = 0;
    Vc* input_vcs = nullptr;
    /// For each side, the VCs with both a flit and a credit for it.
    std::array<std::uint32_t, sides> ready_vcs{};
    std::uint32_t ready_sides = 0;
    std::uint32_t chosen_side = 0;
    // The output.
    Vc* output_vcs = nullptr;
    std::uint32_t free_vcs = 0;
    std::uint32_t bidding_sides = 0;
    std::int64_t flits = 0;
    // Where the round-robin arbiters of the switch start.
    std::uint16_t next_vc = 0;
    std::uint16_t next_output = 0;
    std::uint16_t next_input = 0;
  };

  /// A source's queue for one virtual network.
  struct Queue {
    std::uint32_t first = no_packet;
    std::uint32_t last = no_packet;
    std::uint32_t sent = 0;
    std::uint32_t place = most_vcs - 1;
  };

  /// Where a tile's packets enter the network.
  struct Injector {
    Vc* vcs = nullptr;
    Queue* queues = nullptr;
    std::uint32_t busy_queues = 0;
    std::uint32_t next_queue = 0;
  };

  struct Bid {
    Vc* input;
    Vc* output;
    std::uint16_t side;
    std::uint16_t turn;
  };

  /// What happens in one cycle.
  struct Events {
    List<Vc*> flits;
    List<Vc*> credits;
    std::vector<Delivery> deliveries;
  };

  void build_tile(int tile);
  Events& in(int cycles) { return calendar_[(now_ + cycles) & calendar_mask]; }
  List<Vc*>& heads_in(int cycles) { return heads_[(now_ + cycles) & 3]; }
  Flit& buffer(const Vc& vc, std::uint32_t position) {
    return buffers_[vc.ring + (position & ring_mask_)];
  }
  static bool can_move(const Vc& vc) { return std::min(vc.count, vc.output->credits) > 0; }

  void inject(Injector& source);
  bool inject_from(Injector& source, std::uint32_t queue_number);
  void bid_for_vc(Vc& vc);
  void grant_vc(const Bid& bid);
  void offer_to_switch(Vc& vc);
  void allocate_switch();
  void traverse(Port& from, Port& to);

  NetworkOptions options_;
  int vcs_each_;
  std::uint32_t ring_mask_;
  int injection_delay_;
  int flit_delay_;
  int credit_delay_;

  std::vector<Side> routes_;
  std::vector<Port> ports_;
  /// Those of each input port, and then of each sink.
  std::vector<Vc> vcs_;
  /// It never has a flit or a credit, which saves the hot paths a branch.
  Vc no_vc_;
  std::vector<Flit> buffers_;
  std::vector<Injector> injectors_;
  std::vector<Queue> queues_;
  std::vector<Packet> packets_;
  std::vector<std::uint32_t> free_packets_;

  List<Injector*> sending_;
  /// The VCs whose heads bid for an output VC, in this cycle and the next two.
  std::array<List<Vc*>, 4> heads_;
  List<Bid> bids_;
  List<Port*> ready_inputs_;
  std::array<Events, calendar_mask + 1> calendar_;

  Cycle now_ = 0;
  /// When the last credit that has been sent will be home.
  Cycle busy_until_ = -1;
  std::size_t packets_inside_ = 0;
};

}  // namespace fitlet::noc
