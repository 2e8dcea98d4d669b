weft_add_test(proof_gradcheck SOURCES gradcheck.c KERNELS gradcheck.wf.c LIBRARIES runtime_kernels Weft::check)
