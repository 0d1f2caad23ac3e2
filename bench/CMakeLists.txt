find_path(DLIB_INCLUDE_DIR dlib/svm/rls.h REQUIRED)  # libdlib-dev
find_package(Python REQUIRED COMPONENTS Interpreter)
find_library(SCIPY_OPENBLAS scipy_openblas PATHS ${Python_SITEARCH}/scipy_openblas32/lib REQUIRED)

# The peers are compiled for this very processor, or for its AVX2 alone, and their sums may be
# vectorised. fitlet is the library as it ships.
add_executable(one_row one_row.cpp)
target_compile_options(one_row PRIVATE -march=native)
add_executable(one_row_avx2 EXCLUDE_FROM_ALL one_row.cpp)
target_compile_options(one_row_avx2 PRIVATE -march=native -mno-avx512f)
foreach(target one_row one_row_avx2)
  fitlet_configure(${target} INTERNAL)
  target_include_directories(${target} SYSTEM PRIVATE ${DLIB_INCLUDE_DIR})
  target_compile_options(${target} PRIVATE -fassociative-math -fno-signed-zeros -fno-trapping-math
                                           -Wno-maybe-uninitialized -Wno-uninitialized)
  target_link_libraries(${target} PRIVATE
    fitlet Eigen3::Eigen OpenMP::OpenMP_CXX dlib ${SCIPY_OPENBLAS})
endforeach()

add_executable(read_file read_file.cpp)
fitlet_configure(read_file)
target_link_libraries(read_file PRIVATE fitlet)
fitlet_use(read_file fmt)

add_executable(many_cores many_cores.cpp)
fitlet_configure(many_cores INTERNAL)
target_link_libraries(many_cores PRIVATE fitlet)
fitlet_use(many_cores fmt)
