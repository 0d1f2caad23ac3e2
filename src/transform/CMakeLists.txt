target_sources(fitlet PRIVATE
  random_features.cpp
  scaler.cpp
)
