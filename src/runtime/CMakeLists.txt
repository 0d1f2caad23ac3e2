target_sources(fitlet PRIVATE
  allocator.cpp
  threads.cpp
  worker.cpp
)
