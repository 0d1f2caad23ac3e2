target_sources(fitlet PRIVATE
  rows.cpp
  targets.cpp
  threads.cpp
)
