#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitlet/model.hpp"

namespace fitlet {

/// All of a Model but its learner, for a front that keeps the learner apart, as Python's estimators
/// do. Model describes the fields.
struct Preparation {
  Schema schema;
  Scaler scaler{};
  std::map<std::string, std::string> metadata{};
  std::optional<Ledger> ledger{};

  [[nodiscard]] static Preparation of(const Model& model);
  /// Leaves `model` with only its learner.
  [[nodiscard]] static Preparation taken_from(Model& model);

  /// Replaces all of `model` but its learner. A ridge classifier may have been renumbered while it
  /// was apart: `classes` then spells its classes, which get the schema's numbers back.
  void give_to(Model& model, std::span<const std::string> classes = {}) &&;

  /// Where a table with these column names, which may all be empty, has each of the columns that
  /// give features. Throws InvalidInput if it lacks one.
  [[nodiscard]] std::vector<std::size_t> feature_columns(std::vector<std::string> names) const;

  [[nodiscard]] std::string to_bytes() const;
  /// Throws InvalidInput for damaged bytes.
  [[nodiscard]] static Preparation from_bytes(std::string_view bytes);
};

}  // namespace fitlet
