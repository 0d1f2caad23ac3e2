target_sources(fitlet PRIVATE
  allocator.cpp
  bytes.cpp
  cell_kernels.cpp
  cgroup.cpp
  cores.cpp
  fixed_passes.cpp
  kernel_blocks.cpp
  left_out.cpp
  linear_outputs.cpp
  memory.cpp
  product.cpp
  ridge_kernels.cpp
  rows.cpp
  samples.cpp
  smo_passes.cpp
  sparse_products.cpp
  targets.cpp
  threads.cpp
  triangular.cpp
  tridiagonal.cpp
  vectors.cpp
  worker.cpp
)

# The sweeps choose for themselves where to fuse a multiply and an add.
set_source_files_properties(ridge_kernels.cpp TARGET_DIRECTORY fitlet
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
