#pragma once

#include "language.hpp"

namespace fitlet {
namespace embedded {

/// How a call ended. After a refusal nothing has been learned.
enum class FITLET_NODISCARD Status : uint8_t {
  ok,               ///< Done; for a trainer, converged.
  running,          ///< The call's iterations are used up. Call again.
  iteration_limit,  ///< The model is usable, but has not converged.
  stalled,          ///< Rounding keeps the gap above the tolerance. Use more fraction bits.
  bad_format,       ///< See FixedFormat::valid().
  bad_option,       ///< An option is out of its range.
  bad_c,            ///< C is 0 or beyond the format; see FixedFormat::int_bits_for().
  bad_input,        ///< A value is outside the range of the inputs, or is not finite.
  bad_labels,       ///< A label is no class, or a class has no row.
  bad_size,         ///< The memory is too small, or the sizes do not agree.
  bad_state,        ///< The state is damaged: torn, erased, or never saved.
  bad_version,      ///< The state was saved by a later fitlet.
};

}  // namespace embedded
}  // namespace fitlet
