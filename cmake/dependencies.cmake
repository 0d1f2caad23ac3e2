include(FetchContent)

# Uses the system's package if there is one, and otherwise downloads a pinned release.
# SET lists NAME=VALUE options for the downloaded project.
macro(fitlet_dependency name)
  cmake_parse_arguments(dependency "" "VERSION;DEBIAN;GITHUB;TAG" "SET" ${ARGN})
  find_package(${name} ${dependency_VERSION} QUIET)
  if(NOT ${name}_FOUND)
    message(NOTICE "fitlet: ${name} is not installed (Debian and Ubuntu: ${dependency_DEBIAN}); "
                   "downloading ${dependency_GITHUB} ${dependency_TAG}")
    set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
    foreach(setting IN LISTS dependency_SET)
      string(REGEX MATCH "^([^=]+)=(.*)$" setting "${setting}")
      set(${CMAKE_MATCH_1} ${CMAKE_MATCH_2} CACHE INTERNAL "")
    endforeach()
    FetchContent_Declare(${name} URL
      https://github.com/${dependency_GITHUB}/archive/refs/tags/${dependency_TAG}.tar.gz)
    FetchContent_MakeAvailable(${name})
  endif()
endmacro()

find_package(OpenMP QUIET COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  message(FATAL_ERROR "fitlet needs OpenMP. It comes with g++; for clang, install libomp-dev.")
endif()
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  message(FATAL_ERROR "fitlet needs zlib (Debian and Ubuntu: zlib1g-dev).")
endif()

fitlet_dependency(hwy DEBIAN libhwy-dev GITHUB google/highway TAG 1.2.0
  SET HWY_ENABLE_TESTS=OFF HWY_ENABLE_EXAMPLES=OFF HWY_ENABLE_CONTRIB=OFF HWY_FORCE_STATIC_LIBS=ON)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()
fitlet_dependency(fmt VERSION 9 DEBIAN libfmt-dev GITHUB fmtlib/fmt TAG 10.2.1 SET FMT_INSTALL=ON)
fitlet_dependency(nlohmann_json VERSION 3.10 DEBIAN nlohmann-json3-dev GITHUB nlohmann/json TAG v3.11.3)

if(FITLET_BUILD_CLI)
  fitlet_dependency(CLI11 VERSION 2.1 DEBIAN libcli11-dev GITHUB CLIUtils/CLI11 TAG v2.4.2)
endif()
if(FITLET_BUILD_TESTS OR FITLET_BUILD_BENCH)
  find_package(Eigen3 REQUIRED NO_MODULE)  # libeigen3-dev
endif()
if(FITLET_BUILD_TESTS)
  find_package(GTest REQUIRED)  # libgtest-dev, libgmock-dev
  find_package(rapidcheck REQUIRED)  # librapidcheck-dev
endif()
