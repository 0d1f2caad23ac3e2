target_sources(fitlet_tests PRIVATE
  linear_test.cpp
)
