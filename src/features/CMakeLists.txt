target_sources(fitlet PRIVATE
  columns.cpp
  dense.cpp
  encoder.cpp
  random_features.cpp
  reshaping.cpp
  scaler.cpp
  schema.cpp
  survey.cpp
  text.cpp
  vocabulary.cpp
)
