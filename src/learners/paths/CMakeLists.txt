target_sources(fitlet PRIVATE
  path.cpp
  path_rows.cpp
  precise_path.cpp
  sliding_path.cpp
)

# A fused multiply and add would change the roundings that its wide numbers recover.
set_source_files_properties(precise_path.cpp TARGET_DIRECTORY fitlet
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
