# The kernels run briefly, so they are built lightly and for one set.
list(APPEND WEFT_KERNEL_OPTIONS -O0)
list(GET WEFT_RUNNABLE_SETS -1 WEFT_INSTRUCTION_SETS)
add_library(inspect_kernels STATIC)
weft_add_kernels(inspect_kernels inspected.wf.c)

weft_add_test(inspect_checks SOURCES checks.c LIBRARIES inspect_kernels runtime_kernels)
target_compile_definitions(inspect_checks PRIVATE KERNEL_FILE="${CMAKE_CURRENT_SOURCE_DIR}/inspected.wf.c")
