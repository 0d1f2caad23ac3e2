target_sources(fitlet_tests PRIVATE
  online_model_test.cpp
  train_test.cpp
)
