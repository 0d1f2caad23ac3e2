target_sources(fitlet PRIVATE
  online_model.cpp
)
