target_sources(fitlet_tests PRIVATE
  batches_test.cpp
  classifier_test.cpp
  online_ridge_test.cpp
  path_test.cpp
  privacy_test.cpp
  routes_test.cpp
  search_test.cpp
  sparse_test.cpp
  streams_test.cpp
  wide_test.cpp
)

# The oracle is no subject of the sanitizers, and would be most of their time.
add_library(ridge_oracle OBJECT oracle.cpp)
target_include_directories(ridge_oracle PRIVATE ..)
target_compile_options(ridge_oracle PRIVATE -O2 -fno-sanitize=all)
target_link_libraries(ridge_oracle PRIVATE fitlet Eigen3::Eigen GTest::gtest)
target_link_libraries(fitlet_tests PRIVATE ridge_oracle)

if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
  add_executable(allocation_test allocation_test.cpp)
  target_link_libraries(allocation_test PRIVATE fitlet GTest::gtest_main)
  add_test(NAME allocation_test COMMAND allocation_test)
endif()
