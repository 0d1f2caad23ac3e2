target_sources(fitlet PRIVATE
  allocator.cpp
  options.cpp
  cancel.cpp
  threads.cpp
  worker.cpp
)
