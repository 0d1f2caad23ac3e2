target_sources(fitlet PRIVATE
  cache.cpp
  chip.cpp
  core.cpp
  deferred_workload.cpp
  directory.cpp
  fabric.cpp
  fiber.cpp
  network.cpp
  options.cpp
  ridge.cpp
  traffic.cpp
)
# The workloads must round alike on simulated and on plain memory.
set_source_files_properties(ridge.cpp TARGET_DIRECTORY fitlet PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# Fibers change stacks behind the back of a hardware shadow stack.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(fiber.cpp TARGET_DIRECTORY fitlet PROPERTIES COMPILE_OPTIONS -fcf-protection=none
                              SKIP_PRECOMPILE_HEADERS ON)
endif()
