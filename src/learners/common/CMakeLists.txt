target_sources(fitlet PRIVATE
  folds.cpp
  one_against_one.cpp
  pairs.cpp
  sigmoid.cpp
  targets.cpp
)
