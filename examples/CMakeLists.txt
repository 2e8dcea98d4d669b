find_package(PNG REQUIRED)

add_library(canvas STATIC canvas.c plot.c)
target_include_directories(canvas PUBLIC .)
target_link_libraries(canvas PRIVATE PNG::PNG m)

# weft_add_example(name [library...]) makes a program of the files in the folder `name`. No test runs it, so an ordinary
# build only translates its kernels, which gives the linter their headers.
function(weft_add_example name)
  if(WEFT_SANITIZE)
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  file(GLOB kernels CONFIGURE_DEPENDS ${name}/*.wf.c)
  list(REMOVE_ITEM sources ${kernels})
  add_executable(${name} EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${name} PRIVATE canvas ${ARGN})
  weft_add_kernels(${name} ${kernels})
  list(TRANSFORM kernels REPLACE ".*/(.*)c$" "${CMAKE_CURRENT_BINARY_DIR}/${name}.weft/\\1h" OUTPUT_VARIABLE headers)
  add_custom_target(${name}_translated ALL DEPENDS ${headers})
endfunction()

add_executable(cloth_throw cloth_throw/main.c cloth_throw/picture.c)
target_link_libraries(cloth_throw PRIVATE canvas)
weft_add_kernels(cloth_throw cloth_throw/cloth.wf.c)

# It fails unless its loss falls. The sanitizers would make it take minutes.
if(WEFT_TESTS AND NOT WEFT_SANITIZE)
  add_test(NAME cloth_throw COMMAND cloth_throw)
  set_tests_properties(cloth_throw PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1)
endif()

add_executable(heat_source heat_source/main.c heat_source/rod.c)
target_link_libraries(heat_source PRIVATE Weft::weft m)
if(WEFT_TESTS)
  add_test(NAME heat_source COMMAND heat_source)
endif()

find_library(WEFT_NLOPT_LIBRARY nlopt)
find_path(WEFT_NLOPT_INCLUDE_DIR nlopt.h)
if(WEFT_NLOPT_LIBRARY AND WEFT_NLOPT_INCLUDE_DIR)
  add_library(weft_nlopt INTERFACE)
  target_include_directories(weft_nlopt SYSTEM INTERFACE "${WEFT_NLOPT_INCLUDE_DIR}")
  target_link_libraries(weft_nlopt INTERFACE "${WEFT_NLOPT_LIBRARY}")
  weft_add_example(fwi weft_nlopt)
endif()

if(TARGET Weft::mpi)
  weft_add_example(heat_mpi Weft::mpi)
endif()

weft_add_example(rigid)
weft_add_example(sph)
