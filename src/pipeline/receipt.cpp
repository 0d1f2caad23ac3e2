#include "pipeline/receipt.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <sstream>

#include "fitlet/lineage.hpp"
#include "model/metadata_keys.hpp"
#include "platform/crc32.hpp"
#include "runtime/hash.hpp"

namespace fitlet::pipeline {
namespace {

using runtime::entry_hash;
using runtime::mixed;

/// Until the name is settled, each of this many rows is hashed. With fewer, a short input that
/// starts idle could get no receipt; more would slow the learning of few different rows.
constexpr std::uint64_t most_rows_all_hashed = 256;
/// After that, about this many are each time that the input grows threefold. With fewer, more
/// changes to its features go unseen; more would slow the learning.
constexpr std::uint64_t rows_in_a_sample = 32;
/// Before this, the name tells inputs apart.
constexpr std::uint64_t first_milestone = std::uint64_t{2} * Lineage::rows_in_a_name;
/// A receipt takes up to 150 bytes. With fewer, a daily job would forget the past year's files.
constexpr std::size_t most_receipts = 400;

std::uint32_t text_hash(std::string_view text) { return platform::add_to_crc32(0, text); }

}  // namespace

std::vector<Receipt> receipts_of(const Model& model) {
  std::vector<Receipt> receipts;
  const auto found = model.metadata.find(model::inputs_key);
  if (found == model.metadata.end()) return receipts;
  std::istringstream text(found->second);
  for (std::string line; std::getline(text, line);) {
    std::istringstream words(line);
    words.imbue(std::locale::classic());
    Receipt next;
    if (!(words >> next.name >> next.rows >> next.digest >> next.few_rows >> next.unlearned)) break;
    for (std::uint16_t milestone = 0; words >> milestone;) next.milestones.push_back(milestone);
    receipts.push_back(std::move(next));
  }
  return receipts;
}

void set_receipts(Model& model, std::span<const Receipt> receipts) {
  model.metadata.erase(model::inputs_key);
  for (const Receipt& receipt : receipts.last(std::min(receipts.size(), most_receipts))) {
    std::string& text = model.metadata[model::inputs_key];
    text += fmt::format("{} {} {} {:d} {:d}", receipt.name, receipt.rows, receipt.digest,
                        receipt.few_rows, receipt.unlearned);
    for (const std::uint16_t milestone : receipt.milestones) text += fmt::format(" {}", milestone);
    text += '\n';
  }
}

void add_receipts(Model& model, const Model& other) {
  std::vector<Receipt> receipts = receipts_of(model);
  std::ranges::copy(receipts_of(other), std::back_inserter(receipts));
  set_receipts(model, receipts);
}

std::uint64_t ReceiptMaker::target_hash(const Schema& schema, double target) {
  // Adding 0 makes one number of -0 and 0.
  if (schema.task != Task::classify || schema.labels.empty())
    return std::bit_cast<std::uint64_t>(target + 0.0);
  const auto place = static_cast<std::size_t>(target);
  while (class_hashes_.size() <= place)
    class_hashes_.push_back(text_hash(schema.label_of(static_cast<double>(class_hashes_.size()))));
  return class_hashes_[place];
}

std::uint64_t ReceiptMaker::row_hash(const Schema& schema, const Rows& rows, std::size_t row) {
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
  for (const double target : rows.y.row(row)) hash = mixed(hash, target_hash(schema, target));
  if (!rows.groups.empty()) hash = mixed(hash, text_hash(GroupKey(rows.groups[row]).spelling()));
  return mixed(hash, entry_hash(0, rows.weights.empty() ? 1.0 : rows.weights[row]));
}

bool ReceiptMaker::take(const Schema& schema, const Rows& rows, std::size_t row) {
  // Every row comes this way, so its target gets only the cheapest of mixing.
  constexpr int turn = 7;
  receipt_.digest = std::rotl(receipt_.digest, turn) + target_hash(schema, rows.y(row, 0));
  const bool renamed =
      receipt_.rows++ == next_sampled_ && take_sampled(row_hash(schema, rows, row));
  if (receipt_.rows == first_milestone << receipt_.milestones.size()) {
    const auto bits = static_cast<std::uint16_t>(mixed(receipt_.digest, 0));
    receipt_.milestones.push_back(receipt_.few_rows ? 0 : bits);
  }
  return renamed;
}

bool ReceiptMaker::take_sampled(std::uint64_t hash) {
  const bool in_name = receipt_.few_rows;
  const bool takes_all = in_name && receipt_.rows < most_rows_all_hashed;
  next_sampled_ = receipt_.rows + (takes_all ? 0 : receipt_.rows / rows_in_a_sample);
  receipt_.digest = mixed(receipt_.digest, hash);
  if (!in_name) return false;
  receipt_.name = mixed(receipt_.name, hash);
  if (std::ranges::count(first_rows_, hash) == 0) first_rows_.push_back(hash);
  receipt_.few_rows = first_rows_.size() < Lineage::rows_in_a_name;
  return true;
}

bool ReceiptMaker::may_be_kept() const {
  return first_rows_.size() >= Lineage::least_rows_in_a_name;
}

}  // namespace fitlet::pipeline
