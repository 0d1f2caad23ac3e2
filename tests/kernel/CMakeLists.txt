target_sources(fitlet_tests PRIVATE
  kernel_space_test.cpp
)
