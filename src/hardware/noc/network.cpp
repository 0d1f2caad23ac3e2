#include "hardware/noc/network.hpp"

#include <bit>
#include <cstdlib>
#include <stdexcept>

namespace fitlet::noc {
namespace {

/// The first bit of `requests` at or after `start`, going round. There must be one.
std::uint32_t round_robin(std::uint32_t requests, std::uint32_t start) {
  // Setting the last bit changes no answer, and spares the compiler's test for zero.
  return (start + std::countr_zero(std::rotr(requests, static_cast<int>(start)) | 1U << 31U)) % 32;
}

std::uint32_t low_bits(int count) {
  return static_cast<std::uint32_t>((std::uint64_t{1} << count) - 1);
}

/// The same as `condition ? a : b`, but as a load from a table: compilers turn the plain form into
/// a branch, which is mispredicted when the condition is as good as random.
template <class T>
T* either(bool condition, T* a, T* b) {
  const std::array<T*, 2> both = {b, a};
  return both[static_cast<std::size_t>(condition)];
}

}  // namespace

int hops_between(const Mesh& mesh, int from, int to) {
  return std::abs(from % mesh.width - to % mesh.width) +
         std::abs(from / mesh.width - to / mesh.width);
}

Network::Network(const NetworkOptions& options, int virtual_networks)
    : options_(options),
      vcs_each_(options.vcs * virtual_networks),
      ring_mask_(std::bit_ceil(static_cast<std::uint32_t>(options.vc_depth)) - 1),
      injection_delay_(1 + options.link_latency),
      flit_delay_(2 + options.link_latency),
      credit_delay_(injection_delay_ + options.credit_delay) {
  const int tiles = options.mesh.tiles();
  routes_.resize(tiles * tiles);
  ports_.resize(tiles * sides);
  vcs_.resize((ports_.size() + tiles) * vcs_each_);
  buffers_.resize(vcs_.size() * (ring_mask_ + 1));
  injectors_.resize(tiles);
  queues_.resize(tiles * virtual_networks);

  no_vc_ = {.holder = &no_vc_, .output = &no_vc_, .port = ports_.data()};
  for (std::size_t number = 0; number < vcs_.size(); ++number) {
    const std::size_t port = number / vcs_each_;
    vcs_[number] = {.holder = &no_vc_,
                    .credits = static_cast<std::uint16_t>(options.vc_depth),
                    .place = static_cast<std::uint16_t>(number % vcs_each_),
                    .output = &no_vc_,
                    .port = port < ports_.size() ? &ports_[port] : nullptr,
                    .ring = static_cast<std::uint32_t>(number * (ring_mask_ + 1))};
  }
  for (int tile = 0; tile < tiles; ++tile) {
    build_tile(tile);
    injectors_[tile] = {ports_[tile * sides + local].input_vcs, &queues_[tile * virtual_networks]};
  }

  sending_.reserve(tiles);
  for (List<Vc*>& heads : heads_) heads.reserve(vcs_.size());
  bids_.reserve(vcs_.size());
  ready_inputs_.reserve(ports_.size());
  for (Events& events : calendar_) {
    events.flits.reserve(ports_.size());
    events.credits.reserve(ports_.size() + tiles);
  }
}

void Network::build_tile(int tile) {
  const Mesh& mesh = options_.mesh;
  Port* const router = &ports_[tile * sides];
  Side* const routes = &routes_[tile * mesh.tiles()];
  for (std::uint32_t side = 0; side < sides; ++side) {
    router[side] = {.router = router,
                    .routes = routes,
                    .side = side,
                    .credit_delay = side == local ? injection_delay_ : credit_delay_,
                    .input_vcs = &vcs_[(tile * sides + side) * vcs_each_],
                    .free_vcs = low_bits(vcs_each_)};
  }
  router[local].output_vcs = &vcs_[(ports_.size() + tile) * vcs_each_];
  for (int to = 0; to < mesh.tiles(); ++to) {
    const int across = to % mesh.width - tile % mesh.width;
    routes[to] = across > 0   ? east
                 : across < 0 ? west
                 : to > tile  ? south
                 : to < tile  ? north
                              : local;
    if (hops_between(mesh, tile, to) == 1) {
      // East and west, and south and north, differ in their lowest bit.
      const std::uint32_t opposite = routes[to] ^ 1U;
      router[routes[to]].output_vcs = &vcs_[(to * sides + opposite) * vcs_each_];
    }
  }
}

void Network::send(int source, int destination, int flits, int virtual_network, Cycle created,
                   std::int64_t tag) {
  if (free_packets_.empty()) {
    free_packets_.push_back(static_cast<std::uint32_t>(packets_.size()));
    packets_.emplace_back();
  }
  const std::uint32_t number = free_packets_.back();
  free_packets_.pop_back();
  packets_[number] = {.delivery = {.tag = tag, .created = created, .injected = 0, .hops = -1},
                      .next = no_packet,
                      .destination = static_cast<std::uint16_t>(destination),
                      .flits = static_cast<std::uint16_t>(flits),
                      .allowed_vcs = low_bits(options_.vcs) << (virtual_network * options_.vcs)};
  Injector& sender = injectors_[source];
  Queue& queue = sender.queues[virtual_network];
  (queue.first == no_packet ? queue.first : packets_[queue.last].next) = number;
  queue.last = number;
  sending_.add(&sender, sender.busy_queues == 0);
  sender.busy_queues |= 1U << virtual_network;
  if (packets_inside_++ == 0) busy_until_ = std::max(busy_until_, now_);
}

// The two allocators work at once: heads bid for VCs before the switch frees any, and get them
// after it has chosen its flits.
[[gnu::flatten]] void Network::step() {
  Events& due = in(0);
  for (Vc* const vc : due.credits.take()) {
    ++vc->credits;
    offer_to_switch(*vc->holder);
  }
  for (Vc* const vc : due.flits.take()) {
    ++vc->count;
    heads_in(1).add(vc, !std::exchange(vc->has_packet, true));
    offer_to_switch(*vc);
  }
  for (Injector* const source : sending_.take()) {
    inject(*source);
    sending_.add(source, source->busy_queues != 0);
  }
  for (Vc* const vc : heads_in(0).take()) bid_for_vc(*vc);
  allocate_switch();
  for (const Bid& bid : bids_.take()) grant_vc(bid);
  due.deliveries.clear();
  // Every delay fits in the calendar, so a network that stands still for two rounds of it is stuck.
  if (++now_ > busy_until_ + 2 * calendar_mask && packets_inside_ > 0) {
    throw std::logic_error("the simulated network is deadlocked");
  }
}

void Network::inject(Injector& source) {
  for (std::uint32_t untried = source.busy_queues; untried != 0;) {
    const std::uint32_t queue = round_robin(untried, source.next_queue);
    if (inject_from(source, queue)) {
      source.next_queue = queue + 1;
      return;
    }
    untried &= ~(1U << queue);
  }
}

bool Network::inject_from(Injector& source, std::uint32_t queue_number) {
  Queue& queue = source.queues[queue_number];
  Packet& packet = packets_[queue.first];
  if (queue.sent == 0) {
    std::uint32_t untried = packet.allowed_vcs;
    std::uint32_t place = round_robin(untried, queue.place + 1);
    while (source.vcs[place].credits == 0) {
      untried &= ~(1U << place);
      if (untried == 0) return false;
      place = round_robin(untried, place);
    }
    queue.place = place;
    packet.delivery.injected = now_;
  }
  Vc& vc = source.vcs[queue.place];
  if (vc.credits == 0) return false;
  --vc.credits;
  const bool tail = ++queue.sent == packet.flits;
  buffer(vc, vc.back++) = make_flit(queue.first, tail);
  in(injection_delay_).flits.add(&vc);
  if (tail) {
    queue.sent = 0;
    queue.first = packet.next;
    source.busy_queues &= ~(std::uint32_t{queue.first == no_packet} << queue_number);
  }
  return true;
}

void Network::bid_for_vc(Vc& vc) {
  const Packet& packet = packets_[packet_of(buffer(vc, vc.front))];
  const Side side = vc.port->routes[packet.destination];
  const Port& port = vc.port->router[side];
  const std::uint32_t choices = port.free_vcs & packet.allowed_vcs;
  if (choices == 0) return heads_in(1).add(&vc);
  // Each arbiter goes round all the router's VCs, port by port. So the input's goes on after its
  // last output VC if that was on this side, and otherwise starts at the side's first. The output's
  // prefers the bidder that is the fewest steps past its last holder.
  Vc& output =
      port.output_vcs[round_robin(choices, vc.next_place * std::uint32_t{side == vc.side})];
  const auto turn =
      static_cast<std::uint8_t>(vc.port->side * most_vcs + vc.place - output.next_holder);
  output.best_bid = std::min<std::uint16_t>(output.best_bid, turn);
  bids_.add({&vc, &output, side, turn});
}

void Network::grant_vc(const Bid& bid) {
  Vc& vc = *bid.input;
  Vc& output = *bid.output;
  if (output.best_bid != bid.turn) return heads_in(1).add(&vc);
  output.best_bid = no_bid;
  output.next_holder += bid.turn + 1;
  output.holder = &vc;
  vc.output = &output;
  vc.side = bid.side;
  vc.next_place = output.place + 1;
  vc.port->router[bid.side].free_vcs &= ~(1U << output.place);
  ++packets_[packet_of(buffer(vc, vc.front))].delivery.hops;
  offer_to_switch(vc);
}

void Network::offer_to_switch(Vc& vc) {
  const std::uint32_t ready{can_move(vc)};
  Port& port = *vc.port;
  // The port is listed when its first VC becomes ready: `ready` is 1 and `ready_sides` still 0.
  ready_inputs_.add(&port, ready > port.ready_sides);
  port.ready_vcs[vc.side] |= ready << vc.place;
  port.ready_sides |= ready << vc.side;
}

void Network::allocate_switch() {
  const std::span<Port*> inputs = ready_inputs_.take();
  for (Port* const input : inputs) {
    input->chosen_side = round_robin(input->ready_sides, input->next_output);
    input->router[input->chosen_side].bidding_sides |= 1U << input->side;
  }
  for (Port* const input : inputs) {
    Port& output = input->router[input->chosen_side];
    if (output.bidding_sides != 0 &&
        round_robin(output.bidding_sides, output.next_input) == input->side) {
      output.bidding_sides = 0;
      output.next_input = input->side + 1;
      input->next_output = output.side + 1;
      traverse(*input, output);
    }
    ready_inputs_.add(input, input->ready_sides != 0);
  }
}

void Network::traverse(Port& from, Port& to) {
  const std::uint32_t side = to.side;
  const std::uint32_t place = round_robin(from.ready_vcs[side], from.next_vc);
  from.next_vc = place + 1;
  Vc& vc = from.input_vcs[place];
  Vc& output = *vc.output;
  const Flit flit = buffer(vc, vc.front++);
  buffer(output, output.back++) = flit;
  --vc.count;
  --output.credits;
  ++to.flits;

  // A sink returns a credit as soon as it has the flit.
  const bool ejected = side == local;
  busy_until_ = now_ + flit_delay_ + credit_delay_;
  in(from.credit_delay).credits.add(&vc);
  in(flit_delay_ + credit_delay_).credits.add(&output, ejected);
  in(flit_delay_).flits.add(&output, !ejected);

  // A tail frees the output VC for another packet, and lets the head behind it, if there is one,
  // bid after its cycle of routing. Which flit is a tail is as good as random, so `tail`, 0 or 1,
  // takes part in arithmetic where a branch would often be mispredicted.
  const std::uint32_t tail = tail_bit(flit);
  to.free_vcs |= tail << output.place;
  output.holder = either(tail != 0, &no_vc_, &vc);
  vc.output = either(tail != 0, &no_vc_, &output);
  const std::uint32_t more_flits{vc.count != 0};
  vc.has_packet = ((1 - tail) | more_flits) != 0;
  heads_in(2).add(&vc, (tail & more_flits) != 0);

  // The VC stops bidding for the switch if it has run out of flits or credits.
  from.ready_vcs[side] &= ~(std::uint32_t{!can_move(vc)} << place);
  from.ready_sides &= ~(std::uint32_t{from.ready_vcs[side] == 0} << side);

  if ((tail & std::uint32_t{ejected}) != 0) {
    in(flit_delay_).deliveries.push_back(packets_[packet_of(flit)].delivery);
    free_packets_.push_back(packet_of(flit));
    --packets_inside_;
  }
}

std::int64_t Network::ejected_flits() const {
  std::int64_t flits = 0;
  for (std::size_t port = local; port < ports_.size(); port += sides) flits += ports_[port].flits;
  return flits;
}

std::vector<LinkUse> Network::link_use(Cycle cycles) const {
  std::vector<LinkUse> links;
  const int tiles = options_.mesh.tiles();
  for (int from = 0; from < tiles; ++from) {
    for (int to = 0; to < tiles; ++to) {
      if (hops_between(options_.mesh, from, to) != 1) continue;
      const std::int64_t flits = ports_[from * sides + routes_[from * tiles + to]].flits;
      links.push_back({from, to, static_cast<double>(flits) / static_cast<double>(cycles)});
    }
  }
  return links;
}

void Network::clear_counts() {
  for (Port& port : ports_) port.flits = 0;
}

bool Network::is_drained() const {
  return packets_inside_ == 0 && std::ranges::all_of(vcs_, [&](const Vc& vc) {
           return vc.count == 0 && !vc.has_packet && vc.holder == &no_vc_ &&
                  vc.credits == options_.vc_depth;
         });
}

}  // namespace fitlet::noc
