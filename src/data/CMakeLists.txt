target_sources(fitlet PRIVATE
  categories.cpp
  cell_kernels.cpp
  columns.cpp
  encoder.cpp
  inference.cpp
  marks.cpp
  novelty.cpp
  reshaping.cpp
  schema.cpp
  separators.cpp
  slips.cpp
  survey.cpp
  text.cpp
  time_text.cpp
  total_row.cpp
  vocabulary.cpp
)
