# What `cmake --install` and `cpack` deliver: the command, the library and its CMake packages.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(TARGET fitlet_cli)
  install(TARGETS fitlet_cli)
endif()
install(DIRECTORY include/fitlet TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs licenses TYPE DOC)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fitlet)
get_property(libraries GLOBAL PROPERTY FITLET_LIBRARIES)
install(TARGETS fitlet_all ${libraries} EXPORT fitlet-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT fitlet-targets NAMESPACE fitlet:: DESTINATION ${package_dir})
write_basic_package_version_file(fitlet-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/fitlet-config.cmake.in fitlet-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/fitlet-config.cmake
              ${PROJECT_BINARY_DIR}/fitlet-config-version.cmake DESTINATION ${package_dir})

# A package of its own, which a cross-compiled project can find without fitlet's dependencies.
install(TARGETS fitlet_embedded EXPORT fitlet_embedded
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT fitlet_embedded NAMESPACE fitlet:: FILE fitlet_embedded-config.cmake
        DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/fitlet_embedded)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_FILE_NAME fitlet-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_CONTACT "The fitlet maintainers")
  set(CPACK_PACKAGE_DESCRIPTION "The fitlet command, and the C++ library with its headers.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # These are for linking the library, and for `fitlet fpga`.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libboost-context-dev, libfmt-dev, libisal-dev, libutf8proc-dev")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "verilator, yosys, nextpnr-ice40")
  include(CPack)
endif()
