# Runs other folders' tests on the CUDA device too: as NAME.cuda on a GPU, and as NAME.stand_in on the test double.
if(NOT WEFT_CUDA OR NOT WEFT_NVCC)
  return()
endif()

option(WEFT_CUDA_STAND_IN "Run the CUDA tests on a stand-in for the driver" ${WEFT_SANITIZE})

weft_add_test(cuda_device SOURCES device.c KERNELS device.wf.c LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(cuda_device PRIVATE ${PROJECT_SOURCE_DIR}/cuda stand_in)
target_include_directories(cuda_device SYSTEM PRIVATE ${WEFT_CUDA_INCLUDE_DIRS})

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

# on_cuda(kernels [STAND_IN] test...): `kernels` is the target that has the tests' kernels.
function(on_cuda kernels)
  cmake_parse_arguments(PARSE_ARGV 1 given STAND_IN "" "")
  set(stands_in OFF)
  if(WEFT_CUDA_STAND_IN AND given_STAND_IN)
    set(stands_in ON)
    add_library(${kernels}_stand_in MODULE)
    target_link_libraries(${kernels}_stand_in PRIVATE stand_in)
    compile_for_stand_in(${kernels}_stand_in ${kernels})
  endif()
  foreach(test IN LISTS given_UNPARSED_ARGUMENTS)
    if(WEFT_CUDA_TESTS OR (kernels STREQUAL "scenes" AND NOT WEFT_SANITIZE))
      weft_register_test(${test}.cuda "on_gpu;$<TARGET_FILE:${test}>")
      set_tests_properties(${test}.cuda PROPERTIES SKIP_RETURN_CODE 77)
      set_property(GLOBAL APPEND PROPERTY WEFT_GPU_TESTS ${test})
    endif()
    if(stands_in)
      weft_register_test(${test}.stand_in "on_gpu;$<TARGET_FILE:${test}>" "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:stand_in>"
                         "STAND_IN_KERNELS=$<TARGET_FILE:${kernels}_stand_in>")
    endif()
  endforeach()
endfunction()

# Every test that links `library`.
function(tests_of result folder library)
  get_directory_property(targets DIRECTORY ../${folder} BUILDSYSTEM_TARGETS)
  set(found "")
  foreach(target IN LISTS targets)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    if(library IN_LIST libraries)
      list(APPEND found ${target})
    endif()
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

tests_of(runtime_tests runtime runtime_kernels)
list(REMOVE_ITEM runtime_tests runtime_memory) # it counts the host's allocations
on_cuda(runtime_kernels STAND_IN ${runtime_tests})
on_cuda(scenes STAND_IN workloads)
on_cuda(cuda_device STAND_IN cuda_device)
foreach(test compiler_accesses compiler_integers compiler_primitives)
  on_cuda(${test} ${test})
endforeach()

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
