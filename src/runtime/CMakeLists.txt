target_sources(fitlet PRIVATE
  allocator.cpp
  options.cpp
  cancel.cpp
  pool.cpp
  threads.cpp
  worker.cpp
)
