target_sources(fitlet PRIVATE
  folds.cpp
  pairs.cpp
)
