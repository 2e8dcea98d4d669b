weft_add_test(proof_gradcheck SOURCES gradcheck.c KERNELS gradcheck.wf.c LIBRARIES runtime_kernels Weft::check)
weft_add_test(proof_pitfalls SOURCES pitfalls.c KERNELS pitfalls.wf.c LIBRARIES runtime_kernels Weft::check EACH_ISA)
weft_add_test(proof_found SOURCES found.c KERNELS found.wf.c LIBRARIES runtime_kernels Weft::check EACH_ISA)
add_subdirectory(random)
