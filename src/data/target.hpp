#pragma once

#include "data/findings.hpp"
#include "fitlet/rows.hpp"
#include "fitlet/schema.hpp"

namespace fitlet::data {

/// Gives a schema that has its columns its task, labels and outputs. Throws InvalidInput, which
/// names the options, if the target or the task is in doubt.
void infer_target(const Findings& found, Schema& schema, DataSummary& summary);

}  // namespace fitlet::data
