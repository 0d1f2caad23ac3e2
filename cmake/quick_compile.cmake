# Most of a source file's time goes into parsing and instantiating the same library templates as its
# neighbours'. So files are compiled together, in a few large units. An edit then rebuilds its whole
# unit, which would defeat ccache, so naming a compiler launcher turns this off.
include(CMakeDependentOption)
cmake_dependent_option(FITLET_UNITY "Compile source files together, in a few large units" ON
                       "NOT CMAKE_CXX_COMPILER_LAUNCHER" OFF)
# In a sanitizer's build, most units would take longer to optimise than their tests take to run.
set(FITLET_OPTIMISED_UNITS "^$" CACHE STRING "A regular expression for units to compile with -O1")

# g++ first collects its garbage at 128 MB, and spends a tenth of a large unit's time on that. With
# more than this many kB, a compiler takes more memory and is hardly quicker.
set(fitlet_collect_late "$<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=600000>")

# Ninja starts a compiler for each core and two more, whether or not the memory holds them. They
# may take three quarters of it.
if(FITLET_UNITY AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_JOB_POOL_COMPILE)
  cmake_host_system_information(RESULT megabytes QUERY TOTAL_PHYSICAL_MEMORY)
  set(megabytes_per_unit 1500)
  math(EXPR compilers "1 + ${megabytes} / ${megabytes_per_unit} * 3 / 4")
  set_property(GLOBAL APPEND PROPERTY JOB_POOLS fitlet_units=${compilers})
  set(CMAKE_JOB_POOL_COMPILE fitlet_units)
endif()

# Highway compiles a file once for each instruction set, by including the one that
# HWY_TARGET_INCLUDE names. A unit names itself, and again after its members have named themselves.
function(fitlet_unit_for_each_instruction_set text path)
  set(name_itself "#undef HWY_TARGET_INCLUDE\n#define HWY_TARGET_INCLUDE \"${path}\"\n")
  string(CONCAT ${text} "#include \"linalg/targets.hpp\"\n" "${name_itself}"
                "#include <hwy/foreach_target.h>\n" "${${text}}" "${name_itself}")
  set(${text} "${${text}}" PARENT_SCOPE)
endfunction()

# Compiles together the sources of `target` that no earlier call has taken: all of them, or those
# under the folders that follow `name`. SIMD files get a unit of their own, and so do files with
# options of their own. A private name must be unique within its unit and namespace.
function(fitlet_compile_together target name)
  if(NOT FITLET_UNITY)
    return()
  endif()
  list(JOIN ARGN "|" folders)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "[.]cpp$")
  set(units "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE place)
    get_property(taken SOURCE ${source} PROPERTY HEADER_FILE_ONLY)
    get_property(definitions SOURCE ${source} PROPERTY COMPILE_DEFINITIONS)
    if(taken OR definitions OR (folders AND NOT place MATCHES "^(${folders})/"))
      continue()
    endif()
    get_property(options SOURCE ${source} PROPERTY COMPILE_OPTIONS)
    file(STRINGS ${source} is_simd REGEX "hwy/foreach_target.h")
    string(MAKE_C_IDENTIFIER "${name}${options}" unit)
    if(is_simd)
      string(APPEND unit _simd)
    endif()
    list(APPEND units ${unit})
    set(${unit}_options ${options})
    string(APPEND ${unit}_text "#include \"${source}\"\n")
    set_property(SOURCE ${source} PROPERTY HEADER_FILE_ONLY ON)
  endforeach()

  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS units)
    set(path ${PROJECT_BINARY_DIR}/units/${unit}.cxx)
    if(unit MATCHES "_simd$")
      fitlet_unit_for_each_instruction_set(${unit}_text ${path})
    endif()
    if(unit MATCHES "${FITLET_OPTIMISED_UNITS}")
      list(APPEND ${unit}_options -O1)
    endif()
    file(CONFIGURE OUTPUT ${path} CONTENT "@${unit}_text@" @ONLY)
    target_sources(${target} PRIVATE ${path})
    # g++ takes an included source file for a header, where private types would be a mistake.
    set_property(SOURCE ${path} PROPERTY COMPILE_OPTIONS ${${unit}_options} ${fitlet_collect_late}
                 $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endforeach()
endfunction()
