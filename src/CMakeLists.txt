add_library(fitlet STATIC)
add_library(fitlet::fitlet ALIAS fitlet)
fitlet_configure(fitlet)
fitlet_precompile(fitlet)
target_compile_features(fitlet PUBLIC cxx_std_20)
target_compile_options(fitlet PRIVATE -fno-math-errno -fno-semantic-interposition)
# A parent project that names no build type would get the kernels unoptimised.
target_compile_options(fitlet PRIVATE "$<$<CONFIG:>:-O3;-DNDEBUG>")
target_include_directories(fitlet PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(fitlet PRIVATE
  fmt::fmt OpenMP::OpenMP_CXX ZLIB::ZLIB $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Only Highway's headers are used; see FITLET_DISPATCH.
target_include_directories(fitlet SYSTEM PRIVATE
  $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)

foreach(folder platform runtime linalg kernel data data/readers transform
               learners/common learners/ridge learners/svm learners/fixed
               model pipeline export/c hardware/fpga hardware/noc)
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
