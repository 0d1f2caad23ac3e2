target_sources(fitlet_tests PRIVATE
  compact_test.cpp
)
