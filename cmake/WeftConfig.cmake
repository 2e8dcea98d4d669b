# What find_package(Weft) reads. Generated code is C, also in a C++ project.
if(NOT CMAKE_C_COMPILER_LOADED)
  enable_language(C)
endif()

# Global, so that weft_add_kernels can serve a target in any folder.
if(NOT TARGET Weft::weft)
  include("${CMAKE_CURRENT_LIST_DIR}/WeftTargets.cmake")
  foreach(_weft_target Weft::weft Weft::weftc Weft::check Weft::mpi)
    if(TARGET ${_weft_target})
      set_target_properties(${_weft_target} PROPERTIES IMPORTED_GLOBAL TRUE)
    endif()
  endforeach()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/WeftKernels.cmake")
