target_sources(fitlet PRIVATE
  descent.cpp
  fit.cpp
  model.cpp
  network.cpp
  panel_steps.cpp
  predictor.cpp
  rounding.cpp
  search.cpp
  sizes.cpp
  standardiser.cpp
  start.cpp
  training_set.cpp
  warning.cpp
)
