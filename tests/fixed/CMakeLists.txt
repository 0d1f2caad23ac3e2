target_sources(fitlet_tests PRIVATE
  device_ridge_test.cpp
  fixed_svm_test.cpp
)
