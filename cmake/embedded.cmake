# The target fitlet::embedded: the headers in include/fitlet/embedded, which depend on nothing.
# A firmware project can include() this file by itself.
if(NOT TARGET fitlet_embedded)
  get_filename_component(fitlet_include_dir ${CMAKE_CURRENT_LIST_DIR}/../include ABSOLUTE)
  add_library(fitlet_embedded INTERFACE)
  add_library(fitlet::embedded ALIAS fitlet_embedded)
  set_target_properties(fitlet_embedded PROPERTIES EXPORT_NAME embedded)
  target_compile_features(fitlet_embedded INTERFACE cxx_std_11)
  target_include_directories(fitlet_embedded INTERFACE $<BUILD_INTERFACE:${fitlet_include_dir}>)
endif()
