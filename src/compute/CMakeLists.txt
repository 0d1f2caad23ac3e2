target_sources(fitlet PRIVATE
  kernel_blocks.cpp
  left_out.cpp
  product.cpp
  ridge_kernels.cpp
  rows.cpp
  samples.cpp
  smo_passes.cpp
  targets.cpp
  threads.cpp
  triangular.cpp
  tridiagonal.cpp
  vectors.cpp
)
