# The kernels run briefly, so they are built lightly and for one set.
list(APPEND WEFT_KERNEL_OPTIONS -O0)
list(GET WEFT_RUNNABLE_SETS -1 WEFT_INSTRUCTION_SETS)
weft_add_test(spatial SOURCES main.c brute_force.c on_tapes.c KERNELS queries.wf.c LIBRARIES runtime_kernels Weft::check)
