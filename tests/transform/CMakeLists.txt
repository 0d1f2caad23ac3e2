target_sources(fitlet_tests PRIVATE
  scaler_test.cpp
)
