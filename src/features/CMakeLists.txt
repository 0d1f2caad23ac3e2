target_sources(fitlet PRIVATE
  categories.cpp
  columns.cpp
  dense.cpp
  encoder.cpp
  frame.cpp
  inference.cpp
  random_features.cpp
  reshaping.cpp
  scaler.cpp
  schema.cpp
  survey.cpp
  text.cpp
  vocabulary.cpp
)

find_library(UTF8PROC_LIBRARY utf8proc)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h)
if(UTF8PROC_LIBRARY AND UTF8PROC_INCLUDE_DIR)
  target_include_directories(fitlet SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR})
  target_link_libraries(fitlet PRIVATE ${UTF8PROC_LIBRARY})
else()
  # It has one source file, which is also valid C++, and goes into the library itself.
  fitlet_dependency(utf8proc DEBIAN libutf8proc-dev GITHUB JuliaStrings/utf8proc TAG v2.9.0 HEADERS .)
  get_target_property(folder utf8proc::utf8proc INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(fitlet SYSTEM PRIVATE ${folder})
  target_sources(fitlet PRIVATE ${folder}/utf8proc.c)
  set_source_files_properties(${folder}/utf8proc.c TARGET_DIRECTORY fitlet
                              PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -w SKIP_PRECOMPILE_HEADERS ON)
endif()
