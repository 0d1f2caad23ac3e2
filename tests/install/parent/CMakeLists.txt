# A project that builds fitlet as a part of itself.
cmake_minimum_required(VERSION 3.22)
project(parent CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(FetchContent)
get_filename_component(checkout ../../.. ABSOLUTE)
FetchContent_Declare(fitlet SOURCE_DIR ${checkout})
FetchContent_MakeAvailable(fitlet)

add_subdirectory(${checkout}/examples/quick_start quick_start)
