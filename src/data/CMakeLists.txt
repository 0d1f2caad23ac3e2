target_sources(fitlet PRIVATE
  categories.cpp
  cell_kernels.cpp
  columns.cpp
  encoder.cpp
  frame.cpp
  inference.cpp
  reshaping.cpp
  schema.cpp
  slips.cpp
  survey.cpp
  text.cpp
  total_row.cpp
  vocabulary.cpp
)

if(UTF8PROC_LIBRARY AND UTF8PROC_INCLUDE_DIR)
  target_include_directories(fitlet SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR})
  target_link_libraries(fitlet PRIVATE ${UTF8PROC_LIBRARY})
else()
  # The download's one source file goes into the library itself.
  get_target_property(folder utf8proc::utf8proc INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(fitlet SYSTEM PRIVATE ${folder})
  target_sources(fitlet PRIVATE ${folder}/utf8proc.c)
  set_source_files_properties(${folder}/utf8proc.c TARGET_DIRECTORY fitlet
                              PROPERTIES COMPILE_OPTIONS -w SKIP_PRECOMPILE_HEADERS ON)
endif()
