#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "hardware/noc/fabric.hpp"

namespace fitlet::noc {

/// One bank of the shared, inclusive L2, with the directory of its lines.
///
/// The network keeps no order, so a line has one transaction at a time, which ends with the
/// requester's unblock; only readers may overlap. Other requests wait their turn in the bank.
class Directory {
 public:
  /// Only the lines below `lines` are ever asked for.
  Directory(const ChipOptions& options, int tile, Line lines, Fabric& fabric);

  void receive(const Message& message, const double* data);

  [[nodiscard]] std::int64_t misses() const { return misses_; }

 private:
  enum class Phase : std::uint8_t {
    stable,
    recalling,  ///< The caches are giving up the line that leaves.
    fetching,   ///< Memory is reading the new line, and writing the old one.
    sharing,    ///< Copies are on their way from the bank.
    granting,   ///< Ownership is on its way, or a copy from the owner.
  };

  static constexpr int nobody = -1;

  /// What is searched, apart from the rest so that a set takes little of the host's cache.
  struct Tag {
    Line line = no_line;
    /// The line that it replaces, until that is safely in memory.
    Line leaving = no_line;
    /// `busy` during a transaction.
    std::int64_t last_use = 0;
  };
  static constexpr std::int64_t busy = INT64_MAX;

  struct Entry {
    /// Some may have dropped their copies.
    std::bitset<Mesh::longest_side * Mesh::longest_side> sharers;
    int owner = nobody;
    int replies_due = 0;
    /// The request that a miss is for.
    int requester = nobody;
    Kind request = Kind::get_shared;
    Phase phase = Phase::stable;
    bool dirty = false;
    /// Whether a request waits for this transaction, which further readers must then not prolong.
    bool contended = false;
  };

  [[nodiscard]] std::size_t first_way(Line line) const;
  /// The way that has the line, coming or going; or no_way.
  [[nodiscard]] std::size_t find(Line line) const;
  static constexpr std::size_t no_way = SIZE_MAX;
  double* data_of(std::size_t way) { return &data_[way * fabric_->line_words()]; }

  /// These return false if the request must wait.
  bool try_request(const Message& request, const double* data);
  bool try_put(const Message& put, std::size_t way, const double* data);
  bool try_miss(const Message& request);

  void fetch(std::size_t way);
  void serve(std::size_t way, Kind request, int requester);
  void serve_reader(std::size_t way, int requester);
  void serve_writer(std::size_t way, bool has_copy, int requester);
  void take_reply(const Message& reply, const double* data);
  /// Probes every sharer, forgets them, and returns how many there were.
  int probe_sharers(Entry& entry, Kind kind, Line line, int requester);
  void send(Kind kind, Line line, int to, const double* data = nullptr, int requester = 0,
            int acks = 0);

  int tile_;
  Fabric* fabric_;
  Line banks_;
  Line sets_;
  std::size_t associativity_;
  std::vector<Tag> tags_;
  std::vector<Entry> entries_;
  std::vector<double> data_;
  /// Oldest first.
  std::vector<Message> waiting_;
  std::int64_t uses_ = 0;
  std::int64_t misses_ = 0;
};

}  // namespace fitlet::noc
