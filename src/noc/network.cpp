#include "noc/network.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace fitlet::noc {
namespace {

/// The first bit of `requests` at or after `start`, going round. There must be one.
std::uint32_t round_robin(std::uint32_t requests, std::uint32_t start) {
  const std::uint64_t twice = requests | std::uint64_t{requests} << 32U;
  return static_cast<std::uint32_t>(std::countr_zero(twice >> start << start)) % 32;
}

std::uint32_t bits_for(int count) { return std::bit_width(static_cast<std::uint32_t>(count - 1)); }

std::uint32_t low_bits(std::uint32_t count) {
  return static_cast<std::uint32_t>((std::uint64_t{1} << count) - 1);
}

/// Calls visit(first + bit) for each bit of `word`.
template <class Visit>
void each_bit(std::uint64_t word, std::size_t first, const Visit& visit) {
  for (; word != 0; word &= word - 1) {
    visit(static_cast<std::uint32_t>(first + std::countr_zero(word)));
  }
}

}  // namespace

int hops_between(const Mesh& mesh, int from, int to) {
  return std::abs(from % mesh.width - to % mesh.width) +
         std::abs(from / mesh.width - to / mesh.width);
}

Network::Network(const NetworkOptions& options, int virtual_networks)
    : options_(options),
      lanes_each_(virtual_networks),
      vc_bits_(bits_for(options.vcs * virtual_networks)),
      depth_bits_(bits_for(options.vc_depth)),
      no_vc_(vc_at(unused_side, 0)),
      injection_delay_(1 + options.link_latency),
      flit_delay_(2 + options.link_latency),
      credit_delay_(injection_delay_ + options.credit_delay) {
  const int width = options.mesh.width;
  const int tiles = options.mesh.tiles();
  ports_.resize(tiles * sides);
  inputs_.assign(ports_.size() << vc_bits_, {no_vc_, no_vc_});
  outputs_.assign(inputs_.size(), {no_vc_, no_vc_, no_vc_, options.vc_depth});
  outputs_[no_vc_].credits = 0;
  buffers_.resize(inputs_.size() << depth_bits_);
  sources_.resize(tiles);
  lanes_.resize(tiles * lanes_each_);
  sending_tiles_.resize((tiles + 63) / 64);
  ready_inputs_.resize((ports_.size() + 63) / 64);

  const std::array<int, local> steps = {1, -1, width, -width};
  for (int tile = 0; tile < tiles; ++tile) {
    for (Index side = 0; side <= local; ++side) {
      Port& port = ports_[tile * sides + side];
      // X-Y routing never uses a side that has no neighbour.
      port.peer =
          side == local ? tile * sides + source_side : (tile + steps[side]) * sides + (side ^ 1U);
      port.free_vcs = low_bits(options.vcs * virtual_networks);
      port.credit_delay = side == local ? injection_delay_ : credit_delay_;
    }
    for (int to = 0; to < tiles; ++to) {
      const int across = to % width - tile % width;
      routes_.push_back(across > 0   ? east
                        : across < 0 ? west
                        : to > tile  ? south
                        : to < tile  ? north
                                     : local);
    }
  }
}

void Network::send(int source, int destination, int flits, int virtual_network, Cycle created,
                   std::int64_t tag) {
  if (free_packets_.empty()) {
    free_packets_.push_back(static_cast<Index>(packets_.size()));
    packets_.emplace_back();
  }
  const Index number = free_packets_.back();
  free_packets_.pop_back();
  packets_[number] = {.delivery = {.tag = tag, .created = created, .injected = 0, .hops = -1},
                      .next = no_packet,
                      .destination = static_cast<std::uint16_t>(destination),
                      .flits = static_cast<std::uint16_t>(flits),
                      .allowed_vcs = low_bits(options_.vcs) << (virtual_network * options_.vcs)};
  Lane& lane = lanes_[source * lanes_each_ + virtual_network];
  (lane.first == no_packet ? lane.first : packets_[lane.last].next) = number;
  lane.last = number;
  sources_[source].busy_lanes |= 1U << virtual_network;
  sending_tiles_[source / 64] |= std::uint64_t{1} << (source % 64);
  if (packets_inside_++ == 0) busy_until_ = std::max(busy_until_, now_);
}

// Each stage runs before the one that feeds it, so a flit passes one stage a cycle.
[[gnu::flatten]] void Network::step() {
  Day& today = in(0);
  for (const Index vc : today.credits) {
    ++outputs_[vc].credits;
    offer_to_switch(outputs_[vc].holder);
  }
  for (std::size_t word = 0; word < sending_tiles_.size(); ++word) {
    each_bit(sending_tiles_[word], word * 64, [&](Index tile) { inject(tile); });
  }
  if (!requests_.empty()) allocate_vcs();
  for (const Arrival& arrival : today.flits) receive(arrival);
  for (const Index vc : uncovered_) route(vc);
  uncovered_.clear();
  allocate_switch();
  for (const Request& grant : granted_) {
    inputs_[grant.input].output = grant.bid;
    offer_to_switch(grant.input);
  }
  granted_.clear();
  today.credits.clear();
  today.flits.clear();
  today.deliveries.clear();
  if (++now_ > busy_until_ + 2 * calendar_mask && packets_inside_ > 0) {
    throw std::logic_error("the simulated network is deadlocked");
  }
}

void Network::inject(Index tile) {
  Source& source = sources_[tile];
  for (std::uint32_t untried = source.busy_lanes; untried != 0;) {
    const Index lane = round_robin(untried, source.next_lane);
    if (inject_from(tile, lane)) {
      source.next_lane = lane + 1;
      return;
    }
    untried &= ~(1U << lane);
  }
}

bool Network::inject_from(Index tile, Index lane_number) {
  Lane& lane = lanes_[tile * lanes_each_ + lane_number];
  Packet& packet = packets_[lane.first];
  const Index port = tile * sides + source_side;
  if (lane.sent == 0) {
    std::uint32_t untried = packet.allowed_vcs;
    Index place = round_robin(untried, lane.vc + 1);
    while (outputs_[vc_at(port, place)].credits == 0) {
      untried &= ~(1U << place);
      if (untried == 0) return false;
      place = round_robin(untried, place);
    }
    lane.vc = place;
    packet.delivery.injected = now_;
  }
  int& credits = outputs_[vc_at(port, lane.vc)].credits;
  if (credits == 0) return false;
  --credits;
  ++ports_[port].flits;
  const bool tail = ++lane.sent == packet.flits;
  in(injection_delay_)
      .flits.push_back({vc_at(tile * sides + local, lane.vc), lane.first * 2 + Flit{tail}});
  if (tail) {
    lane.sent = 0;
    lane.first = packet.next;
    std::uint32_t& busy = sources_[tile].busy_lanes;
    busy &= ~(std::uint32_t{lane.first == no_packet} << lane_number);
    sending_tiles_[tile / 64] &= ~(std::uint64_t{busy == 0} << (tile % 64));
  }
  return true;
}

void Network::receive(const Arrival& arrival) {
  InputVc& input = inputs_[arrival.vc];
  buffer(arrival.vc, input.front + input.count++) = arrival.flit;
  if (input.has_packet) {
    offer_to_switch(arrival.vc);
  } else {
    route(arrival.vc);
  }
}

void Network::route(Index vc) {
  InputVc& input = inputs_[vc];
  Packet& packet = packets_[buffer(vc, input.front) / 2];
  const Index tile = (vc >> vc_bits_) / sides;
  ++packet.delivery.hops;
  input.has_packet = true;
  input.side = routes_[tile * sources_.size() + packet.destination];
  requests_.push_back({vc, tile * sides + input.side, packet.allowed_vcs, no_vc_});
}

void Network::allocate_vcs() {
  const Index router_vcs = sides << vc_bits_;
  for (Request& request : requests_) {
    const std::uint32_t choices = ports_[request.port].free_vcs & request.allowed_vcs;
    request.bid = no_vc_;
    if (choices == 0) continue;
    // One arbiter goes round all the router's output VCs, port by port.
    const Index last = inputs_[request.input].last_output;
    const Index start = last >> vc_bits_ == request.port ? place_of(last) + 1 : 0;
    request.bid = vc_at(request.port, round_robin(choices, start));
    OutputVc& output = outputs_[request.bid];
    const auto turn = [&](Index vc) { return (vc - output.last_holder - 1) & (router_vcs - 1); };
    if (output.bidder == no_vc_ || turn(request.input) < turn(output.bidder)) {
      output.bidder = request.input;
    }
  }
  std::size_t waiting = 0;
  for (const Request& request : requests_) {
    OutputVc& output = outputs_[request.bid];
    if (output.bidder != request.input) {
      requests_[waiting++] = request;
      continue;
    }
    output.bidder = no_vc_;
    output.holder = output.last_holder = request.input;
    inputs_[request.input].last_output = request.bid;
    ports_[request.port].free_vcs &= ~(1U << place_of(request.bid));
    granted_.push_back(request);
  }
  requests_.resize(waiting);
}

bool Network::can_move(const InputVc& input) const {
  return std::min<int>(input.count, outputs_[input.output].credits) > 0;
}

// Whether a VC can move is as good as random, so the sets are updated without a branch.
void Network::offer_to_switch(Index vc) {
  const InputVc& input = inputs_[vc];
  const std::uint32_t ready{can_move(input)};
  const Index number = vc >> vc_bits_;
  Port& port = ports_[number];
  port.ready_vcs[input.side] |= ready << place_of(vc);
  port.ready_sides |= ready << input.side;
  ready_inputs_[number / 64] |= std::uint64_t{ready} << (number % 64);
}

void Network::allocate_switch() {
  // A router's ports all lie in one word.
  for (std::size_t word = 0; word < ready_inputs_.size(); ++word) {
    std::uint64_t wanted = 0;
    each_bit(ready_inputs_[word], word * 64, [&](Index input) {
      const Port& port = ports_[input];
      const Index output = input / sides * sides + round_robin(port.ready_sides, port.next_output);
      ports_[output].bidding_sides |= 1U << (input % sides);
      wanted |= std::uint64_t{1} << (output % 64);
    });
    each_bit(wanted, word * 64, [&](Index output) {
      Port& port = ports_[output];
      const Index side = round_robin(std::exchange(port.bidding_sides, 0), port.next_input);
      port.next_input = side + 1;
      traverse(output / sides * sides + side, output);
    });
  }
}

void Network::traverse(Index input_port, Index output_port) {
  Port& from = ports_[input_port];
  Port& to = ports_[output_port];
  const Index side = output_port % sides;
  const Index place = round_robin(from.ready_vcs[side], from.next_vc);
  from.next_vc = place + 1;
  from.next_output = side + 1;

  const Index vc = vc_at(input_port, place);
  InputVc& input = inputs_[vc];
  OutputVc& output = outputs_[input.output];
  const Flit flit = buffer(vc, input.front++);
  const bool tail = flit % 2 == 1;
  --input.count;
  --output.credits;
  ++to.flits;
  busy_until_ = now_ + flit_delay_ + credit_delay_;
  in(from.credit_delay).credits.push_back(vc_at(from.peer, place));
  if (side == local) {
    // A sink takes each flit as it comes.
    in(flit_delay_ + credit_delay_).credits.push_back(input.output);
    if (tail) {
      in(flit_delay_).deliveries.push_back(packets_[flit / 2].delivery);
      free_packets_.push_back(flit / 2);
      --packets_inside_;
    }
  } else {
    in(flit_delay_).flits.push_back({vc_at(to.peer, place_of(input.output)), flit});
  }
  if (tail) {
    to.free_vcs |= 1U << place_of(input.output);
    output.holder = input.output = no_vc_;
    input.has_packet = input.count > 0;
    if (input.has_packet) uncovered_.push_back(vc);
  }
  from.ready_vcs[side] &= ~(std::uint32_t{!can_move(input)} << place);
  from.ready_sides &= ~(std::uint32_t{from.ready_vcs[side] == 0} << side);
  ready_inputs_[input_port / 64] &= ~(std::uint64_t{from.ready_sides == 0} << (input_port % 64));
}

std::int64_t Network::flits_through(Side side) const {
  std::int64_t flits = 0;
  for (std::size_t port = side; port < ports_.size(); port += sides) flits += ports_[port].flits;
  return flits;
}

std::int64_t Network::injected_flits() const { return flits_through(source_side); }
std::int64_t Network::ejected_flits() const { return flits_through(local); }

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
  for (Index vc = 0; vc < inputs_.size(); ++vc) {
    const bool at_rest = inputs_[vc].count == 0 && !inputs_[vc].has_packet &&
                         outputs_[vc].holder == no_vc_ && outputs_[vc].credits == options_.vc_depth;
    if (!at_rest && vc != no_vc_) return false;
  }
  return packets_inside_ == 0;
}

}  // namespace fitlet::noc
