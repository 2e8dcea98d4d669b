# libweft_mpi: messages between processes. It is built if MPI is found, which libweft does not need.
find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "MPI was not found, so Weft::mpi is left out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(weft_mpi STATIC ${sources})
add_library(Weft::mpi ALIAS weft_mpi)
set_target_properties(weft_mpi PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME mpi)
target_include_directories(weft_mpi PRIVATE ..)
# It suits only the MPI that it was built with, so that one is named, also once it is installed.
target_include_directories(weft_mpi SYSTEM PUBLIC ${MPI_C_INCLUDE_DIRS})
target_compile_definitions(weft_mpi PUBLIC ${MPI_C_COMPILE_DEFINITIONS} OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(weft_mpi PUBLIC weft ${MPI_C_LINK_FLAGS} ${MPI_C_LIBRARIES})
if(NOT WEFT_INSTALL)
  set_target_properties(weft_mpi PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
