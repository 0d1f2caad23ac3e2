#pragma once

#include "fitlet/scaler.hpp"
#include "fitlet/schema.hpp"
#include "io/archive.hpp"

// The parts of a model file that come before the learner. Reading does not validate them.
namespace fitlet::io {

void write_schema(const Schema& schema, Archive& archive);
[[nodiscard]] Schema read_schema(const Archive& archive);

void write_scaler(const Scaler& scaler, Archive& archive);
[[nodiscard]] Scaler read_scaler(const Archive& archive);

}  // namespace fitlet::io
