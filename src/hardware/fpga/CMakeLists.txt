target_sources(fitlet PRIVATE
  core.cpp
  design.cpp
  folder.cpp
  images.cpp
  plan.cpp
  simulate.cpp
  synthesise.cpp
  tools.cpp
)
file(GLOB_RECURSE rtl_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/*)
fitlet_embed_text(rtl_files ${rtl_files})
