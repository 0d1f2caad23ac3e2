target_sources(fitlet PRIVATE
  cross_validation.cpp
  error_tally.cpp
  evaluate.cpp
  learning_curve.cpp
  libsvm.cpp
  metrics.cpp
  online_model.cpp
  scoring.cpp
  svm_tuning.cpp
  train.cpp
  train_fixed_svm.cpp
  train_in_blocks.cpp
  train_ridge.cpp
  train_svm.cpp
  word_lengths.cpp
)
