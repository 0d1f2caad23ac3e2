# scikit-build-core names the further component when it is asked for a wheel of the stable ABI.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOSTRIP STABLE_ABI
  bindings/arrays.cpp
  bindings/compact.cpp
  bindings/device.cpp
  bindings/export.cpp
  bindings/gil.cpp
  bindings/grouped.cpp
  bindings/grouped_tables.cpp
  bindings/in_place.cpp
  bindings/keyed_rows.cpp
  bindings/keys.cpp
  bindings/linear.cpp
  bindings/model.cpp
  bindings/module.cpp
  bindings/object_column.cpp
  bindings/path.cpp
  bindings/pipeline.cpp
  bindings/posterior.cpp
  bindings/reading.cpp
  bindings/ridge.cpp
  bindings/shared.cpp
  bindings/svm.cpp
  bindings/table.cpp
)
get_target_property(nanobind_library _core LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX "^nanobind")
set_target_properties(${nanobind_library} PROPERTIES UNITY_BUILD ${FITLET_UNITY} UNITY_BUILD_BATCH_SIZE 0)
fitlet_configure(_core)
fitlet_compile_together(_core bindings)
target_link_libraries(_core PRIVATE fitlet)
fitlet_use(_core fmt)
# The module exports only its entry point. A wheel is stripped as it is installed.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

nanobind_add_stub(core_stub MODULE _core OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi
                  PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)

if(SKBUILD)
  install(TARGETS _core DESTINATION fitlet COMPONENT wheel)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION fitlet COMPONENT wheel)
else()
  # Makes the source folder importable, for tests and for mypy.
  add_custom_target(core_in_source ALL
    ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:_core>
                     ${CMAKE_CURRENT_SOURCE_DIR}/fitlet/$<TARGET_FILE_NAME:_core>
    COMMAND ${CMAKE_COMMAND} -E create_symlink ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi
                             ${CMAKE_CURRENT_SOURCE_DIR}/fitlet/_core.pyi
    DEPENDS core_stub)
endif()
