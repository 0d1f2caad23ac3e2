#pragma once

#include <span>

#include "data/cells.hpp"
#include "data/findings.hpp"

namespace fitlet::data {

/// Hides from a Survey the few bad rows at the top of a stream, which a live reading will report.
/// Many of a kind are no slips, and are left for the survey to refuse. `asked` is its findings
/// before any row.
void hide_slips(std::span<Cells> top, const Findings& asked);

}  // namespace fitlet::data
