target_sources(fitlet PRIVATE
  kernel_blocks.cpp
)
