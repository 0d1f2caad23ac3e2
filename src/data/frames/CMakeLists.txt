target_sources(fitlet PRIVATE
  arrow_stream.cpp
  cell_spool.cpp
  column_cells.cpp
  frame_input.cpp
  table.cpp
  value_text.cpp
  value_type.cpp
)
