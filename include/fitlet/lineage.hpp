#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/samples.hpp"

namespace fitlet {

/// The shards whose rows a ridge model holds, so that no merge counts a row twice.
///
/// A model gets its name from the first rows that it learns, and keeps it through copies, files
/// and all later rows. A merge unites the names. They are hashes and not random numbers, so the
/// same calls give the same model file.
///
/// A name can confirm a guess only at all the rows behind it together. One that comes from a few
/// rows is therefore given up as soon as any row is unlearned.
///
/// OnlineRidge keeps its lineage itself; a program needs this class only for distinguish().
class Lineage {
 public:
  Lineage() = default;
  /// Rebuilds a stored lineage from its words(). Throws InvalidInput if they are not such.
  explicit Lineage(std::span<const std::int64_t> words);
  [[nodiscard]] std::vector<std::int64_t> words() const;

  /// Whether the two have a shard in common.
  [[nodiscard]] bool overlaps(const Lineage& other) const;
  /// Whether this has every shard of `other`.
  [[nodiscard]] bool includes(const Lineage& other) const;
  [[nodiscard]] bool empty() const { return digest_ == 0 && merged_.empty(); }

  /// This lineage with a stamp: a name for the model as it is now, made of the `means` of its
  /// columns in any order. Stamps tell apart models that began with the same rows.
  [[nodiscard]] Lineage stamped(std::span<const double> means, std::uint64_t rows) const;
  [[nodiscard]] bool shares_a_stamp(const Lineage& other) const;

  /// Makes the model another shard than one that has learned equal rows with another `label`.
  void distinguish(std::uint64_t label);

  /// The lineage of the same model before its first row.
  [[nodiscard]] Lineage restarted() const;

  /// Whether the name still depends on the rows to come.
  [[nodiscard]] bool is_open() const { return open_; }
  /// Takes rows that were learned, until the name is settled. Returns whether it read them all.
  bool take(const Samples& x, const MatrixView& y, std::span<const double> weights);
  /// Settles the name on the rows taken.
  void settle() { open_ = open_ && digest_ == 0; }
  /// Settles the name on the rows taken and on what the model has made of all its rows.
  void settle(std::span<const double> coef, std::span<const double> intercept, std::uint64_t rows);

  /// Adds the shards of a model that has learned `rows` rows.
  void add(const Lineage& other, std::uint64_t rows);
  /// Gives up all stamps, the names that come from few rows, and that of a merged shard if these
  /// are its rows. Returns whether rows may now be left without a name.
  bool unlearn(const Samples& x, const MatrixView& y, std::span<const double> weights);

 private:
  struct Shard {
    std::uint64_t name;
    /// When it was merged.
    std::uint64_t rows;
  };

  [[nodiscard]] std::uint64_t own_name() const;
  [[nodiscard]] bool has(std::uint64_t name) const;

  /// A hash of the model's own first rows; 0 before the first.
  std::uint64_t digest_ = 0;
  std::uint64_t label_ = 0;
  /// How many of those differed from the row before, and a byte of the latest one's hash.
  std::uint8_t changes_ = 0;
  std::uint8_t latest_ = 0;
  bool open_ = true;
  /// In order of their names.
  std::vector<Shard> merged_;
};

}  // namespace fitlet
