target_sources(fitlet PRIVATE
  cgroup.cpp
  cores.cpp
  kernel_blocks.cpp
  left_out.cpp
  memory.cpp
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
  worker.cpp
)
