target_sources(fitlet_tests PRIVATE
  rows_test.cpp
)
