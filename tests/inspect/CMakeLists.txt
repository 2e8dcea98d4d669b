# The kernels run briefly, so they are built lightly and for one set.
list(APPEND WEFT_KERNEL_OPTIONS -O0)
list(GET WEFT_RUNNABLE_SETS -1 WEFT_INSTRUCTION_SETS)
add_library(inspect_kernels STATIC)
weft_add_kernels(inspect_kernels inspected.wf.c)

foreach(name checks printing)
  weft_add_test(inspect_${name} SOURCES ${name}.c LIBRARIES inspect_kernels runtime_kernels)
endforeach()
target_compile_definitions(inspect_checks PRIVATE KERNEL_FILE="${CMAKE_CURRENT_SOURCE_DIR}/inspected.wf.c")

add_custom_command(
  OUTPUT inspected.adjoints.inc
  COMMAND weftc -I "${PROJECT_SOURCE_DIR}/include" --print-adjoint "${CMAKE_CURRENT_SOURCE_DIR}/inspected.wf.c" > inspected.adjoints.inc
  DEPENDS weftc inspected.wf.c formats.h VERBATIM)
weft_add_test(inspect_adjoints SOURCES adjoints.c inspected.adjoints.inc LIBRARIES inspect_kernels runtime_kernels)
target_include_directories(inspect_adjoints SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

weft_add_test(inspect_options SOURCES options.c LIBRARIES language_running)
