# Everything but src/hardware.
fitlet_library(fitlet)
set_target_properties(fitlet PROPERTIES EXPORT_NAME core)
fitlet_use(fitlet fast_float highway isal nlohmann_json utf8proc)
target_link_libraries(fitlet PRIVATE OpenMP::OpenMP_CXX)

foreach(folder platform runtime linalg kernel data data/frames data/readers transform
               learners/common learners/ridge learners/svm learners/linear learners/fixed
               model pipeline export/c)
  add_subdirectory(${folder})
endforeach()

# With a precompiled header, g++ -O0 picks the optimiser's intrinsics, which then do not compile.
get_target_property(sources fitlet SOURCES)
foreach(source IN LISTS sources)
  file(STRINGS ${source} is_simd REGEX "hwy/foreach_target.h")
  if(is_simd)
    set_source_files_properties(${source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  endif()
endforeach()
