target_sources(fitlet PRIVATE
  cgroup.cpp
  cores.cpp
  file.cpp
  memory.cpp
  thread.cpp
)

find_library(ISAL_LIBRARY isal)
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h)
if(ISAL_LIBRARY AND ISAL_INCLUDE_DIR)
  target_sources(fitlet PRIVATE inflater_isal.cpp)
  target_include_directories(fitlet SYSTEM PRIVATE ${ISAL_INCLUDE_DIR})
  target_link_libraries(fitlet PRIVATE ${ISAL_LIBRARY})
else()
  message(NOTICE "fitlet: ISA-L is not installed (Debian and Ubuntu: libisal-dev), so gzip files "
                 "will be read with zlib, at less than half the speed")
  target_sources(fitlet PRIVATE inflater_zlib.cpp)
endif()
