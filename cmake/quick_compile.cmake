# Most of a small source file's time goes into parsing and instantiating the same library headers
# as its neighbours'. So those headers are precompiled, and a folder's files are compiled together.
# Both would defeat ccache, so naming a compiler launcher turns them off.
include(CMakeDependentOption)
cmake_dependent_option(FITLET_PRECOMPILE "Precompile the common headers" ON
                       "NOT CMAKE_CXX_COMPILER_LAUNCHER" OFF)
cmake_dependent_option(FITLET_UNITY "Compile the files of a folder together" ON
                       "NOT CMAKE_CXX_COMPILER_LAUNCHER" OFF)

function(fitlet_precompile target)
  if(FITLET_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <cmath> <filesystem> <functional> <map> <memory> <numeric> <optional> <random>
      <span> <string> <variant> <vector> <fmt/format.h> ${ARGN})
  endif()
endfunction()

# Call it once the target has all its sources. A private name must be unique within its folder.
function(fitlet_group_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FITLET_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "^${PROJECT_BINARY_DIR}/")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    file(STRINGS ${source} is_simd REGEX "hwy/foreach_target.h")
    if(is_simd)
      # Such a file includes itself for each instruction set. With a precompiled header, g++ -O0
      # picks the optimiser's intrinsics, which then do not compile.
      set_source_files_properties(${source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    else()
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  if(FITLET_UNITY)
    # g++ takes an included source file for a header, where private types would be a mistake.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
endfunction()
