#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fitlet/model.hpp"
#include "fitlet/rows.hpp"

namespace fitlet::pipeline {

/// What a model keeps of an input that it has learned or unlearned, in its metadata.
struct Receipt {
  /// A hash of the first rows. As in Lineage, it can only confirm a guess at all of them together.
  std::uint64_t name = 0;
  /// Those that have a target.
  std::uint64_t rows = 0;
  /// A hash of every target, and of rows from all over the input. It is 0 once any row has been
  /// unlearned, since it could confirm a guess at that row.
  std::uint64_t digest = 0;
  /// Whether the name comes from so few different rows that it must go when any is unlearned.
  bool few_rows = true;
  bool unlearned = false;
  /// A little of the digest as it was after 32 rows, 64, 128 and so on, to tell soon whether an
  /// input that begins alike goes on alike. Each is 0 while there are `few_rows`.
  std::vector<std::uint16_t> milestones{};
};

[[nodiscard]] std::vector<Receipt> receipts_of(const Model& model);
/// Keeps the latest ones.
void set_receipts(Model& model, std::span<const Receipt> receipts);
/// Adds those of a model that is merged in.
void add_receipts(Model& model, const Model& other);

/// Makes the receipt of an input as its rows come. Columns, categories and classes count by their
/// names and gaps as nothing, so later rows change no hash.
class ReceiptMaker {
 public:
  /// The row must have a target. Returns whether it has changed the name.
  bool take(const Schema& schema, const Rows& rows, std::size_t row);

  [[nodiscard]] const Receipt& receipt() const { return receipt_; }
  /// Whether there are enough different rows for a model to keep the receipt.
  [[nodiscard]] bool may_be_kept() const;

 private:
  [[nodiscard]] std::uint64_t target_hash(const Schema& schema, double target);
  [[nodiscard]] std::uint64_t row_hash(const Schema& schema, const Rows& rows, std::size_t row);
  bool take_sampled(std::uint64_t hash);

  Receipt receipt_{.digest = 1};
  /// The hashes of the different rows in the name.
  std::vector<std::uint64_t> first_rows_;
  std::uint64_t next_sampled_ = 0;
  std::vector<std::uint32_t> feature_hashes_;
  std::vector<std::uint32_t> class_hashes_;
};

}  // namespace fitlet::pipeline
