#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/samples.hpp"

namespace fitlet {

/// The shards whose rows a ridge model holds, so that no merge counts a row twice. OnlineRidge
/// keeps its lineage itself.
///
/// A model's name is a hash of its first rows, however they were cut into blocks and whichever way
/// they were learned. It lasts through copies, files and all later rows, and a merge unites the
/// names. They are not random numbers, so the same calls give the same model file.
///
/// A name can confirm a guess at all the rows behind it together. One that comes from a few rows is
/// therefore given up as soon as any row is unlearned.
class Lineage {
 public:
  Lineage() = default;
  /// Rebuilds a stored lineage from its words(), as a branch(). Throws InvalidInput for others.
  explicit Lineage(std::span<const std::int64_t> words);
  [[nodiscard]] std::vector<std::int64_t> words() const;

  /// For a state with room for one name; 0 if it has none. Several become a name that overlaps
  /// every lineage, since nothing then tells which shards it holds.
  [[nodiscard]] std::uint64_t name() const;
  /// The lineage of such a state.
  [[nodiscard]] static Lineage named(std::uint64_t name);

  /// Whether the two have a shard in common.
  [[nodiscard]] bool overlaps(const Lineage& other) const;
  /// Whether this has every shard of `other`.
  [[nodiscard]] bool includes(const Lineage& other) const;
  [[nodiscard]] bool empty() const { return name_ == 0 && shards_.empty(); }

  /// This lineage with a stamp: a name for the model as it is now, made of the `means` of its
  /// columns in any order. Stamps tell apart models that began with the same rows.
  [[nodiscard]] Lineage stamped(std::span<const double> means, std::uint64_t rows) const;
  [[nodiscard]] bool shares_a_stamp(const Lineage& other) const;

  /// Whether the name still depends on the rows to come.
  [[nodiscard]] bool is_open() const { return changes_ < rows_in_a_name; }
  /// Takes rows that were learned, until the name is settled. With `classes`, y has an indicator
  /// for each class, and their order does not matter.
  void take(const Samples& x, const MatrixView& y, std::span<const double> weights, bool classes);
  /// Class k of the rows taken is now places[k].
  void move_classes(std::span<const std::size_t> places);
  /// Several models may grow from this one, so its present name stays when more rows come.
  void branch() { branches_ = true; }
  /// Names a model whose rows are not at hand by what it has made of them. Another `label` gives
  /// another name.
  void name_by_weights(std::span<const double> coef, std::span<const double> intercept,
                       std::uint64_t rows, std::uint64_t label = 0);

  /// Adds the shards of a model that has learned `rows` rows.
  void add(const Lineage& other, std::uint64_t rows);
  /// Gives up a merged shard, if it has `rows` rows and the name of `given`.
  void release(const Lineage& given, std::uint64_t rows);
  /// Gives up all stamps, and the names that come from few rows. Returns whether rows may now be
  /// left without a name.
  bool forget_few_rows();

 private:
  /// The rows that settle a name, not counting repeats of the row before. With fewer, separate
  /// shards of coarse data could start alike. With more, a model would keep more earlier names.
  static constexpr std::uint8_t rows_in_a_name = 16;

  struct Shard {
    std::uint64_t name;
    /// When it was merged; 0 for a stamp or a branch.
    std::uint64_t rows;
  };

  void set_name();
  void add_shard(const Shard& shard);
  [[nodiscard]] bool has(std::uint64_t name) const;
  [[nodiscard]] bool has_a_shard_of(const Lineage& other) const;

  /// A hash of all the rows taken.
  std::uint64_t digest_ = 0;
  /// From the digest at the latest row that differed from the one before; 0 before the first.
  std::uint64_t name_ = 0;
  /// How many rows did, and a byte of the latest one's hash.
  std::uint8_t changes_ = 0;
  std::uint8_t latest_ = 0;
  bool branches_ = false;
  /// While the name is open, the classes in the order in which they came.
  std::vector<std::uint64_t> classes_;
  /// In order of their names.
  std::vector<Shard> shards_;
  /// In order, the names that this model and its shards had while they were open.
  std::vector<std::uint64_t> earlier_names_;
};

}  // namespace fitlet
