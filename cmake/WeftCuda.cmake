# Finds the CUDA Toolkit, and turns CUDA files into arrays for C to include.
include_guard(GLOBAL)

option(WEFT_CUDA "Build kernels for NVIDIA GPUs too, if the CUDA Toolkit is found" ON)
if(WEFT_CUDA)
  find_package(CUDAToolkit 12.1 QUIET)
endif()
if(CUDAToolkit_FOUND)
  find_program(WEFT_BIN2C bin2c HINTS "${CUDAToolkit_BIN_DIR}" REQUIRED)
  set(WEFT_NVCC "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE INTERNAL "")
  set(WEFT_CUDA_INCLUDE_DIRS "${CUDAToolkit_INCLUDE_DIRS}" CACHE INTERNAL "")
else()
  set(WEFT_NVCC "" CACHE INTERNAL "")
endif()

# A fused multiply-add is the compiler's to form, or an adjoint would not recompute the very bits of its kernel.
set(WEFT_CUDA_FLAGS -std=c++17 --fmad=false -w CACHE INTERNAL "")

# Sets `result` to nvcc's options for CMAKE_CUDA_ARCHITECTURES. By default any GPU from sm_75 on can run the code.
function(_weft_architecture_options result)
  set(architectures ${CMAKE_CUDA_ARCHITECTURES})
  if(NOT architectures)
    set(architectures 75-virtual 90)
  endif()
  set(options "")
  foreach(entry IN LISTS architectures)
    if(entry MATCHES "^(native|all|all-major)$")
      list(APPEND options -arch=${entry})
    elseif(entry MATCHES "^([0-9]+[a-z]?)(-real|-virtual)?$")
      if(NOT CMAKE_MATCH_2 STREQUAL "-virtual")
        list(APPEND options -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1})
      endif()
      if(NOT CMAKE_MATCH_2 STREQUAL "-real")
        list(APPEND options -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
      endif()
    else()
      message(FATAL_ERROR "Weft cannot read \"${entry}\" in CMAKE_CUDA_ARCHITECTURES")
    endif()
  endforeach()
  set(${result} ${options} PARENT_SCOPE)
endfunction()

# Adds the command that makes `image`, a header that defines wf_cuda_image. Further arguments go to nvcc.
#
# Weft's own tests set WEFT_CUDA_EMPTY_IMAGES for code that only their stand-in for the driver will run.
function(_weft_add_image target source image)
  set_property(TARGET ${target} APPEND PROPERTY WEFT_CUDA_SOURCES "${source}")
  if(WEFT_CUDA_EMPTY_IMAGES)
    add_custom_command(OUTPUT "${image}" DEPENDS "${source}" VERBATIM
                       COMMAND "${CMAKE_COMMAND}" -E echo "static const long long wf_cuda_image[8]$<SEMICOLON>" > "${image}")
    return()
  endif()
  _weft_architecture_options(architectures)
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND ARGN -ccbin "${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  cmake_path(GET source FILENAME name)
  add_custom_command(
    OUTPUT "${image}"
    COMMAND "${WEFT_NVCC}" -fatbin -Xfatbin=-compress-all ${WEFT_CUDA_FLAGS} ${architectures} ${ARGN}
            "-I$<JOIN:$<TARGET_PROPERTY:Weft::weft,INTERFACE_INCLUDE_DIRECTORIES>,;-I>"
            -MMD -MT "${image}" -MF "${image}.d" -o "${image}.fatbin" "${source}"
    COMMAND "${WEFT_BIN2C}" --const --static --type longlong --name wf_cuda_image "${image}.fatbin" > "${image}"
    DEPENDS "${source}"
    DEPFILE "${image}.d"
    COMMENT "Compiling ${name} for the GPU"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
