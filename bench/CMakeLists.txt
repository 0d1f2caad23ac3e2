find_path(DLIB_INCLUDE_DIR dlib/svm/rls.h REQUIRED)  # libdlib-dev
find_package(Python REQUIRED COMPONENTS Interpreter)
find_library(SCIPY_OPENBLAS scipy_openblas PATHS ${Python_SITEARCH}/scipy_openblas32/lib REQUIRED)

# The peers are compiled for this very processor, and their sums may be vectorised.
# fitlet is the library as it ships.
add_executable(one_row one_row.cpp)
fitlet_configure(one_row)
target_include_directories(one_row SYSTEM PRIVATE ${DLIB_INCLUDE_DIR})
target_compile_options(one_row PRIVATE -march=native
  -fassociative-math -fno-signed-zeros -fno-trapping-math -Wno-maybe-uninitialized -Wno-uninitialized)
target_link_libraries(one_row PRIVATE fitlet Eigen3::Eigen OpenMP::OpenMP_CXX dlib ${SCIPY_OPENBLAS})

add_executable(read_file read_file.cpp)
fitlet_configure(read_file)
target_link_libraries(read_file PRIVATE fitlet fmt::fmt)
