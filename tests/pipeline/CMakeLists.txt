target_sources(fitlet_tests PRIVATE
  train_test.cpp
)
