target_sources(fitlet_tests PRIVATE
  grouped_ridge_test.cpp
)
