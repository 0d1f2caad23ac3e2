target_sources(fitlet PRIVATE
  allocator.cpp
  options.cpp
  threads.cpp
  worker.cpp
)
