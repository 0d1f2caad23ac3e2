# cmake -S examples/firmware -B build/firmware -DCORTEX=m4    (or m0)
# cmake --build build/firmware --target run
cmake_minimum_required(VERSION 3.22)

set(CORTEX m4 CACHE STRING "The core: m4 or m0")
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(firmware LANGUAGES C CXX)

if(CORTEX STREQUAL m4)
  set(core -mthumb -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard)
  set(machine mps2-an386)
else()
  set(core -mthumb -mcpu=cortex-m0)
  set(machine microbit)
endif()

# With fitlet installed, find_package(fitlet_embedded) gives the same target.
include(../../cmake/embedded.cmake)

add_executable(firmware main.cpp board.c)
target_link_libraries(firmware PRIVATE fitlet::embedded m c_nano gcc)
target_compile_options(firmware PRIVATE ${core} -O2 -Wall -Wextra -ffunction-sections
  -fdata-sections -ffp-contract=off $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti>)
target_link_options(firmware PRIVATE ${core} -nostdlib -Wl,--gc-sections
  -T ${CMAKE_CURRENT_SOURCE_DIR}/board.ld)

add_custom_target(run VERBATIM
  COMMAND qemu-system-arm -M ${machine} -display none -monitor none -serial none
          -semihosting-config enable=on,target=native -kernel $<TARGET_FILE:firmware>)
