target_sources(fitlet PRIVATE
  archive.cpp
  array_header.cpp
  array_source.cpp
  data_file.cpp
  data_reader.cpp
  feed.cpp
  file.cpp
  fixed_svm_record.cpp
  gzip.cpp
  input.cpp
  joined_source.cpp
  libsvm_model.cpp
  libsvm_ranges.cpp
  libsvm_rows.cpp
  libsvm_source.cpp
  model.cpp
  model_file.cpp
  online_model.cpp
  plain_rows.cpp
  ridge_record.cpp
  schema_record.cpp
  source.cpp
  svm_record.cpp
  table_header.cpp
  table_layout.cpp
  table_sample.cpp
  table_source.cpp
  table_syntax.cpp
  text_source.cpp
  training_data.cpp
  word_lines.cpp
)

find_library(ISAL_LIBRARY isal)
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h)
if(ISAL_LIBRARY AND ISAL_INCLUDE_DIR)
  target_sources(fitlet PRIVATE inflater_isal.cpp)
  target_include_directories(fitlet SYSTEM PRIVATE ${ISAL_INCLUDE_DIR})
  target_link_libraries(fitlet PRIVATE ${ISAL_LIBRARY})
else()
  message(NOTICE "fitlet: ISA-L is not installed (Debian and Ubuntu: libisal-dev), so gzip files "
                 "will be read with zlib, at less than half the speed")
  target_sources(fitlet PRIVATE inflater_zlib.cpp)
endif()
