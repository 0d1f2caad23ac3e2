target_sources(fitlet PRIVATE
  left_out.cpp
  product.cpp
  ridge_kernels.cpp
  rows.cpp
  samples.cpp
  targets.cpp
  threads.cpp
  triangular.cpp
  tridiagonal.cpp
  vectors.cpp
)
