#pragma once

#include <optional>

#include "fitlet/model.hpp"
#include "model/archive.hpp"

namespace fitlet::model {

/// Writes only sums that tell of no single row. `all` are those of all the rows.
void write_ledger(Ledger ledger, const RowSums& all, const Schema& schema, Archive& archive);
/// The same for a model's ledger, if it has one.
void write_ledger(const Model& model, Archive& archive);
[[nodiscard]] std::optional<Ledger> read_ledger(const Archive& archive);

/// Whether the ledger's sums have the sizes that the schema gives them, and are finite.
[[nodiscard]] bool suits(const Ledger& ledger, const Schema& schema);

}  // namespace fitlet::model
