add_library(fitlet STATIC)
add_library(fitlet::fitlet ALIAS fitlet)
fitlet_configure(fitlet)
fitlet_precompile(fitlet)
target_compile_features(fitlet PUBLIC cxx_std_20)
target_compile_options(fitlet PRIVATE -fno-math-errno -fno-semantic-interposition)
target_include_directories(fitlet PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(fitlet PRIVATE
  fmt::fmt OpenMP::OpenMP_CXX ZLIB::ZLIB $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Only Highway's headers are used; see FITLET_DISPATCH.
target_include_directories(fitlet SYSTEM PRIVATE
  $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)

foreach(folder compute features ridge svm fixed io export fpga noc)
  add_subdirectory(${folder})
endforeach()
