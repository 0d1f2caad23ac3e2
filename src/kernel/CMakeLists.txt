target_sources(fitlet PRIVATE
  coordinates.cpp
  expansion.cpp
  extended_products.cpp
  gamma.cpp
  kernel_blocks.cpp
  kernel_matrix.cpp
  kernel_space.cpp
  linear_weights.cpp
  shared_distances.cpp
)
