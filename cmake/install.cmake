# A wheel takes only the component "wheel": the module and the command.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fitlet)
install(TARGETS fitlet EXPORT fitlet-targets)
install(DIRECTORY include/fitlet TYPE INCLUDE)
install(EXPORT fitlet-targets NAMESPACE fitlet:: DESTINATION ${package_dir})
write_basic_package_version_file(fitlet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/fitlet-config.cmake ${PROJECT_BINARY_DIR}/fitlet-config-version.cmake
        DESTINATION ${package_dir})

# A package of its own, which a cross-compiled project can find without fitlet's dependencies.
install(TARGETS fitlet_embedded EXPORT fitlet_embedded INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT fitlet_embedded NAMESPACE fitlet:: FILE fitlet_embedded-config.cmake
        DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/fitlet_embedded)

if(TARGET fitlet_cli AND SKBUILD)
  install(TARGETS fitlet_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
elseif(TARGET fitlet_cli)
  install(TARGETS fitlet_cli)
endif()
