target_sources(fitlet PRIVATE
  answers.cpp
  archive.cpp
  fixed_svm_record.cpp
  libsvm_model.cpp
  libsvm_ranges.cpp
  model.cpp
  model_file.cpp
  ridge_record.cpp
  schema_record.cpp
  scoring_form.cpp
  svm_record.cpp
  word_lines.cpp
)
