#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fitlet/data.hpp"
#include "fitlet/model.hpp"

namespace fitlet::pipeline {

/// What a model keeps of an input that it has learned or unlearned, in its metadata.
struct Receipt {
  /// A hash of the first rows. As in Lineage, it can only confirm a guess at all of them together.
  std::uint64_t name = 0;
  /// Those that have a target.
  std::uint64_t rows = 0;
  /// A hash of rows from all over the input, or 0 once any row has been unlearned.
  std::uint64_t digest = 0;
  /// Whether the name comes from so few different rows that it must go when any is unlearned.
  bool few_rows = true;
  bool unlearned = false;
};

/// Follows the rows of one input, to tell whether a model has had them before. Columns, categories
/// and classes count by their names and gaps as nothing, so later rows change no hash.
class InputWatch {
 public:
  explicit InputWatch(const Model& model);

  /// Passes over the rows without a target.
  void take(const Schema& schema, const Rows& rows);
  /// The row must have one.
  void take(const Schema& schema, const Rows& rows, std::size_t row);

  /// Whether the next row may still show that the model has learned this input.
  [[nodiscard]] bool is_open() const;
  /// The rows of the input that the model has learned and that began like this one, or else 0.
  [[nodiscard]] std::uint64_t known_rows() const { return known_ ? known_->rows : 0; }
  [[nodiscard]] std::uint64_t rows() const { return own_.rows; }
  /// Whether the rows so far are just those of that input.
  [[nodiscard]] bool repeats_it() const;
  /// Throws InvalidInput, which says that `input` begins with rows that were learned.
  [[noreturn]] void refuse(const std::string& input) const;

  /// These throw InvalidInput if the model has learned, or unlearned, the input. The first needs
  /// all its rows, since those that were unlearned may come back.
  void require_new(const std::string& input) const;
  void require_not_unlearned(const std::string& input) const;

  /// These give the model its receipts, with one for the rows so far.
  void enter_learned(Model& model) const;
  void enter_unlearned(Model& model) const;

 private:
  [[nodiscard]] std::uint64_t hash_of(const Schema& schema, const Rows& rows, std::size_t row);
  [[nodiscard]] bool is_named() const;
  [[nodiscard]] bool cancels(const Receipt& receipt, bool unlearned) const;

  std::vector<Receipt> receipts_;
  Receipt own_{.digest = 1};
  std::optional<Receipt> known_;
  bool unlearned_before_ = false;
  /// The hashes of the different rows in the name.
  std::vector<std::uint64_t> first_rows_;
  std::uint64_t next_in_digest_ = 0;
  std::vector<std::uint32_t> feature_hashes_;
};

/// Whether a model must not take the rows of this input twice. A program may well pass over a table
/// in its memory several times.
[[nodiscard]] inline bool refuses_repeats(const DataInput& input, const DataOptions& options) {
  return input.table() == nullptr && !options.allow_repeats;
}

/// Adds the receipts of a model that is merged in.
void add_receipts(Model& model, const Model& other);

}  // namespace fitlet::pipeline
