#include "pipeline/input_watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <sstream>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "fitlet/text.hpp"
#include "model/metadata_keys.hpp"
#include "platform/crc32.hpp"
#include "runtime/hash.hpp"

namespace fitlet::pipeline {
namespace {

using runtime::entry_hash;
using runtime::mixed;

/// The different rows that settle a name. With fewer, separate inputs of coarse data could start
/// alike; with more, a stream that is stopped early would more often go unrecognised.
constexpr std::size_t rows_in_a_name = 16;
/// An input of fewer different rows gets no receipt. With a lower limit its rows could be found by
/// trying values; with a higher one, more small inputs could be learned twice.
constexpr std::size_t least_rows_in_a_name = 5;
/// A name ends after this many rows even so. With fewer, a sensor that starts stuck would give its
/// input no receipt; more would slow the learning of data that has few different rows.
constexpr std::uint64_t most_rows_in_a_name = 256;
/// The digest then takes about this many rows each time that the input grows threefold. With fewer,
/// more changes to an input go unseen; more would slow the learning.
constexpr std::uint64_t rows_in_a_sample = 32;
/// A receipt takes about 50 bytes. With fewer, a daily job would forget the past year's files.
constexpr std::size_t most_receipts = 400;

std::vector<Receipt> receipts_of(const Model& model) {
  std::vector<Receipt> receipts;
  const auto found = model.metadata.find(model::inputs_key);
  if (found == model.metadata.end()) return receipts;
  std::istringstream text(found->second);
  text.imbue(std::locale::classic());
  for (Receipt next;
       text >> next.name >> next.rows >> next.digest >> next.few_rows >> next.unlearned;) {
    receipts.push_back(next);
  }
  return receipts;
}

void set_receipts(Model& model, std::span<const Receipt> receipts) {
  model.metadata.erase(model::inputs_key);
  for (const Receipt& receipt : receipts.last(std::min(receipts.size(), most_receipts))) {
    model.metadata[model::inputs_key] +=
        fmt::format("{} {} {} {:d} {:d}\n", receipt.name, receipt.rows, receipt.digest,
                    receipt.few_rows, receipt.unlearned);
  }
}

std::uint32_t text_hash(std::string_view text) { return platform::add_to_crc32(0, text); }

}  // namespace

InputWatch::InputWatch(const Model& model) : receipts_(receipts_of(model)) {}

std::uint64_t InputWatch::hash_of(const Schema& schema, const Rows& rows, std::size_t row) {
  if (!schema.columns.empty() && feature_hashes_.size() != schema.features) {
    feature_hashes_.resize(schema.features);
    std::ranges::transform(schema.feature_names(), feature_hashes_.begin(), text_hash);
  }
  const auto cell_hash = [&](std::size_t feature, double value) {
    return entry_hash(schema.columns.empty() ? feature : feature_hashes_[feature], value);
  };
  std::uint64_t hash = 0;
  if (const auto* const dense = std::get_if<Matrix>(&rows.x)) {
    const std::span<const double> x = dense->row(row);
    for (std::size_t j = 0; j < x.size(); ++j) hash += cell_hash(j, x[j]);
    for (auto gap = std::ranges::lower_bound(rows.gaps, row * x.size());
         gap != rows.gaps.end() && *gap / x.size() == row; ++gap) {
      hash -= cell_hash(*gap % x.size(), x[*gap % x.size()]);
    }
  } else {
    const auto& sparse = std::get<SparseMatrix>(rows.x);
    for (auto at = sparse.row_starts[row]; at < sparse.row_starts[row + 1]; ++at)
      hash += cell_hash(sparse.indices[at], sparse.values[at]);
  }
  for (const double target : rows.y.row(row)) {
    hash = mixed(hash, schema.task == Task::classify ? text_hash(schema.label_of(target))
                                                     : entry_hash(0, target));
  }
  if (!rows.groups.empty()) hash = mixed(hash, text_hash(GroupKey(rows.groups[row]).spelling()));
  return mixed(hash, entry_hash(0, rows.weights.empty() ? 1.0 : rows.weights[row]));
}

void InputWatch::take(const Schema& schema, const Rows& rows) {
  const std::span<const double> y = rows.y.values();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!std::isnan(y[row * rows.y.columns()])) take(schema, rows, row);
  }
}

void InputWatch::take(const Schema& schema, const Rows& rows, std::size_t row) {
  if (own_.rows++ != next_in_digest_) return;
  const bool in_name = own_.few_rows && own_.rows <= most_rows_in_a_name;
  next_in_digest_ = own_.rows + (in_name ? 0 : own_.rows / rows_in_a_sample);
  const std::uint64_t hash = hash_of(schema, rows, row);
  own_.digest = mixed(own_.digest, hash);
  if (!in_name) return;
  own_.name = mixed(own_.name, hash);
  if (std::ranges::count(first_rows_, hash) == 0) first_rows_.push_back(hash);
  own_.few_rows = first_rows_.size() < rows_in_a_name;
  for (const Receipt& receipt : receipts_) {
    if (receipt.name != own_.name) continue;
    if (receipt.unlearned) {
      unlearned_before_ = true;
    } else {
      known_ = receipt;
    }
  }
}

bool InputWatch::is_open() const {
  return !receipts_.empty() && own_.few_rows && own_.rows < most_rows_in_a_name;
}

bool InputWatch::is_named() const { return first_rows_.size() >= least_rows_in_a_name; }

bool InputWatch::repeats_it() const {
  return known_ && known_->rows == own_.rows &&
         (known_->digest == 0 || known_->digest == own_.digest);
}

bool InputWatch::cancels(const Receipt& receipt, bool unlearned) const {
  return receipt.unlearned != unlearned && receipt.name == own_.name && receipt.rows == own_.rows;
}

void InputWatch::refuse(const std::string& input) const {
  throw InvalidInput(
      fmt::format("{}: the model has already learned {} that began like these\n"
                  "  hint: give only the new rows; to learn all of these even so, use {}",
                  input, data::counted(known_rows(), "row"), spelled("allow_repeats", "true")));
}

void InputWatch::require_new(const std::string& input) const {
  const auto comes_back = [&](const Receipt& receipt) { return cancels(receipt, false); };
  if (known_ && std::ranges::none_of(receipts_, comes_back)) refuse(input);
}

void InputWatch::require_not_unlearned(const std::string& input) const {
  if (!unlearned_before_) return;
  throw InvalidInput(
      fmt::format("{}: the model has already unlearned rows that began like these\n"
                  "  hint: give only the new rows; if it had learned these twice, use {}",
                  input, spelled("allow_repeats", "true")));
}

void InputWatch::enter_learned(Model& model) const {
  // Unless a longer input began alike, this one takes the earlier one's place.
  const bool stands = is_named() && own_.rows >= known_rows();
  std::vector<Receipt> receipts = receipts_;
  std::erase_if(receipts, [&](const Receipt& receipt) {
    return cancels(receipt, false) ||
           (stands && known_ && !receipt.unlearned && receipt.name == known_->name);
  });
  if (stands) receipts.push_back(own_);
  set_receipts(model, receipts);
}

void InputWatch::enter_unlearned(Model& model) const {
  std::vector<Receipt> receipts = receipts_;
  receipts.emplace_back(own_).unlearned = true;
  std::erase_if(receipts,
                [&](const Receipt& receipt) { return receipt.few_rows || cancels(receipt, true); });
  for (Receipt& receipt : receipts) receipt.digest = 0;
  set_receipts(model, receipts);
}

void add_receipts(Model& model, const Model& other) {
  std::vector<Receipt> receipts = receipts_of(model);
  std::ranges::copy(receipts_of(other), std::back_inserter(receipts));
  set_receipts(model, receipts);
}

}  // namespace fitlet::pipeline
