cmake_minimum_required(VERSION 3.22)
project(fitlet VERSION 0.1.0 DESCRIPTION "Exact online ridge regression and kernel SVMs" LANGUAGES CXX)

option(FITLET_BUILD_CLI "Build the fitlet command" ${PROJECT_IS_TOP_LEVEL})
option(FITLET_BUILD_HARDWARE "Build the FPGA flow and the simulator of many-core chips" ON)
option(FITLET_BUILD_PYTHON "Build the Python module" OFF)
option(FITLET_BUILD_TESTS "Build the C++ tests and examples" OFF)
option(FITLET_BUILD_BENCH "Build the C++ benchmarks" OFF)
option(FITLET_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(FITLET_BUNDLE_LIBRARIES "In a wheel, include the command's shared libraries" OFF)
option(FITLET_WERROR "Treat warnings as errors" OFF)
# ccache does not cache what is compiled with a precompiled header.
include(CMakeDependentOption)
cmake_dependent_option(FITLET_PRECOMPILE "Precompile the common headers" ON
                       "NOT CMAKE_CXX_COMPILER_LAUNCHER" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(cmake/dependencies.cmake)
include(cmake/embed_text.cmake)
include(cmake/embedded.cmake)

# Gives a target of this project its warnings. Only an INTERNAL one sees the headers in src/, so a
# front that includes one does not compile.
function(fitlet_configure target)
  if(INTERNAL IN_LIST ARGN)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  endif()
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${FITLET_WERROR}>:-Werror>)
  target_compile_definitions(${target} PRIVATE FITLET_VERSION="${PROJECT_VERSION}")
endfunction()

# Parsing these is most of the time that a small source file takes. clang-tidy reads the sources
# without them, and so finds a missing include.
function(fitlet_precompile target)
  if(FITLET_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <cmath> <filesystem> <functional> <map> <memory> <numeric> <optional> <random>
      <span> <string> <variant> <vector> <fmt/format.h> ${ARGN})
  endif()
endfunction()

# Makes one of the static libraries that fitlet::fitlet consists of.
function(fitlet_library target)
  add_library(${target} STATIC ${ARGN})
  fitlet_configure(${target} INTERNAL)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -fno-math-errno -fno-semantic-interposition)
  # A parent project that names no build type would get the kernels unoptimised.
  target_compile_options(${target} PRIVATE "$<$<CONFIG:>:-O3;-DNDEBUG>")
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  fitlet_use(${target} fmt)
  fitlet_precompile(${target})
  target_link_libraries(fitlet_all INTERFACE ${target})
  set_property(GLOBAL APPEND PROPERTY FITLET_LIBRARIES ${target})
endfunction()

add_library(fitlet_all INTERFACE)
add_library(fitlet::fitlet ALIAS fitlet_all)
set_target_properties(fitlet_all PROPERTIES EXPORT_NAME fitlet)

add_subdirectory(src)
if(FITLET_BUILD_HARDWARE)
  add_subdirectory(src/hardware/fpga)
  add_subdirectory(src/hardware/noc)
endif()
if(FITLET_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(FITLET_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(FITLET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FITLET_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  include(cmake/wheel.cmake)
elseif(FITLET_INSTALL)
  include(cmake/install.cmake)
endif()
