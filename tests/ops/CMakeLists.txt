weft_add_test(ops_chains SOURCES chains.c kinds.c LIBRARIES runtime_kernels EACH_ISA)
weft_add_test(ops_arithmetic SOURCES arithmetic.c LIBRARIES runtime_kernels Weft::check EACH_ISA)
weft_add_test(ops_buckets SOURCES buckets.c LIBRARIES runtime_kernels)
