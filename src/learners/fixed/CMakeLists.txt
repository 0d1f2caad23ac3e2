target_sources(fitlet PRIVATE
  fit.cpp
  fixed_passes.cpp
  floating.cpp
  inputs.cpp
  one_against_one.cpp
  predictor.cpp
)
