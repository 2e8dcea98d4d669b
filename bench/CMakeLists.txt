# The tests run the scenes on every instruction set, so they are compiled for all, once.
file(GLOB kernels CONFIGURE_DEPENDS workloads/*.wf.c)
add_library(scenes STATIC scenes/scene.c scenes/workloads.c)
target_include_directories(scenes PUBLIC scenes)
weft_add_kernels(scenes ${kernels} INSTRUCTION_SETS ${WEFT_TESTED_SETS})

# No test runs the shapes, so an ordinary build only translates them, which gives the linter their headers.
if(NOT WEFT_SANITIZE)
  file(GLOB kernels CONFIGURE_DEPENDS shapes/*.wf.c bandwidth.wf.c)
  add_library(shapes STATIC EXCLUDE_FROM_ALL scenes/shapes.c)
  target_link_libraries(shapes PUBLIC scenes)
  set(sets ${WEFT_INSTRUCTION_SETS})
  list(TRANSFORM sets REPLACE avx512 "avx2;avx512") # targets.py compares the two
  weft_add_kernels(shapes ${kernels} INSTRUCTION_SETS ${sets})
  list(TRANSFORM kernels REPLACE ".*/(.*)c$" "${CMAKE_CURRENT_BINARY_DIR}/shapes.weft/\\1h" OUTPUT_VARIABLE headers)
  add_custom_target(shapes_translated ALL DEPENDS ${headers})

  add_executable(time_spatial EXCLUDE_FROM_ALL spatial/time_spatial.c)
  weft_add_kernels(time_spatial spatial/queries.wf.c)
  add_custom_target(spatial_translated ALL DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/time_spatial.weft/queries.wf.h")

  add_executable(time_weft EXCLUDE_FROM_ALL time_weft.c)
  target_compile_definitions(time_weft PRIVATE WEFT_VERSION="${Weft_VERSION}")
  target_link_libraries(time_weft PRIVATE shapes)

  add_executable(time_launch EXCLUDE_FROM_ALL time_launch.c)
  target_link_libraries(time_launch PRIVATE shapes)

  # The same program with the kernels' tangents, which take long to compile.
  file(GLOB kernels CONFIGURE_DEPENDS workloads/*.wf.c shapes/*.wf.c)
  add_executable(time_tangents EXCLUDE_FROM_ALL time_weft.c scenes/scene.c scenes/workloads.c scenes/shapes.c)
  set_target_properties(time_tangents PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(time_tangents PRIVATE scenes)
  target_compile_definitions(time_tangents PRIVATE WEFT_VERSION="${Weft_VERSION}")
  weft_add_kernels(time_tangents ${kernels} TANGENTS)
endif()

add_executable(time_budget EXCLUDE_FROM_ALL time_budget.c)
target_link_libraries(time_budget PRIVATE scenes)

if(TARGET Weft::check)
  add_executable(check_workload check_workload.c)
  target_link_libraries(check_workload PRIVATE scenes Weft::check)
endif()

if(WEFT_CUDA AND WEFT_NVCC AND NOT WEFT_SANITIZE)
  add_executable(time_bandwidth time_bandwidth.c)
  target_include_directories(time_bandwidth SYSTEM PRIVATE ../cuda ${WEFT_CUDA_INCLUDE_DIRS})
  weft_add_kernels(time_bandwidth bandwidth.wf.c INSTRUCTION_SETS baseline)
endif()

add_executable(time_ops ops/time_ops.c)
target_link_libraries(time_ops PRIVATE m)
weft_add_kernels(time_ops ops/kernels.wf.c)
