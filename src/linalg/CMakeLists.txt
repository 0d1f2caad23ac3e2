target_sources(fitlet PRIVATE
  dense.cpp
  linear_outputs.cpp
  product.cpp
  rows.cpp
  samples.cpp
  select_rows.cpp
  sparse_layouts.cpp
  sparse_products.cpp
  targets.cpp
  triangular.cpp
  tridiagonal.cpp
  vectors.cpp
)
