target_sources(fitlet PRIVATE
  c_writer.cpp
  columns.cpp
  export.cpp
  fixed_model.cpp
  probes.cpp
  real_model.cpp
  ridge_state.cpp
  target_arithmetic.cpp
)
fitlet_embed_text(fitlet export_templates
  templates/columns.in
  templates/fixed.in
  templates/real.in
  ${PROJECT_SOURCE_DIR}/include/fitlet/embedded/fixed_kernel.h
)
