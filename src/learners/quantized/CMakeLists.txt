target_sources(fitlet PRIVATE
  scores.cpp
  tables.cpp
)
