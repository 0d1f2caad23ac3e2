target_sources(fitlet_tests PRIVATE
  columns_test.cpp
  concurrency_test.cpp
  formats_test.cpp
  frames_test.cpp
  plain_rows_test.cpp
  reading_test.cpp
  table_test.cpp
  text_test.cpp
)
