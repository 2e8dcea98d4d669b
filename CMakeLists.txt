cmake_minimum_required(VERSION 3.21)
project(Weft VERSION 0.1.0 DESCRIPTION "Automatic differentiation for simulations written in C" LANGUAGES C)

option(WEFT_COMPILER "Build weftc, which needs libclang" ON)
option(WEFT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_INSTALL "Let cmake --install install Weft" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_SANITIZE "Build everything, kernels too, with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  add_compile_options(-Wall -Wextra -Werror)
endif()

if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1 -UNDEBUG)
  add_link_options(-fsanitize=address,undefined)
  set(WEFT_CUDA_EMPTY_IMAGES ON)
  # Checks on the small arrays of a kernel's inlined helpers would make it take thirty times as long to optimise. Lanes
  # reach memory at any multiple of four bytes.
  list(APPEND WEFT_KERNEL_OPTIONS -O0 -fno-sanitize=alignment)
endif()

if(WEFT_TESTS)
  enable_testing()
endif()

include(cmake/WeftKernels.cmake)

# The sanitizers cannot see into masked vector instructions, so what runs on every set runs there on the baseline alone.
set(WEFT_TESTED_SETS ${WEFT_BUILDABLE_SETS})
if(WEFT_SANITIZE)
  set(WEFT_TESTED_SETS baseline)
endif()

add_subdirectory(src)
add_subdirectory(cuda)

if(WEFT_COMPILER)
  add_subdirectory(adjoint)
  if(PROJECT_IS_TOP_LEVEL OR WEFT_TESTS)
    add_subdirectory(bench)
  endif()
  if(WEFT_EXAMPLES)
    add_subdirectory(examples)
  endif()
  if(WEFT_TESTS)
    add_subdirectory(tests)
  endif()
endif()

if(WEFT_INSTALL)
  include(cmake/install.cmake)
endif()
