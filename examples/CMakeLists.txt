find_package(PNG REQUIRED)

add_library(canvas STATIC canvas.c)
target_include_directories(canvas PUBLIC .)
target_link_libraries(canvas PRIVATE PNG::PNG m)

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
