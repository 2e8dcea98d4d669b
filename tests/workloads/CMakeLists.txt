weft_add_test(workloads SOURCES test_workloads.c problem.c wave.c cloth.c nbody.c fem.c mpm.c rollout.c
              LIBRARIES scenes Weft::check EACH_ISA)

if(NOT WEFT_SANITIZE)
  add_library(atomic_control STATIC atomic_control.c)
  add_test(NAME workloads.no_atomics COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/no_atomics.sh" "${CMAKE_OBJDUMP}"
                                             $<TARGET_FILE:atomic_control> $<TARGET_FILE:scenes>)
endif()
