# The kernels run briefly, so they are built lightly and for one set.
list(APPEND WEFT_KERNEL_OPTIONS -O0)
list(GET WEFT_RUNNABLE_SETS -1 WEFT_INSTRUCTION_SETS)
weft_add_test(debug_faults SOURCES faults.c KERNELS faults.wf.c LIBRARIES runtime_kernels Weft::check)
target_compile_definitions(debug_faults PRIVATE KERNEL_FILE="${CMAKE_CURRENT_SOURCE_DIR}/faults.wf.c")

weft_add_test(debug_reports SOURCES reports.c LIBRARIES runtime_kernels Weft::check)
