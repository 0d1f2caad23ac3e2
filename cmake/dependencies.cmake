# Each dependency is a parent project's target, or else the system's package, or else a pinned
# release.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)  # Unpacked files get the time of unpacking.
endif()

# Defines the target NAME::NAME. HEADERS is the include folder of a download that needs no build.
function(fitlet_dependency name)
  cmake_parse_arguments(arg "" "VERSION;DEBIAN;GITHUB;TAG;HEADERS" "" ${ARGN})
  if(NOT TARGET ${name}::${name})
    find_package(${name} ${arg_VERSION} QUIET)
  endif()
  if(TARGET ${name}::${name})
    return()
  endif()

  message(NOTICE "fitlet: ${name} is not installed (Debian and Ubuntu: ${arg_DEBIAN}); "
                 "downloading ${arg_GITHUB} ${arg_TAG}")
  set(url https://github.com/${arg_GITHUB}/archive/refs/tags/${arg_TAG}.tar.gz)
  if(arg_HEADERS)
    # A SOURCE_SUBDIR that does not exist leaves the download's CMakeLists.txt out. The prefix
    # keeps the plain name free for a parent project that wants it in.
    string(TOLOWER fitlet_${name} content)
    FetchContent_Declare(${content} URL ${url} SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(${content})
    add_library(${name}::${name} INTERFACE IMPORTED)
    target_include_directories(${name}::${name} INTERFACE ${${content}_SOURCE_DIR}/${arg_HEADERS})
  else()
    FetchContent_Declare(${name} URL ${url})
    FetchContent_MakeAvailable(${name})
  endif()
endfunction()

find_package(OpenMP QUIET COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  message(FATAL_ERROR "fitlet needs OpenMP. It comes with g++; for clang, install libomp-dev.")
endif()
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  message(FATAL_ERROR "fitlet needs zlib (Debian and Ubuntu: zlib1g-dev).")
endif()

# The installed library links fmt, so a downloaded fmt is installed with it.
set(FMT_INSTALL ${FITLET_INSTALL})
fitlet_dependency(fmt VERSION 9 DEBIAN libfmt-dev GITHUB fmtlib/fmt TAG 10.2.1)
fitlet_dependency(hwy DEBIAN libhwy-dev GITHUB google/highway TAG 1.2.0 HEADERS .)
fitlet_dependency(nlohmann_json VERSION 3.10 DEBIAN nlohmann-json3-dev
                  GITHUB nlohmann/json TAG v3.11.3 HEADERS include)
find_library(UTF8PROC_LIBRARY utf8proc)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h)
if(NOT (UTF8PROC_LIBRARY AND UTF8PROC_INCLUDE_DIR))
  enable_language(C)
  fitlet_dependency(utf8proc DEBIAN libutf8proc-dev GITHUB JuliaStrings/utf8proc TAG v2.9.0 HEADERS .)
endif()
if(FITLET_BUILD_CLI)
  fitlet_dependency(CLI11 VERSION 2.1 DEBIAN libcli11-dev
                    GITHUB CLIUtils/CLI11 TAG v2.4.2 HEADERS include)
endif()

if(FITLET_BUILD_TESTS OR FITLET_BUILD_BENCH)
  find_package(Eigen3 REQUIRED NO_MODULE)  # libeigen3-dev
endif()
if(FITLET_BUILD_TESTS)
  find_package(GTest REQUIRED)  # libgtest-dev, libgmock-dev
  find_package(rapidcheck REQUIRED)  # librapidcheck-dev
endif()
