#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "fitlet/error.hpp"
#include "fitlet/noc.hpp"
#include "hardware/noc/network.hpp"

namespace fitlet::noc {
namespace {

/// A load saturates the network once latency passes this many times the zero-load latency. With a
/// smaller factor, ordinary queueing would count; with a larger one, the answer would depend on the
/// length of the run, as latency does past saturation.
constexpr double saturation_factor = 3.0;

/// Up to this load, so few packets are created that runs are made longer by the factor.
constexpr double light_load = 0.01;
constexpr Cycle light_load_stretch = 3;

/// Measured packets get at least this many zero-load latencies to arrive. With fewer, a short run
/// would be called saturated; with more, a saturated one takes longer to give up.
constexpr double latencies_to_drain = 100;

/// A few milliseconds of simulation: often enough for a progress bar, and too seldom to cost time.
constexpr Cycle cycles_per_report = 4096;

/// For a pattern other than uniform.
int partner(const Mesh& mesh, Pattern pattern, int tile) {
  return pattern == Pattern::transpose ? tile % mesh.width * mesh.width + tile / mesh.width
                                       : mesh.tiles() - 1 - tile;
}

/// Sends a lone packet over each distance, and averages over the pattern's pairs of tiles.
double zero_load_latency(const TrafficOptions& options) {
  const Mesh& mesh = options.network.mesh;
  Network network(options.network, 1);
  std::vector<Cycle> by_hops(mesh.width + mesh.height);
  double sum = 0.0;
  int pairs = 0;
  for (int from = 0; from < mesh.tiles(); ++from) {
    for (int to = 0; to < mesh.tiles(); ++to) {
      if (options.pattern != Pattern::uniform && to != partner(mesh, options.pattern, from))
        continue;
      Cycle& latency = by_hops[hops_between(mesh, from, to)];
      if (latency == 0) {
        network.send(from, to, options.packet_flits, 0, network.now());
        for (; network.deliveries().empty(); ++latency) network.step();
        while (!network.is_idle()) network.step();
      }
      sum += static_cast<double>(latency);
      ++pairs;
    }
  }
  return sum / pairs;
}

/// Bernoulli sources with unbounded queues. A packet is drawn only when the one before it has
/// left, and dated back to its creation, so a backlog takes no memory.
class PacketSources {
 public:
  PacketSources(const TrafficOptions& options, std::uint64_t seed, Cycle start, Cycle end)
      : options_(options),
        random_(seed),
        gap_scale_(1.0 / std::log1p(-options.load / options.packet_flits)),
        start_(start),
        end_(end),
        next_(options.network.mesh.tiles()) {
    for (Cycle& next : next_) next = gap();
  }

  void feed(Network& network) {
    const Cycle now = network.now();
    if (earliest_ > now) return;
    earliest_ = INT64_MAX;
    const int tiles = static_cast<int>(next_.size());
    for (int tile = 0; tile < tiles; ++tile) {
      Cycle& next = next_[tile];
      if (next <= now && !network.is_sending(tile)) {
        const int to = options_.pattern == Pattern::uniform
                           ? static_cast<int>(random_() % next_.size())
                           : partner(options_.network.mesh, options_.pattern, tile);
        network.send(tile, to, options_.packet_flits, 0, next);
        measured_ += static_cast<int>(is_measured(next));
        next += 1 + gap();
      }
      earliest_ = std::min(earliest_, next);
    }
  }

  [[nodiscard]] bool is_measured(Cycle created) const {
    return start_ <= created && created < end_;
  }
  /// Whether every measured packet has been sent, and there were `count` of them.
  [[nodiscard]] bool has_sent_only(std::int64_t count) const {
    return earliest_ >= end_ && measured_ == count;
  }

 private:
  /// The cycles without a packet before the next that has one.
  Cycle gap() {
    // The top 53 bits give a number in (0, 1], whose logarithm scales to a geometric variate.
    const double uniform = static_cast<double>((random_() >> 11U) + 1) * 0x1p-53;
    return static_cast<Cycle>(std::min(1e15, std::log(uniform) * gap_scale_));
  }

  const TrafficOptions& options_;
  std::mt19937_64 random_;
  double gap_scale_;
  Cycle start_;
  Cycle end_;
  std::vector<Cycle> next_;
  Cycle earliest_ = 0;
  std::int64_t measured_ = 0;
};

/// Adds one run to `total`, whose means are sums for now.
void add_run(const TrafficOptions& options, int run, const Progress& progress,
             TrafficResult& total) {
  const Cycle stretch = options.load <= light_load ? light_load_stretch : 1;
  const Cycle start = stretch * options.warmup;
  const Cycle window = stretch * options.measure;
  const Cycle end = start + window;
  const Cycle give_up =
      end + std::max(window, static_cast<Cycle>(latencies_to_drain * total.zero_load_latency));

  Network network(options.network, 1);
  PacketSources sources(options, options.seed + run, start, end);
  std::int64_t packets = 0;
  const auto step = [&] {
    const Cycle now = network.now();
    for (const Network::Delivery& packet : network.deliveries()) {
      if (!sources.is_measured(packet.created)) continue;
      ++packets;
      total.packet_latency += static_cast<double>(now - packet.created);
      total.network_latency += static_cast<double>(now - packet.injected);
      total.mean_hops += packet.hops;
    }
    sources.feed(network);
    network.step();
    if (now % cycles_per_report == 0 && progress) {
      progress((run + std::min(1.0, static_cast<double>(now) / static_cast<double>(end))) /
               options.seeds);
    }
  };

  while (network.now() < start) step();
  network.clear_counts();
  while (network.now() < end) step();
  total.accepted_load += static_cast<double>(network.ejected_flits()) /
                         static_cast<double>(window * options.network.mesh.tiles() * options.seeds);
  std::vector<LinkUse> links = network.link_use(window * options.seeds);
  for (std::size_t link = 0; link < total.links.size(); ++link) {
    links[link].use += total.links[link].use;
  }
  total.links = std::move(links);

  while (!total.saturated && !sources.has_sent_only(packets)) {
    step();
    total.saturated = network.now() >= give_up;
  }
  total.packets += packets;
  total.cycles += network.now();
}

}  // namespace

TrafficResult simulate_traffic(const TrafficOptions& options, const Progress& progress) {
  validate(options);
  TrafficResult result{.load = options.load, .zero_load_latency = zero_load_latency(options)};
  for (int run = 0; run < options.seeds; ++run) add_run(options, run, progress, result);
  if (result.packets == 0 && !result.saturated) {
    throw InvalidInput(fmt::format(
        "no packet was created while measuring at load {}; raise load or measure", options.load));
  }
  for (double* mean : {&result.packet_latency, &result.network_latency, &result.mean_hops}) {
    *mean /= static_cast<double>(result.packets);
  }
  result.saturated |= result.packet_latency > saturation_factor * result.zero_load_latency;
  return result;
}

std::vector<TrafficResult> sweep_load(TrafficOptions options, const Progress& progress) {
  // In percent. The step that saturates is then gone through again, a percent at a time.
  constexpr int coarse = 5;
  const auto run_at = [&](int percent) {
    options.load = percent / 100.0;
    return simulate_traffic(options, [&](double /*share*/) {
      if (progress) progress(options.load);
    });
  };
  std::vector<TrafficResult> points = {run_at(1)};
  int stable = 1;
  while (stable < 100 && !points.back().saturated) {
    const int next = (stable / coarse + 1) * coarse;
    TrafficResult point = run_at(next);
    while (point.saturated && ++stable < next) {
      points.push_back(run_at(stable));
      if (points.back().saturated) return points;
    }
    points.push_back(std::move(point));
    stable = next;
  }
  return points;
}

}  // namespace fitlet::noc
