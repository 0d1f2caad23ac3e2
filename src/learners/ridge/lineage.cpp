#include "fitlet/lineage.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "fitlet/error.hpp"

namespace fitlet {
namespace {

/// The name of fewer rows is kept only for a branch. With a lower limit, every model's first rows
/// could be found by trying their values; with a higher one, a shard of more rows would go
/// unrecognised when it is trained again on further ones.
constexpr std::uint8_t least_rows_in_an_earlier_name = 5;

/// Set in a name that comes from enough rows to give none of them away.
constexpr std::uint64_t many_rows_bit = 1;
/// Set in stamps, and in no other name.
constexpr std::uint64_t stamp_bit = 2;
/// Stands for shards whose names were lost.
constexpr std::uint64_t unknown_shards = many_rows_bit;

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

}  // namespace

Lineage::Lineage(std::span<const std::int64_t> words) : branches_(true) {
  const auto next = [&] {
    if (words.empty()) throw InvalidInput("the stored ridge model has an invalid lineage");
    return static_cast<std::uint64_t>(std::exchange(words, words.subspan(1)).front());
  };
  digest_ = next();
  name_ = next();
  changes_ = static_cast<std::uint8_t>(std::min<std::uint64_t>(next(), rows_in_a_name));
  latest_ = static_cast<std::uint8_t>(next());
  for (auto* const list : {&classes_, &earlier_names_}) {
    for (std::uint64_t count = next(); count > 0; --count) list->push_back(next());
  }
  while (!words.empty()) shards_.push_back({.name = next(), .rows = next()});
  std::ranges::sort(earlier_names_);
  std::ranges::sort(shards_, {}, &Shard::name);
}

std::vector<std::int64_t> Lineage::words() const {
  std::vector<std::uint64_t> all{digest_, name_, changes_, latest_};
  for (const auto* const list : {&classes_, &earlier_names_}) {
    all.push_back(list->size());
    all.insert(all.end(), list->begin(), list->end());
  }
  for (const Shard& shard : shards_) all.insert(all.end(), {shard.name, shard.rows});
  return {all.begin(), all.end()};
}

std::uint64_t Lineage::name() const {
  if (shards_.empty()) return name_;
  return name_ == 0 && shards_.size() == 1 ? shards_.front().name : unknown_shards;
}

Lineage Lineage::named(std::uint64_t name) {
  Lineage lineage;
  if ((name & many_rows_bit) != 0) {
    lineage.digest_ = lineage.name_ = name;
    lineage.changes_ = rows_in_a_name;
  } else if (name != 0) {
    lineage.add_shard({name, 0});
  }
  return lineage;
}

void Lineage::set_name() {
  name_ = (digest_ & ~(many_rows_bit | stamp_bit)) | (is_open() ? 0 : many_rows_bit);
  if (is_open()) return;
  latest_ = 0;
  classes_.clear();
}

void Lineage::add_shard(const Shard& shard) {
  shards_.insert(std::ranges::upper_bound(shards_, shard.name, {}, &Shard::name), shard);
}

bool Lineage::has(std::uint64_t name) const {
  return name == name_ || std::ranges::binary_search(shards_, name, {}, &Shard::name) ||
         std::ranges::binary_search(earlier_names_, name);
}

bool Lineage::has_a_shard_of(const Lineage& other) const {
  return (other.name_ != 0 && has(other.name_)) ||
         std::ranges::any_of(other.shards_, [&](const Shard& shard) { return has(shard.name); });
}

bool Lineage::overlaps(const Lineage& other) const {
  if (!empty() && !other.empty() && (has(unknown_shards) || other.has(unknown_shards))) return true;
  return has_a_shard_of(other) || other.has_a_shard_of(*this);
}

bool Lineage::includes(const Lineage& other) const {
  return (other.name_ == 0 || has(other.name_)) &&
         std::ranges::all_of(other.shards_, [&](const Shard& shard) { return has(shard.name); });
}

Lineage Lineage::stamped(std::span<const double> means, std::uint64_t rows) const {
  Lineage result = *this;
  if (rows == 0) return result;
  std::uint64_t hash = 0;
  for (const double mean : means) hash += entry_hash(0, mean);
  result.add_shard({(mixed(mixed(name_, rows), hash) | stamp_bit) & ~many_rows_bit, 0});
  return result;
}

bool Lineage::shares_a_stamp(const Lineage& other) const {
  return std::ranges::any_of(other.shards_, [&](const Shard& shard) {
    return (shard.name & stamp_bit) != 0 && has(shard.name);
  });
}

void Lineage::take(const Samples& x, const MatrixView& y, std::span<const double> weights,
                   bool classes) {
  // A class counts by when it first came, since its number depends on the rows to come.
  const auto class_hash = [&](std::size_t row) {
    std::uint64_t label = 0;
    while (label < y.columns() && y(row, label) == 0.0) ++label;
    if (std::ranges::count(classes_, label) == 0) classes_.push_back(label);
    return static_cast<std::uint64_t>(std::ranges::find(classes_, label) - classes_.begin());
  };
  // Once, so that later rows allocate nothing.
  if (is_open()) earlier_names_.reserve(rows_in_a_name);
  for (std::size_t row = 0; row < x.rows() && is_open(); ++row) {
    const double weight = weights.empty() ? 1.0 : weights[row];
    if (weight == 0.0) continue;
    const std::uint64_t hash =
        mixed(mixed(row_hash(x, row), 0), classes ? class_hash(row) : row_hash(y, row));
    digest_ = mixed(digest_, hash + entry_hash(0, weight));
    if (name_ != 0 && static_cast<std::uint8_t>(hash) == latest_) continue;
    if (std::exchange(branches_, false) && name_ != 0) {
      add_shard({name_, 0});
    } else if (changes_ >= least_rows_in_an_earlier_name) {
      earlier_names_.insert(std::ranges::upper_bound(earlier_names_, name_), name_);
    }
    ++changes_;
    latest_ = static_cast<std::uint8_t>(hash);
    set_name();
  }
}

void Lineage::move_classes(std::span<const std::size_t> places) {
  for (std::uint64_t& label : classes_) {
    if (label < places.size()) label = places[label];
  }
}

void Lineage::name_by_weights(std::span<const double> coef, std::span<const double> intercept,
                              std::uint64_t rows, std::uint64_t label) {
  digest_ = mixed(mixed(mixed(mixed(label, 0), rows), list_hash(coef)), list_hash(intercept));
  changes_ = static_cast<std::uint8_t>(std::min<std::uint64_t>(rows, rows_in_a_name));
  set_name();
  branch();
}

void Lineage::add(const Lineage& other, std::uint64_t rows) {
  for (const Shard& shard : other.shards_) {
    add_shard(shard);
    rows -= std::min(rows, shard.rows);
  }
  if (other.name_ != 0) add_shard({other.name_, rows});
  std::vector<std::uint64_t> names(earlier_names_.size() + other.earlier_names_.size());
  std::ranges::merge(earlier_names_, other.earlier_names_, names.begin());
  earlier_names_ = std::move(names);
}

void Lineage::release(const Lineage& given, std::uint64_t rows) {
  const auto found = std::ranges::find_if(
      shards_, [&](const Shard& shard) { return shard.name == given.name_ && shard.rows == rows; });
  if (found != shards_.end()) shards_.erase(found);
}

bool Lineage::forget_few_rows() {
  earlier_names_.clear();
  const auto is_few = [](const Shard& shard) { return (shard.name & many_rows_bit) == 0; };
  const bool nameless = name_ != 0 || std::ranges::any_of(shards_, is_few);
  std::erase_if(shards_, is_few);
  if (!is_open()) return false;
  digest_ = name_ = changes_ = latest_ = 0;
  classes_.clear();
  return nameless;
}

}  // namespace fitlet
