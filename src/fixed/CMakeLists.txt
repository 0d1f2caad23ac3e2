target_sources(fitlet PRIVATE
  fit.cpp
  floating.cpp
  inputs.cpp
  one_against_one.cpp
  predictor.cpp
  word_lengths.cpp
)
