if(NOT TARGET Weft::mpi)
  return()
endif()

add_executable(mpi_ranks ranks.c gradients.c errors.c)
target_link_libraries(mpi_ranks PRIVATE runtime_kernels Weft::mpi Weft::check "${WEFT_CMOCKA_LIBRARY}")

# Open MPI leaks what its own start allocates, in libraries that it has unloaded by the end. The test looks for leaks
# itself, of what it allocates after that. A failed assertion must end its rank, or the others would wait for it.
set(environment "MPIEXEC=${MPIEXEC_EXECUTABLE}" CMOCKA_TEST_ABORT=1 LSAN_OPTIONS=leak_check_at_exit=0)
set(launcher "${PROJECT_SOURCE_DIR}/examples/on_ranks.sh")
set(counts 1 2 3 4)
if(WEFT_SANITIZE)
  set(counts 4)
endif()
foreach(count IN LISTS counts)
  weft_register_test(mpi_ranks.${count} "${launcher};${count};$<TARGET_FILE:mpi_ranks>" ${environment})
endforeach()
set_property(GLOBAL PROPERTY WEFT_MPI_TEST_ENVIRONMENT ${environment})
