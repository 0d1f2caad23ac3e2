target_sources(fitlet_tests PRIVATE
  limits_test.cpp
)
