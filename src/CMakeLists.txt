# Everything but src/hardware.
fitlet_library(fitlet)
set_target_properties(fitlet PROPERTIES EXPORT_NAME core)
fitlet_use(fitlet fast_float highway isal nlohmann_json utf8proc)
target_link_libraries(fitlet PRIVATE OpenMP::OpenMP_CXX)

foreach(folder platform runtime linalg kernel data data/frames data/readers transform
               learners/common learners/ridge learners/paths learners/svm learners/linear
               learners/fixed learners/compact learners/quantized learners/grouped
               model pipeline export/c)
  add_subdirectory(${folder})
endforeach()

fitlet_precompile(fitlet)
fitlet_group_sources(fitlet)
