target_sources(fitlet_tests PRIVATE
  chip_test.cpp
  network_test.cpp
)
