# A kernel with its tangents is slow to compile, so these are built lightly, and for one instruction set.
list(APPEND WEFT_KERNEL_OPTIONS -O0)
list(GET WEFT_RUNNABLE_SETS -1 WEFT_INSTRUCTION_SETS)
weft_add_test(tangent_products SOURCES products.c LIBRARIES runtime_kernels Weft::check)
target_include_directories(tangent_products PRIVATE ../../adjoint)
weft_add_kernels(tangent_products duals.wf.c TANGENTS)
