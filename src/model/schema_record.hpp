#pragma once

#include <map>
#include <string>

#include "fitlet/scaler.hpp"
#include "fitlet/schema.hpp"
#include "model/archive.hpp"

// The parts of a model file beside the learner. Reading does not validate them.
namespace fitlet::model {

void write_schema(const Schema& schema, Archive& archive);
[[nodiscard]] Schema read_schema(const Archive& archive);

void write_scaler(const Scaler& scaler, Archive& archive);
[[nodiscard]] Scaler read_scaler(const Archive& archive);

using Metadata = std::map<std::string, std::string>;
void write_metadata(const Metadata& metadata, Archive& archive);
[[nodiscard]] Metadata read_metadata(const Archive& archive);

}  // namespace fitlet::model
