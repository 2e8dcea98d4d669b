# A sanitized libweft links only into a sanitized program.
if(WEFT_SANITIZE OR NOT WEFT_INSTALL)
  return()
endif()

foreach(check installed_c installed_cxx fetched pkg_config readme)
  add_test(NAME package.${check} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check.sh" ${check} "${Weft_SOURCE_DIR}"
                                         "${Weft_BINARY_DIR}" "${CMAKE_COMMAND}")
  set_tests_properties(package.${check} PROPERTIES TIMEOUT 300
                       ENVIRONMENT "CC=${CMAKE_C_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR};OMP_WAIT_POLICY=passive")
endforeach()
