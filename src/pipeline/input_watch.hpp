#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fitlet/data.hpp"
#include "pipeline/receipt.hpp"

namespace fitlet::pipeline {

/// Follows the rows of one input, to tell from a model's receipts whether it has had them before.
/// An input that begins like a known one is only suspected: separate days may well start alike.
class InputWatch {
 public:
  explicit InputWatch(const Model& model);

  /// Passes over the rows without a target.
  void take(const Schema& schema, const Rows& rows);
  /// The row must have one.
  void take(const Schema& schema, const Rows& rows, std::size_t row);

  /// How many first rows have proved to be those of inputs that the model has learned, in turn.
  [[nodiscard]] std::uint64_t repeated_rows() const { return repeated_rows_; }
  /// Whether that number may still grow.
  [[nodiscard]] bool is_open() const;
  /// Whether the rows after those are, so far, the start of an input that the model has learned.
  [[nodiscard]] bool suspects() const { return !suspects_.empty(); }
  /// Whether no rows to come can settle that, since the input's digest is gone.
  [[nodiscard]] bool cannot_tell() const;
  /// Throws InvalidInput, which says that `input` begins like rows that were learned.
  [[noreturn]] void refuse(const std::string& input) const;

  /// These throw InvalidInput if the model may have learned, or unlearned, the input. The first
  /// needs all its rows.
  void require_new(const std::string& input) const;
  void require_not_unlearned(const std::string& input) const;

  /// These give the model its receipts, with one for the rows so far.
  void enter_learned(Model& model) const;
  void enter_unlearned(Model& model) const;

 private:
  [[nodiscard]] const Receipt& own() const { return whole_.receipt(); }
  /// That of the rows after the repeated ones.
  [[nodiscard]] const Receipt& rest() const { return rest_ ? rest_->receipt() : own(); }
  [[nodiscard]] bool cancels(const Receipt& receipt, bool unlearned) const;
  void judge_suspects();

  std::vector<Receipt> receipts_;
  std::uint64_t longest_ = 0;
  ReceiptMaker whole_;
  std::optional<ReceiptMaker> rest_;
  std::vector<Receipt> suspects_;
  std::uint64_t repeated_rows_ = 0;
  /// The digest of the first input that was repeated.
  std::optional<std::uint64_t> continued_;
  bool unlearned_before_ = false;
};

/// Whether a model must not take the rows of this input twice. A program may well pass over a table
/// in its memory several times.
[[nodiscard]] inline bool refuses_repeats(const DataInput& input, const DataOptions& options) {
  return input.table() == nullptr && !options.allow_repeats;
}

}  // namespace fitlet::pipeline
