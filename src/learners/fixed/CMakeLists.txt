target_sources(fitlet PRIVATE
  fit.cpp
  fixed_passes.cpp
  floating.cpp
  inputs.cpp
  pair_solver.cpp
  predictor.cpp
)
