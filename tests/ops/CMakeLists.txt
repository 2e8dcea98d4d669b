weft_add_test(ops_chains SOURCES chains.c kinds.c LIBRARIES runtime_kernels EACH_ISA)
weft_add_test(ops_arithmetic SOURCES arithmetic.c LIBRARIES runtime_kernels Weft::check EACH_ISA)
weft_add_test(ops_buckets SOURCES buckets.c LIBRARIES runtime_kernels)
weft_add_test(ops_own_steps SOURCES own_steps.c LIBRARIES runtime_kernels)
weft_add_test(ops_pairs SOURCES pairs.c KERNELS pairs.wf.c LIBRARIES runtime_kernels)

if(WEFT_CUDA AND WEFT_NVCC AND NOT WEFT_SANITIZE)
  add_test(NAME ops_device_code COMMAND "${WEFT_NVCC}" -cubin -arch=sm_90 -Werror all-warnings
                                        "-I${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/device_code.cu")
endif()
