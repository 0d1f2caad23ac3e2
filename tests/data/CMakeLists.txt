target_sources(fitlet_tests PRIVATE
  arff_test.cpp
  columns_test.cpp
  concurrency_test.cpp
  formats_test.cpp
  frames_test.cpp
  plain_rows_test.cpp
  reading_test.cpp
  table_test.cpp
  table_top_test.cpp
  text_test.cpp
)
