target_sources(fitlet_tests PRIVATE
  libsvm_model_test.cpp
  model_file_test.cpp
)
