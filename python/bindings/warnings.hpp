#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <string_view>

namespace fitlet::python {

/// A UserWarning at the line that called into fitlet. It needs the GIL.
inline void warn(std::string_view message) {
  const nanobind::bytes text(message.data(), message.size());
  nanobind::module_::import_("fitlet._reading")
      .attr("warn")(text.attr("decode")("utf-8", "replace"));
}

/// Without a count in it, Python shows the message once for a line, and not for each call.
inline constexpr std::string_view clamping_warning =
    "some values of X are beyond the range of the model's integer inputs, and are clamped to it";

inline void warn_if_clamped(std::uint64_t clamped) {
  if (clamped > 0) warn(clamping_warning);
}

}  // namespace fitlet::python
