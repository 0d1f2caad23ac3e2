#include "pipeline/input_watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "fitlet/text.hpp"

namespace fitlet::pipeline {

InputWatch::InputWatch(const Model& model) : receipts_(receipts_of(model)) {
  for (const Receipt& receipt : receipts_) longest_ = std::max(longest_, receipt.rows);
}

void InputWatch::take(const Schema& schema, const Rows& rows) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!std::isnan(rows.y(row, 0))) take(schema, rows, row);
  }
}

void InputWatch::take(const Schema& schema, const Rows& rows, std::size_t row) {
  bool renamed = whole_.take(schema, rows, row);
  if (rest_) renamed = is_open() && rest_->take(schema, rows, row);
  for (std::size_t k = 0; renamed && k < receipts_.size(); ++k) {
    if (receipts_[k].name != rest().name) continue;
    unlearned_before_ = unlearned_before_ || receipts_[k].unlearned;
    if (!receipts_[k].unlearned) suspects_.push_back(receipts_[k]);
  }
  if (suspects()) judge_suspects();
}

void InputWatch::judge_suspects() {
  const Receipt& ours = rest();
  const auto is_ours = [&](const Receipt& theirs) {
    return theirs.rows == ours.rows && theirs.digest == ours.digest;
  };
  if (std::ranges::any_of(suspects_, is_ours)) {
    repeated_rows_ = own().rows;
    continued_ = continued_.value_or(ours.digest);
    suspects_.clear();
    rest_.emplace();
    return;
  }
  const std::size_t passed = ours.milestones.size();
  std::erase_if(suspects_, [&](const Receipt& theirs) {
    if (theirs.digest == 0) return false;
    return theirs.rows <= ours.rows || (passed > 0 && passed <= theirs.milestones.size() &&
                                        theirs.milestones[passed - 1] != ours.milestones.back());
  });
}

bool InputWatch::is_open() const {
  return suspects() || (rest().few_rows && rest().rows < longest_);
}

bool InputWatch::cannot_tell() const {
  return std::ranges::count(suspects_, std::uint64_t{0}, &Receipt::digest) > 0;
}

bool InputWatch::cancels(const Receipt& receipt, bool unlearned) const {
  return receipt.unlearned != unlearned && receipt.name == own().name && receipt.rows == own().rows;
}

void InputWatch::refuse(const std::string& input) const {
  const std::uint64_t rows = repeated_rows_ + (suspects() ? suspects_.front().rows : 0);
  throw InvalidInput(
      fmt::format("{}: the model has already learned {} that began like these\n"
                  "  hint: give only the new rows; to learn all of these even so, use {}",
                  input, data::counted(rows, "row"), spelled("allow_repeats", "true")));
}

void InputWatch::require_new(const std::string& input) const {
  const auto comes_back = [&](const Receipt& receipt) { return cancels(receipt, false); };
  if ((repeated_rows_ > 0 || suspects()) && std::ranges::none_of(receipts_, comes_back))
    refuse(input);
}

void InputWatch::require_not_unlearned(const std::string& input) const {
  if (!unlearned_before_) return;
  throw InvalidInput(
      fmt::format("{}: the model has already unlearned rows that began like these\n"
                  "  hint: give only the new rows; if it had learned these twice, use {}",
                  input, spelled("allow_repeats", "true")));
}

void InputWatch::enter_learned(Model& model) const {
  // The receipt of a longer input that begins with these rows serves for them too.
  const bool is_part = repeated_rows_ == 0 && suspects() && suspects_.front().rows > own().rows;
  const bool stands = whole_.may_be_kept() && !is_part;
  std::vector<Receipt> receipts = receipts_;
  std::erase_if(receipts, [&](const Receipt& receipt) {
    // One that was unlearned has no digest either.
    const bool is_outdated = receipt.name == own().name && receipt.digest == 0;
    return cancels(receipt, false) || (stands && (is_outdated || receipt.digest == continued_));
  });
  if (stands) receipts.push_back(own());
  set_receipts(model, receipts);
}

void InputWatch::enter_unlearned(Model& model) const {
  std::vector<Receipt> receipts = receipts_;
  receipts.emplace_back(own()).unlearned = true;
  std::erase_if(receipts,
                [&](const Receipt& receipt) { return receipt.few_rows || cancels(receipt, true); });
  for (Receipt& receipt : receipts) {
    receipt.digest = 0;
    receipt.milestones.clear();
  }
  set_receipts(model, receipts);
}

}  // namespace fitlet::pipeline
