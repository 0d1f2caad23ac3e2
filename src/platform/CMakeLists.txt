target_sources(fitlet PRIVATE
  access.cpp
  cgroup.cpp
  cores.cpp
  descriptor.cpp
  file.cpp
  memory.cpp
  output_file.cpp
  process.cpp
  program.cpp
  scratch_file.cpp
  temporary.cpp
  thread.cpp
)
