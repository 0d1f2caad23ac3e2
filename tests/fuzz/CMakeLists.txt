# Other builds have the target only so that clang-tidy knows how to compile it.
if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_BUILD_TYPE STREQUAL Sanitize))
  add_library(fitlet_fuzz OBJECT EXCLUDE_FROM_ALL fuzz.cpp)
else()
  add_executable(fitlet_fuzz fuzz.cpp)
  target_link_options(fitlet_fuzz PRIVATE -fsanitize=fuzzer)
  target_compile_options(fitlet PRIVATE -fsanitize=fuzzer-no-link
                         -fsanitize-coverage-allowlist=${CMAKE_CURRENT_SOURCE_DIR}/traced.txt)
endif()
fitlet_configure(fitlet_fuzz INTERNAL)
target_link_libraries(fitlet_fuzz PRIVATE fitlet ZLIB::ZLIB)
target_include_directories(fitlet_fuzz PRIVATE ..)
