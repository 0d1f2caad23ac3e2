target_sources(fitlet PRIVATE
  kernel_blocks.cpp
  left_out.cpp
  product.cpp
  ridge_kernels.cpp
  cgroup.cpp
  cores.cpp
  memory.cpp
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
