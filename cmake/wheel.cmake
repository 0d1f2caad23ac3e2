# The command's place in a wheel. python/CMakeLists.txt installs the module.
install(TARGETS fitlet_cli RUNTIME_DEPENDENCY_SET command_libraries
        DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)

# Left to bundle the command's libraries, auditwheel would put a Python script in the command's
# place, which takes many times longer to start. So they go to lib/fitlet beside the environment's
# bin/. The second search path is the same folder inside the wheel, where auditwheel looks.
if(FITLET_BUNDLE_LIBRARIES)
  set_target_properties(fitlet_cli PROPERTIES
    INSTALL_RPATH "$ORIGIN/../lib/fitlet;$ORIGIN/../data/lib/fitlet")
  install(RUNTIME_DEPENDENCY_SET command_libraries
          PRE_INCLUDE_REGEXES "^lib(fmt|gomp|isal|omp|utf8proc)[.]" PRE_EXCLUDE_REGEXES "."
          DESTINATION ${SKBUILD_DATA_DIR}/lib/fitlet COMPONENT wheel)
endif()
