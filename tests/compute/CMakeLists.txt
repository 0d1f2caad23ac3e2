target_sources(fitlet_tests PRIVATE
  limits_test.cpp
  rows_test.cpp
  threads_test.cpp
)
