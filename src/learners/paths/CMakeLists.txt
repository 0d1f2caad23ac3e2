target_sources(fitlet PRIVATE
  path.cpp
  path_rows.cpp
  sliding_path.cpp
)
