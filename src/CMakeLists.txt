# Everything but src/hardware.
fitlet_library(fitlet)
set_target_properties(fitlet PROPERTIES EXPORT_NAME core)
fitlet_use(fitlet fast_float highway isal nlohmann_json protozero utf8proc)
target_link_libraries(fitlet PRIVATE OpenMP::OpenMP_CXX)

foreach(folder platform runtime linalg kernel data data/frames data/readers transform
               learners/common learners/ridge learners/paths learners/svm learners/linear
               learners/fixed learners/compact learners/quantized learners/grouped
               model pipeline export/common export/c export/onnx)
  add_subdirectory(${folder})
endforeach()

# Fewer units would take less work in all, but more memory each, and would leave cores idle.
fitlet_compile_together(fitlet models model pipeline export/common)
fitlet_compile_together(fitlet tables data platform)
fitlet_compile_together(fitlet ridge linalg learners/ridge learners/paths learners/grouped)
fitlet_compile_together(fitlet svm kernel learners runtime transform)
fitlet_compile_together(fitlet exports)
# The writers of C and ONNX spend their time in fmt and in copying, whatever their own level.
set_property(SOURCE ${PROJECT_BINARY_DIR}/units/exports.cxx APPEND PROPERTY COMPILE_OPTIONS
             $<$<CONFIG:Release>:-O1>)
