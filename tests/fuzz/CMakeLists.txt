# Other builds have the target only so that clang-tidy knows how to compile it.
if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_BUILD_TYPE STREQUAL Sanitize))
  add_library(fitlet_fuzz OBJECT EXCLUDE_FROM_ALL fuzz.cpp)
else()
  add_executable(fitlet_fuzz fuzz.cpp)
  target_link_options(fitlet_fuzz PRIVATE -fsanitize=fuzzer)
  # Tracing the learners' loops too would slow their tests several times over.
  get_target_property(parsers fitlet SOURCES)
  list(FILTER parsers INCLUDE REGEX "/src/(data|model)/")
  set_property(SOURCE ${parsers} TARGET_DIRECTORY fitlet
               APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
  set_property(SOURCE ${parsers} TARGET_DIRECTORY fitlet PROPERTY SKIP_PRECOMPILE_HEADERS ON)
endif()
fitlet_configure(fitlet_fuzz INTERNAL)
target_link_libraries(fitlet_fuzz PRIVATE fitlet ZLIB::ZLIB)
target_include_directories(fitlet_fuzz PRIVATE ..)
