cmake_minimum_required(VERSION 3.21)
project(Weft VERSION 0.1.0 LANGUAGES C)

option(WEFT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_SANITIZE "Build everything, kernels too, with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  add_compile_options(-Wall -Wextra -Werror)
endif()

if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1 -UNDEBUG)
  add_link_options(-fsanitize=address,undefined)
  list(APPEND WEFT_KERNEL_OPTIONS -O1)
endif()

include(cmake/WeftKernels.cmake)
add_subdirectory(adjoint)
add_subdirectory(src)

if(PROJECT_IS_TOP_LEVEL AND TARGET weft)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

if(WEFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
