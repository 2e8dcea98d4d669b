# weft_add_test(name SOURCES file... [KERNELS file.wf.c...] [LIBRARIES library...] [EACH_ISA])
#
# Builds the CMocka program `name` and makes it a test. EACH_ISA makes one test, `name.set`, for each instruction
# set. Headers that tests share are in support/.
find_library(WEFT_CMOCKA_LIBRARY cmocka REQUIRED)
find_path(WEFT_CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)

# Kernels are compiled only for the sets that a test will run: each that this CPU has, or else just its best.
foreach(set IN LISTS WEFT_RUNNABLE_SETS)
  if(set IN_LIST WEFT_TESTED_SETS)
    list(APPEND WEFT_EACH_SET ${set})
  endif()
  if(set IN_LIST WEFT_INSTRUCTION_SETS)
    set(best_set ${set})
  endif()
endforeach()
set(WEFT_INSTRUCTION_SETS ${best_set})

# Tests run side by side and ask for more threads than there are cores, so idle threads must not spin.
function(weft_register_test test program)
  add_test(NAME ${test} COMMAND ${program})
  set_tests_properties(${test} PROPERTIES ENVIRONMENT "OMP_WAIT_POLICY=passive;${ARGN}" TIMEOUT 300)
endfunction()

function(weft_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test EACH_ISA "" "SOURCES;KERNELS;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  set_property(GLOBAL APPEND PROPERTY WEFT_TEST_PROGRAMS ${name})
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/support" "${WEFT_CMOCKA_INCLUDE_DIR}")
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} $<TARGET_NAME_IF_EXISTS:Weft::weft> "${WEFT_CMOCKA_LIBRARY}" m)

  if(test_KERNELS AND test_EACH_ISA)
    weft_add_kernels(${name} ${test_KERNELS} INSTRUCTION_SETS ${WEFT_EACH_SET})
  elseif(test_KERNELS)
    weft_add_kernels(${name} ${test_KERNELS})
  endif()

  if(NOT test_EACH_ISA)
    weft_register_test(${name} ${name})
    return()
  endif()
  foreach(set IN LISTS WEFT_TESTED_SETS)
    if(set IN_LIST WEFT_RUNNABLE_SETS)
      weft_register_test(${name}.${set} ${name} WEFT_ISA=${set})
    else()
      add_test(NAME ${name}.${set} COMMAND "${CMAKE_COMMAND}" -E echo "This CPU lacks ${set}")
      set_tests_properties(${name}.${set} PROPERTIES SKIP_REGULAR_EXPRESSION "lacks")
    endif()
  endforeach()
endfunction()

# nvcc is slow, so by default the tests' own kernels get no code for a real GPU.
option(WEFT_CUDA_TESTS "Compile every test's kernels for the GPU" OFF)
if(NOT WEFT_CUDA_TESTS)
  set(WEFT_CUDA_EMPTY_IMAGES ON)
endif()

# cuda/ comes last, since it runs the others' programs again.
file(GLOB suites CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt")
list(REMOVE_ITEM suites "${CMAKE_CURRENT_SOURCE_DIR}/cuda/CMakeLists.txt")
list(APPEND suites "${CMAKE_CURRENT_SOURCE_DIR}/cuda/CMakeLists.txt")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
