target_sources(fitlet PRIVATE
  categories.cpp
  columns.cpp
  dense.cpp
  encoder.cpp
  frame.cpp
  inference.cpp
  random_features.cpp
  reshaping.cpp
  scaler.cpp
  schema.cpp
  survey.cpp
  text.cpp
  vocabulary.cpp
)
