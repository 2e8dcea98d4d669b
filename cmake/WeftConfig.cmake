# What find_package(Weft) reads. Generated code is C, also in a C++ project.
if(NOT CMAKE_C_COMPILER_LOADED)
  enable_language(C)
endif()

# Global, so that weft_add_kernels can serve a target in any folder.
if(NOT TARGET Weft::weft)
  include("${CMAKE_CURRENT_LIST_DIR}/WeftTargets.cmake")
  set_target_properties(Weft::weft PROPERTIES IMPORTED_GLOBAL TRUE)
  if(TARGET Weft::weftc)
    set_target_properties(Weft::weftc PROPERTIES IMPORTED_GLOBAL TRUE)
  endif()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/WeftKernels.cmake")
