#include "hardware/noc/fabric.hpp"

#include <algorithm>

namespace fitlet::noc {
namespace {

int virtual_network_of(Kind kind) {
  return static_cast<int>(kind > Kind::put) + static_cast<int>(kind > Kind::write_memory);
}

}  // namespace

Fabric::Fabric(const ChipOptions& options)
    : network_(options.network, virtual_networks),
      tiles_(options.network.mesh.tiles()),
      controllers_(options.memory_controllers),
      corners_{0, options.network.mesh.tiles() - 1, options.network.mesh.width - 1,
               options.network.mesh.tiles() - options.network.mesh.width},
      data_flits_(static_cast<int>((options.line * 8 + options.flit_bits - 1) / options.flit_bits)),
      least_probe_latency_(options.l2_latency + network_.least_latency()),
      outboxes_{{{options.l1_latency}, {options.l2_latency}, {options.dram_latency}}},
      unpacked_(options.line / sizeof(double)),
      probes_under_way_(tiles_) {}

void Fabric::post(Unit sender, const Message& message, const double* data) {
  if (free_parcels_.empty()) {
    free_parcels_.push_back(parcels_.size());
    parcels_.emplace_back();
    payloads_.resize(parcels_.size() * line_words());
  }
  const std::size_t parcel = free_parcels_.back();
  free_parcels_.pop_back();
  parcels_[parcel] = {message, data != nullptr};
  if (data != nullptr) std::copy_n(data, line_words(), &payloads_[parcel * line_words()]);
  probes_under_way_[message.to] += static_cast<int>(is_probe(message.kind));
  Outbox& outbox = outboxes_[static_cast<std::size_t>(sender)];
  outbox.entries.push_back({now() + outbox.latency, parcel});
  next_due_ = std::min(next_due_, now() + outbox.latency);
}

Fabric::Parcel Fabric::unpack(const Network::Delivery& packet) {
  const auto number = static_cast<std::size_t>(packet.tag);
  const Parcel parcel = parcels_[number];
  if (parcel.has_data)
    std::copy_n(&payloads_[number * line_words()], line_words(), unpacked_.data());
  free_parcels_.push_back(number);
  probes_under_way_[parcel.message.to] -= static_cast<int>(is_probe(parcel.message.kind));
  ++packets_;
  packet_cycles_ += now() - packet.created;
  network_cycles_ += now() - packet.injected;
  return parcel;
}

void Fabric::send_due_parcels() {
  next_due_ = no_limit;
  for (Outbox& outbox : outboxes_) {
    auto& entries = outbox.entries;
    for (; !entries.empty() && entries.front().due == now(); entries.pop_front()) {
      const auto& [message, has_data] = parcels_[entries.front().parcel];
      network_.send(message.from, message.to, has_data ? 1 + data_flits_ : 1,
                    virtual_network_of(message.kind), now(),
                    static_cast<std::int64_t>(entries.front().parcel));
    }
    if (!entries.empty()) next_due_ = std::min(next_due_, entries.front().due);
  }
}

bool Fabric::advance(Cycle limit) {
  if (next_due_ == now()) send_due_parcels();
  if (!network_.is_idle()) {
    network_.step();
    return true;
  }
  const Cycle next = std::min(limit, next_due_);
  if (next == no_limit) return false;
  network_.skip_to(next);
  return true;
}

void Fabric::report(ChipResult& result) const {
  result.packets = packets_;
  result.packet_latency = static_cast<double>(packet_cycles_) / static_cast<double>(packets_);
  result.network_latency = static_cast<double>(network_cycles_) / static_cast<double>(packets_);
  result.links = network_.link_use(result.cycles);
}

}  // namespace fitlet::noc
