target_sources(fitlet_tests PRIVATE
  online_model_test.cpp
  team_sizes_test.cpp
  train_test.cpp
)
