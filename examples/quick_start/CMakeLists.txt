cmake_minimum_required(VERSION 3.22)
project(quick_start CXX)

if(NOT TARGET fitlet::fitlet)
  find_package(fitlet REQUIRED)
endif()
add_executable(quick_start main.cpp)
target_link_libraries(quick_start PRIVATE fitlet::fitlet)
