# Runs other folders' tests on the CUDA device too: as NAME.cuda on a GPU, and as NAME.stand_in on the test double.
if(NOT WEFT_CUDA OR NOT WEFT_NVCC)
  return()
endif()

option(WEFT_CUDA_STAND_IN "Run the CUDA tests on a stand-in for the driver" ${WEFT_SANITIZE})
set(WEFT_CUDA_STAND_IN_TESTS "^(cuda_|tangent_|inspect_[cp]|runtime_[^f]|workloads|proof_pitfalls|language_features|ops_arithmetic|ops_own_steps|spatial|solves|tools_)" CACHE STRING
    "A regular expression for the tests to run on it")

weft_add_test(cuda_device SOURCES device.c KERNELS device.wf.c LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(cuda_device PRIVATE ${PROJECT_SOURCE_DIR}/cuda stand_in)
target_include_directories(cuda_device SYSTEM PRIVATE ${WEFT_CUDA_INCLUDE_DIRS})

_weft_add_image(cuda_device "${CMAKE_CURRENT_SOURCE_DIR}/own_step.cu" "${CMAKE_CURRENT_BINARY_DIR}/own.weft/own_step.image.h")
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/own.weft")
target_sources(cuda_device PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/own.weft/own_step.image.h")
target_include_directories(cuda_device PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/own.weft")

add_executable(on_gpu on_gpu.c)
target_link_libraries(on_gpu PRIVATE Weft::weft)

# Adds to `library` the CUDA files of `target`, compiled for the host.
function(compile_for_stand_in library target)
  get_target_property(sources ${target} WEFT_CUDA_SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/${library}.weft/${name}.cpp")
    file(CONFIGURE OUTPUT "${wrapper}" CONTENT "#include \"@source@\"\n" @ONLY)
    target_sources(${library} PRIVATE "${wrapper}")
    set_source_files_properties("${wrapper}" PROPERTIES COMPILE_OPTIONS
                                "-std=gnu++17;-w;-O0;-g0;-ffp-contract=off;-fno-strict-aliasing;-fno-sanitize=null,pointer-overflow,vptr")
  endforeach()
  get_target_property(generators ${target} MANUALLY_ADDED_DEPENDENCIES)
  add_dependencies(${library} ${generators})
  target_include_directories(${library} PRIVATE stand_in ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
endfunction()

if(WEFT_CUDA_STAND_IN)
  enable_language(CXX)
  add_library(stand_in SHARED stand_in/driver.c stand_in/fibres.c)
  set_source_files_properties(stand_in/fibres.c PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-fcf-protection=none")
  set_target_properties(stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY stand_in)
  target_include_directories(stand_in PRIVATE ${PROJECT_SOURCE_DIR}/cuda)
  target_include_directories(stand_in SYSTEM PRIVATE ${WEFT_CUDA_INCLUDE_DIRS})
  compile_for_stand_in(stand_in weft)
endif()

# Sets `result` to the test and the libraries that it links, of which only those that have kernels.
function(kernel_targets_of result test)
  get_target_property(libraries ${test} LINK_LIBRARIES)
  set(found "")
  foreach(target IN ITEMS ${test} LISTS libraries)
    if(TARGET ${target} AND NOT target STREQUAL "Weft::weft")
      get_target_property(sources ${target} WEFT_CUDA_SOURCES)
      if(sources)
        list(APPEND found ${target})
      endif()
    endif()
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# The stand-in loads the library of the first target, which links those of the others.
function(register_on_stand_in test first)
  foreach(target IN ITEMS ${ARGN} ${first})
    if(NOT TARGET ${target}_stand_in)
      add_library(${target}_stand_in SHARED)
      compile_for_stand_in(${target}_stand_in ${target})
      list(TRANSFORM ARGN APPEND _stand_in OUTPUT_VARIABLE others)
      list(REMOVE_ITEM others ${target}_stand_in)
      target_link_options(${target}_stand_in PRIVATE LINKER:--no-as-needed)
      target_link_libraries(${target}_stand_in PRIVATE stand_in ${others})
    endif()
  endforeach()
  weft_register_test(${test}.stand_in "on_gpu;$<TARGET_FILE:${test}>" "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:stand_in>"
                     "STAND_IN_KERNELS=$<TARGET_FILE:${first}_stand_in>")
endfunction()

get_property(tests GLOBAL PROPERTY WEFT_TEST_PROGRAMS)
list(REMOVE_ITEM tests runtime_memory) # it counts the host's allocations
foreach(test IN LISTS tests)
  kernel_targets_of(kernels ${test})
  if(kernels AND (WEFT_CUDA_TESTS OR kernels STREQUAL "scenes") AND NOT WEFT_SANITIZE)
    weft_register_test(${test}.cuda "on_gpu;$<TARGET_FILE:${test}>")
    set_tests_properties(${test}.cuda PROPERTIES SKIP_RETURN_CODE 77)
    set_property(GLOBAL APPEND PROPERTY WEFT_GPU_TESTS ${test})
  endif()
  if(kernels AND WEFT_CUDA_STAND_IN AND test MATCHES "${WEFT_CUDA_STAND_IN_TESTS}")
    register_on_stand_in(${test} ${kernels})
  endif()
endforeach()

if(TARGET mpi_ranks AND TARGET runtime_kernels_stand_in)
  get_property(environment GLOBAL PROPERTY WEFT_MPI_TEST_ENVIRONMENT)
  weft_register_test(mpi_ranks.stand_in "${PROJECT_SOURCE_DIR}/examples/on_ranks.sh;2;$<TARGET_FILE:mpi_ranks>" ${environment}
                     WEFT_DEVICE=cuda "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:stand_in>"
                     "STAND_IN_KERNELS=$<TARGET_FILE:runtime_kernels_stand_in>")
endif()

if(NOT WEFT_SANITIZE)
  get_target_property(workloads scenes WEFT_CUDA_SOURCES)
  add_test(NAME cuda_machine_code COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/machine_code.sh" "${WEFT_NVCC}" "${WEFT_CUDA_FLAGS}"
                                          "${PROJECT_SOURCE_DIR}/include" ${workloads})

  # What ./run gpu-bundle builds, and the list of the tests for it to copy.
  get_property(programs GLOBAL PROPERTY WEFT_GPU_TESTS)
  add_custom_target(gpu_programs DEPENDS ${programs} time_weft time_bandwidth)
  list(TRANSFORM programs REPLACE ".+" "$<TARGET_FILE:\\0>\n")
  string(JOIN "" programs ${programs})
  file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/gpu_tests.txt" CONTENT "${programs}")
endif()
