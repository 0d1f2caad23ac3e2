#include "fitlet/lineage.hpp"

#include <algorithm>
#include <bit>

#include "fitlet/error.hpp"

namespace fitlet {
namespace {

/// The rows that settle a name, not counting repeats of the row before. With fewer, separate shards
/// of coarse data could start alike, and the rows could be guessed from the name. With more, a
/// young model would go longer unrecognised once it has learned another row.
constexpr std::uint8_t rows_in_a_name = 16;

/// A name's lowest byte depends on its first rows alone, so that unlearn() can tell whose rows it
/// is given. The next bit is set if the name comes from enough rows to give none of them away.
constexpr std::uint64_t first_rows_byte = 0xff;
constexpr std::uint64_t many_rows_bit = 0x100;
/// Set in stamps, and in no other name.
constexpr std::uint64_t stamp_bit = 0x200;

constexpr std::size_t own_words = 5;

/// The finaliser of SplitMix64, in which every bit of the input changes half of the output's.
std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) + 0x9e3779b97f4a7c15;
  hash = (hash ^ (hash >> 30U)) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 27U)) * 0x94d049bb133111eb;
  return hash ^ (hash >> 31U);
}

/// A list's hash is the sum of these. Zeros add nothing, so sparse and dense rows agree.
std::uint64_t entry_hash(std::size_t index, double value) {
  return value == 0.0 ? 0 : mixed(index, std::rotl(std::bit_cast<std::uint64_t>(value), 32));
}

std::uint64_t row_hash(const Samples& rows, std::size_t row) {
  std::uint64_t hash = 0;
  if (const SparseView* const sparse = rows.sparse()) {
    for (auto at = sparse->row_starts[row]; at < sparse->row_starts[row + 1]; ++at)
      hash += entry_hash(sparse->indices[at], sparse->values[at]);
  } else {
    for (std::size_t j = 0; j < rows.columns(); ++j) hash += entry_hash(j, (*rows.dense())(row, j));
  }
  return hash;
}

std::uint64_t list_hash(std::span<const double> values) {
  return row_hash(MatrixView(values.data(), 1, values.size()), 0);
}

std::uint64_t with_first_rows_byte(std::uint64_t hash, std::uint64_t digest) {
  return (hash & ~first_rows_byte) | (digest & first_rows_byte);
}

}  // namespace

Lineage::Lineage(std::span<const std::int64_t> words) {
  if (words.size() < own_words || (words.size() - own_words) % 2 != 0)
    throw InvalidInput("the stored ridge model has an invalid lineage");
  const auto word = [&](std::size_t at) { return static_cast<std::uint64_t>(words[at]); };
  digest_ = word(0);
  label_ = word(1);
  changes_ = static_cast<std::uint8_t>(std::min<std::uint64_t>(word(2), rows_in_a_name));
  latest_ = static_cast<std::uint8_t>(word(3));
  open_ = word(4) != 0;
  for (std::size_t at = own_words; at < words.size(); at += 2)
    merged_.push_back({word(at), word(at + 1)});
  std::ranges::sort(merged_, {}, &Shard::name);
}

std::vector<std::int64_t> Lineage::words() const {
  std::vector<std::uint64_t> all{digest_, label_, changes_, latest_, open_ ? 1U : 0U};
  for (const Shard& shard : merged_) all.insert(all.end(), {shard.name, shard.rows});
  return {all.begin(), all.end()};
}

std::uint64_t Lineage::own_name() const {
  const std::uint64_t name = with_first_rows_byte(mixed(digest_, label_), digest_) & ~stamp_bit;
  return changes_ == rows_in_a_name ? name | many_rows_bit : name & ~many_rows_bit;
}

bool Lineage::has(std::uint64_t name) const {
  return (digest_ != 0 && name == own_name()) ||
         std::ranges::binary_search(merged_, name, {}, &Shard::name);
}

bool Lineage::overlaps(const Lineage& other) const {
  return (other.digest_ != 0 && has(other.own_name())) ||
         std::ranges::any_of(other.merged_, [&](const Shard& shard) { return has(shard.name); });
}

bool Lineage::includes(const Lineage& other) const {
  return (other.digest_ == 0 || has(other.own_name())) &&
         std::ranges::all_of(other.merged_, [&](const Shard& shard) { return has(shard.name); });
}

Lineage Lineage::stamped(std::span<const double> means, std::uint64_t rows) const {
  Lineage result = *this;
  if (rows == 0) return result;
  std::uint64_t hash = 0;
  for (const double mean : means) hash += entry_hash(0, mean);
  result.merged_.push_back({mixed(mixed(own_name(), rows), hash) | stamp_bit, 0});
  std::ranges::sort(result.merged_, {}, &Shard::name);
  return result;
}

bool Lineage::shares_a_stamp(const Lineage& other) const {
  return std::ranges::any_of(other.merged_, [&](const Shard& shard) {
    return (shard.name & stamp_bit) != 0 && has(shard.name);
  });
}

void Lineage::distinguish(std::uint64_t label) { label_ = mixed(label_, label); }

Lineage Lineage::restarted() const {
  Lineage blank;
  blank.label_ = label_;
  return blank;
}

bool Lineage::take(const Samples& x, const MatrixView& y, std::span<const double> weights) {
  std::size_t row = 0;
  for (; row < x.rows() && open_; ++row) {
    const std::uint64_t hash = mixed(mixed(row_hash(x, row), 0), row_hash(y, row));
    const double weight = weights.empty() ? 1.0 : weights[row];
    if (digest_ == 0 || static_cast<std::uint8_t>(hash) != latest_) ++changes_;
    digest_ = mixed(digest_, hash + entry_hash(0, weight));
    open_ = changes_ < rows_in_a_name;
    latest_ = open_ ? static_cast<std::uint8_t>(hash) : 0;
  }
  return row == x.rows();
}

void Lineage::settle(std::span<const double> coef, std::span<const double> intercept,
                     std::uint64_t rows) {
  const std::uint64_t model = mixed(mixed(rows, list_hash(coef)), list_hash(intercept));
  digest_ = with_first_rows_byte(mixed(digest_, model), digest_);
  changes_ = static_cast<std::uint8_t>(std::min<std::uint64_t>(rows, rows_in_a_name));
  latest_ = 0;
  open_ = false;
}

void Lineage::add(const Lineage& other, std::uint64_t rows) {
  for (const Shard& shard : other.merged_) {
    merged_.push_back(shard);
    rows -= std::min(rows, shard.rows);
  }
  if (other.digest_ != 0) merged_.push_back({other.own_name(), rows});
  std::ranges::sort(merged_, {}, &Shard::name);
}

bool Lineage::unlearn(const Samples& x, const MatrixView& y, std::span<const double> weights) {
  std::erase_if(merged_, [](const Shard& shard) { return (shard.name & stamp_bit) != 0; });
  Lineage given;
  given.take(x, y, weights);
  const auto is_given = [&](const Shard& shard) {
    return shard.rows == x.rows() && ((shard.name ^ given.digest_) & first_rows_byte) == 0;
  };
  if (std::ranges::count_if(merged_, is_given) == 1) std::erase_if(merged_, is_given);

  bool nameless =
      std::erase_if(merged_, [](const Shard& shard) { return !(shard.name & many_rows_bit); }) > 0;
  if (changes_ == rows_in_a_name) return false;
  nameless = nameless || digest_ != 0;
  digest_ = changes_ = latest_ = 0;
  open_ = true;
  return nameless;
}

}  // namespace fitlet
