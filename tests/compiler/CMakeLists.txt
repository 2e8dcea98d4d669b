weft_add_test(compiler_primitives SOURCES primitives.c KERNELS primitives.wf.c LIBRARIES ${WEFT_MPFR_LIBRARY} EACH_ISA)
target_include_directories(compiler_primitives PRIVATE ${PROJECT_SOURCE_DIR}/adjoint)
weft_add_test(compiler_integers SOURCES integers.c KERNELS integers.wf.c EACH_ISA)
weft_add_test(compiler_accesses SOURCES accesses.c KERNELS accesses.wf.c EACH_ISA)
