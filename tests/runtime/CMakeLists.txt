add_library(runtime_kernels STATIC fixture.c)
target_include_directories(runtime_kernels PUBLIC . ../support "${WEFT_CMOCKA_INCLUDE_DIR}")
weft_add_kernels(runtime_kernels kernels.wf.c INSTRUCTION_SETS baseline ${WEFT_INSTRUCTION_SETS}) # for EACH_ISA too

foreach(name arrays budget contexts errors files gradients launches memory random_programs replay saving wrapped)
  weft_add_test(runtime_${name} SOURCES ${name}.c LIBRARIES runtime_kernels)
endforeach()

target_include_directories(runtime_budget PRIVATE ${PROJECT_SOURCE_DIR}/src)

# All of libweft's memory comes through this one function.
target_link_options(runtime_memory PRIVATE LINKER:--wrap=aligned_alloc)

weft_register_test(runtime_launches.two_granted runtime_launches OMP_THREAD_LIMIT=2)
