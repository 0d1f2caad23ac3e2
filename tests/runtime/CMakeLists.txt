target_sources(fitlet_tests PRIVATE
  threads_test.cpp
)
