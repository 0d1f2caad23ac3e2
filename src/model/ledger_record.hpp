#pragma once

#include <optional>

#include "fitlet/ledger.hpp"
#include "fitlet/schema.hpp"
#include "model/archive.hpp"

namespace fitlet::model {

void write_ledger(const std::optional<Ledger>& ledger, Archive& archive);
[[nodiscard]] std::optional<Ledger> read_ledger(const Archive& archive);

/// Whether the ledger's sums have the sizes that the schema gives them, and are finite.
[[nodiscard]] bool suits(const Ledger& ledger, const Schema& schema);

}  // namespace fitlet::model
