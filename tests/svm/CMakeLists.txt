target_sources(fitlet_tests PRIVATE
  fit_test.cpp
  oracle.cpp
  predictor_test.cpp
  tuning_test.cpp
)
