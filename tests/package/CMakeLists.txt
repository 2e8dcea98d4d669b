# A sanitized libweft links only into a sanitized program.
if(WEFT_SANITIZE OR NOT WEFT_INSTALL)
  return()
endif()

foreach(check installed_c installed_cxx fetched pkg_config readme debugger)
  add_test(NAME package.${check} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check.sh" ${check} "${Weft_SOURCE_DIR}"
                                         "${Weft_BINARY_DIR}" "${CMAKE_COMMAND}")
  set_tests_properties(package.${check} PROPERTIES TIMEOUT 300
                       ENVIRONMENT "CC=${CMAKE_C_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR};OMP_WAIT_POLICY=passive")
endforeach()

# Compiled here too, so that the linter sees them.
add_library(consumer_sources OBJECT consumer/fall.c consumer/scaled/slope.c)
target_include_directories(consumer_sources PRIVATE consumer/settings)
target_compile_definitions(consumer_sources PRIVATE OF_TARGET=1 OF_FOLDER=1)
weft_add_kernels(consumer_sources consumer/fall.wf.c consumer/scaled/scale.wf.c INSTRUCTION_SETS baseline)
